"""Figures: annotate the scores, lay them out with Verovio, and draw the marks.

- ``figure``: what is to be shown.
- ``excerpts``, ``setting``, ``breaks`` and ``systems``: the music in systems, from Verovio behind ``toolkit``,
  with its key ``signatures`` put right.
- ``annotation``, ``svg`` and ``pages``: marks and text around them. ``rendering`` makes PNG and PDF of the pages.
- ``combined``, ``streams``, ``tables``, ``plots`` and ``web_page``: the other formats.
"""
