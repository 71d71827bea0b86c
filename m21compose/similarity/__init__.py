"""Measures, regions and the verdict. Each stage uses those above it.

- ``lines``: a piece as one line of events.
- ``thesis``, ``smith_waterman`` and ``alignment``: one number for two pieces. ``measures`` names them.
- ``idiom``, ``chains``, ``passages`` and ``regions``: which notes correspond, and how surprising that is.
  ``pair`` and ``unmeasured`` find the regions of two pieces.
- ``index``, ``evidence`` and ``search``: one piece against a corpus.
- ``calibration``, ``verdict`` and ``families``: what follows from that.
"""
