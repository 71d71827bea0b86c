"""Scores in and out.

- In: ``readers`` picks ``musicxml``, ``abc``, ``kern``, ``mei``, ``midi`` or ``streams``, for a ``sheet``.
  ``perform`` plays that in the order of its ``repeats``, as a Piece. ``rolls`` have no sheet.
- Out: ``written`` is a Piece's own notation after ``mending``, or else ours, from ``notate`` and ``rhythm``.
  ``chord_staff`` shows shapes and heights, and ``export`` gives MusicXML and MIDI.
"""
