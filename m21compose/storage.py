"""Files and the terminal: text decoding, atomic writes, the cache folder and progress bars."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import platformdirs
from numpy.typing import NDArray
from tqdm.auto import tqdm

from .core.errors import M21ComposeError, ReadError, one_line

PathLike = str | os.PathLike[str]
# A title is too short a sample to tell one national code page from another.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    """Text in Unicode, Western European or the encoding that it declares, with plain line ends."""
    declared = charset_normalizer.utils.any_specified_encoding(data) or "utf_8"
    text = charset_normalizer.from_bytes(data, cp_isolation=[*_ENCODINGS, declared], steps=1).best()
    if text is None:
        raise ReadError("not a text file")
    return str(text).replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def write_file(path: PathLike, content: bytes | str) -> Path:
    """Write all or nothing, so that a failure leaves what was there before."""
    path = Path(path).expanduser()
    draft = path.parent / f".{secrets.token_hex(8)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise M21ComposeError(f"cannot write {path}: {one_line(error)}") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return path


def cache_folder() -> Path:
    return Path(os.environ.get("M21COMPOSE_CACHE") or platformdirs.user_cache_dir("m21compose")).expanduser()


def recall(name: str) -> dict[str, NDArray[Any]] | None:
    """Cached arrays; None where they are missing or fail the archive's checksums."""
    try:
        with np.load(BytesIO((cache_folder() / f"{name}.npz").read_bytes())) as archive:
            return dict(archive)
    except Exception:  # A damaged archive can raise nearly anything, and the cure is always to rebuild it.
        return None


def remember(name: str, arrays: Mapping[str, Any]) -> None:
    """Cache arrays. A full or read-only cache costs only time."""
    packed = BytesIO()
    np.savez(packed, **arrays)
    with contextlib.suppress(M21ComposeError):
        write_file(cache_folder() / f"{name}.npz", packed.getvalue())


def progress(items: Iterable[Any] | None, doing: str, **options: Any) -> Any:
    """A bar on standard error, shown once the work has taken a second."""
    return tqdm(items, desc=doing, delay=1, leave=False, mininterval=1, **options)
