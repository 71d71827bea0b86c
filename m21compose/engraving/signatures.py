"""Key changes that differ from staff to staff, as a clarinet's do. Verovio's MusicXML reader gives all the first's."""

from lxml import etree

from ..notation.musicxml import Element, staves_in

MEI = "{http://www.music-encoding.org/ns/mei}"


def uneven_changes(score: Element) -> dict[int, list[int]]:
    """For each measure that changes key, every staff's sharps; nothing if Verovio can be left to it."""
    staves: list[list[int]] = []
    for part in score.iterfind("part"):
        for staff in range(1, staves_in(part) + 1):
            staves.append(sharps := [0])
            for measure in part.iterfind("measure"):
                stated = measure.xpath(f"attributes/key[not(@number) or @number = {staff}]/fifths/text()")
                sharps.append(int(stated[-1]) if stated else sharps[-1])
    bars = list(zip(*staves, strict=False))[1:]
    changes = {place: list(bars[place]) for place in range(1, len(bars)) if bars[place] != bars[place - 1]}
    return changes if any(len(set(sharps)) > 1 for sharps in changes.values()) else {}


def restate(document: Element, changes: dict[int, list[int]]) -> None:
    """Put the right signatures into the MEI that Verovio made of the score."""
    for section in document.iterfind(f".//{MEI}score/{MEI}section"):
        etree.strip_elements(section, f"{MEI}keySig")
    measures = list(document.iter(f"{MEI}measure"))
    for place, sharps in changes.items():
        if place < len(measures):
            measures[place].addprevious(definition := etree.Element(f"{MEI}scoreDef"))
            group = etree.SubElement(definition, f"{MEI}staffGrp")
            for staff, count in enumerate(sharps, 1):
                sign = f"{abs(count)}{'s' if count > 0 else 'f'}" if count else "0"
                etree.SubElement(etree.SubElement(group, f"{MEI}staffDef", n=str(staff)), f"{MEI}keySig", sig=sign)
