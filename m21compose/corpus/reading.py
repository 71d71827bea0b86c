"""Read many files at once, on every core and through the cache."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from ..core.errors import ReadError
from ..core.notes import BAR, NOTE
from ..core.piece import Piece
from ..notation.readers import Entry, file_bytes, read_entries
from ..notation.rolls import read_rolls
from ..storage import progress, recall, remember

# Starting workers costs about as much as reading this many bytes of ABC.
_WORTH_WORKERS = 150_000
_WORK_PER_BYTE = {".xml": 0.03, ".musicxml": 0.03, ".mxl": 0.4, ".krn": 0.4, ".mid": 0.15, ".midi": 0.15}


@cache
def reader_version() -> str:
    """Changes with our readers' code and with the libraries that parse, so no stale notes are ever served."""
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(" ".join(map(metadata.version, ("lytk", "symusic", "converter21", "music21"))).encode())
    for source in sorted([*package.glob("core/*.py"), *package.glob("notation/*.py"), package / "storage.py"]):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def read_files(paths: Sequence[Path], roll_grid: float | None = None) -> list[list[Entry]]:
    """For each file, its pieces without ids, or the causes of their failure."""
    results: list[list[Entry]] = []
    pending: list[tuple[int, str]] = []
    work = 0.0
    for path in paths:
        try:
            data = path.read_bytes() if roll_grid else file_bytes(path)
        except ReadError as error:
            results.append([Entry("1", None, str(error))])
            continue
        digest = hashlib.sha256(data + f"{path.suffix.lower()} {roll_grid}".encode()).hexdigest()[:32]
        name = f"pieces/{reader_version()}/{digest}"
        results.append(_unpacked(recall(name)))
        if not results[-1]:
            pending.append((len(results) - 1, name))
            work += len(data) * _WORK_PER_BYTE.get(path.suffix.lower(), 1)
    # Workers get the bytes, since those of a cluster may not see our disk.
    jobs = ((paths[place].read_bytes(), paths[place].suffix, roll_grid) for place, _ in pending)
    if len(pending) > 1 and work > _WORTH_WORKERS:
        from joblib import Parallel, delayed

        finished = Parallel(n_jobs=-1, return_as="generator")(delayed(_read)(*job) for job in jobs)
    else:
        finished = (_read(*job) for job in jobs)
    for arrays, (place, name) in zip(
        progress(finished, "Reading", total=len(pending), unit="file"), pending, strict=True
    ):
        remember(name, arrays)
        results[place] = _unpacked(arrays)
    return results


def _read(data: bytes, suffix: str, roll_grid: float | None) -> dict[str, np.ndarray]:
    entries = read_rolls(data, roll_grid) if roll_grid else read_entries(data, suffix)
    pieces = [entry.piece for entry in entries if entry.piece]
    index = [
        [label, cause]
        if piece is None
        else [label, piece.title, piece.grid, piece.parts, len(piece.notes), len(piece.bars)]
        for label, piece, cause in entries
    ]
    tables = b"".join(piece.notes.tobytes() + piece.bars.tobytes() for piece in pieces)
    # One member only: opening an archive's member costs more than reading it.
    return {"pieces": np.frombuffer(json.dumps(index).encode() + b"\n" + tables, np.uint8)}


def _unpacked(arrays: dict[str, np.ndarray] | None) -> list[Entry]:
    if arrays is None:
        return []
    index, _, tables = arrays["pieces"].tobytes().partition(b"\n")
    entries, start = [], 0
    for label, *fields in json.loads(index):
        if len(fields) == 1:
            entries.append(Entry(label, None, fields[0]))
            continue
        title, grid, parts, note_count, bar_count = fields
        notes = np.frombuffer(tables, NOTE, note_count, start)
        bars = np.frombuffer(tables, BAR, bar_count, start + notes.nbytes)
        start += notes.nbytes + bars.nbytes
        entries.append(Entry(label, Piece("", title, notes, bars, grid, tuple(parts))))
    return entries
