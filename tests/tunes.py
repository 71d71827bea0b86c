"""Tunes written for these tests, and small helpers."""

from pathlib import Path

CASES = Path(__file__).parent / "cases"

JIG = """|:D|"G"GAB dBG|"C"ceg "G"dBG|"Am"ABc "Em"BGE|"D7"FAd cAF|
"G"GAB dBG|"C"ceg "G"dBd|"Am"ecA "D7"dAF|[1"G"G3 G2:|[2"G"G3 G2|
|:B|"Em"egb gec|"Bm"dfb fdB|"C"cEG "G"BDG|"D"AFD DEF|
"Em"EGB egf|"C"ecA "Bb"_B2d|"D7"cAF DEF|"G"G3 G2:|"""
JIG_FIELDS = {"metre": "6/8", "unit": "1/8", "key": "G"}
AIR = "C2 E G|A2 F D|B, D G F|E2 z G|c B A ^F|G E C A,|D F B d|c4|]"


def plain(piece):
    """Onset, duration and pitch of each note."""
    return sorted(
        (round(onset, 4), round(length, 4), pitch)
        for onset, length, pitch in piece.notes[["onset", "duration", "pitch"]].tolist()
    )
