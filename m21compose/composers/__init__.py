"""Models that learn from a corpus and write new pieces.

- ``base``, ``teachers`` and ``model_files``: the estimator that both models are.
- ``forms``, ``phrasing`` and ``steering``: from the teachers' outlines and the user's wishes to a ``plan``.
- ``lstm`` and ``mrf``: each fills a plan with ``steps``, under the ``rules`` and the ceiling on ``copying``.
- ``spelling``: names for the finished notes.
"""
