"""Scores out: MusicXML through music21, and MIDI through symusic."""

import copy
import warnings
from typing import Any

from ..core.errors import M21ComposeError, one_line
from ..core.notes import Role
from ..core.piece import Piece
from .musicxml import Element, parse_xml

TICKS = 960
TEMPO = 96


def stream_to_musicxml(score: Any) -> Element:
    """The Stream's own bars, as they are. music21's default export would pad the short ones."""
    from music21 import stream
    from music21.musicxml.m21ToXml import GeneralObjectExporter
    from music21.stream import makeNotation

    try:
        with warnings.catch_warnings(action="ignore"):
            score = copy.deepcopy(score)
            if not isinstance(score, stream.Score):
                score = stream.Score([score])
            for part in score.parts:
                part.splitAtDurations(recurse=True)
                if not part.streamStatus.beams and not any(item.beams.beamsList for item in part.recurse().notes):
                    makeNotation.makeBeams(part, inPlace=True, failOnNoTimeSignature=False)
                if not part.streamStatus.accidentals:
                    makeNotation.makeAccidentalsInMeasureStream(part)
            exporter = GeneralObjectExporter(score)
            exporter.makeNotation = False
            tree = parse_xml(exporter.parse().decode(), "score-partwise")
    except Exception as error:  # music21 raises errors of many kinds on what it cannot notate.
        raise M21ComposeError(f"the score cannot be written as MusicXML ({one_line(error)})") from error
    # music21 makes up a composer, today's date and random ids; without them a score always gives the same bytes.
    for invented in tree.xpath("identification/encoding/encoding-date | identification/creator[. = 'Music21']"):
        invented.getparent().remove(invented)
    names: dict[str, str] = {}
    for element in tree.xpath("part-list//*[@id] | part | part//instrument"):
        element.set("id", names.setdefault(element.get("id"), f"P{len(names) + 1}"))
    return tree


def musicxml_bytes(score: Element) -> bytes:
    from lxml import etree

    doctype = (
        '<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 4.0 Partwise//EN" '
        '"http://www.musicxml.org/dtds/partwise.dtd">'
    )
    score.set("version", "4.0")
    return etree.tostring(score, xml_declaration=True, encoding="UTF-8", doctype=doctype, pretty_print=True)


def midi_bytes(piece: Piece) -> bytes:
    """The piece as performed: one track for each part, and a quieter one for the chord symbols."""
    import symusic

    midi = symusic.Score(TICKS)
    midi.tempos.append(symusic.Tempo(0, TEMPO))
    metre = signature = None
    for onset, length, lead, beats, unit, sharps in piece.bars[["onset", "length", "lead", "beats", "unit", "signature"]].tolist():
        # MIDI has no pickup, so the first bar gets a short metre of its own.
        stated = (round(length * 8), 32) if lead and not onset and length * 8 % 1 == 0 else (beats, unit)
        while stated[0] % 2 == 0 and stated[1] > unit:
            stated = (stated[0] // 2, stated[1] // 2)
        if stated != metre:
            midi.time_signatures.append(symusic.TimeSignature(round(onset * TICKS), *(metre := stated)))
        if sharps != signature and abs(signature := sharps) < 8:
            midi.key_signatures.append(symusic.KeySignature(round(onset * TICKS), sharps, 0))
    tracks: dict[tuple[int, int], Any] = {}
    for onset, duration, pitch, role, part in piece.notes[["onset", "duration", "pitch", "role", "part"]].tolist():
        if (role, part) not in tracks:
            name = "Chords" if role == Role.CHORD_SYMBOL else piece.parts[part] if part < len(piece.parts) else ""
            tracks[role, part] = symusic.Track(name)
        start, end = round(onset * TICKS), round((onset + duration) * TICKS)
        tracks[role, part].notes.append(symusic.Note(start, end - start, pitch, 55 if role else 80))
    for _, track in sorted(tracks.items()):
        midi.tracks.append(track)
    return bytes(midi.dumps_midi())
