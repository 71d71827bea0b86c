"""Files and the terminal: text decoding, atomic writes, the cache folder and progress bars."""

import contextlib
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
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
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise M21ComposeError(f"cannot write {path}: {one_line(error)}") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return path


def check_writable(path: PathLike) -> None:
    """Fail now as ``write_file`` would later, and leave nothing behind."""
    path = Path(path).expanduser()
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    try:
        if path.is_dir():
            raise M21ComposeError(f"cannot write {path}: it is a folder")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise M21ComposeError(f"cannot write in {path.parent}: {one_line(error)}") from error


def package_folder(name: str) -> Path:
    """Found without importing the package, which for music21 takes longer than reading a score."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


def cache_folder() -> Path:
    return Path(os.environ.get("M21COMPOSE_CACHE") or platformdirs.user_cache_dir("m21compose")).expanduser()


def clear_cache() -> int:
    """Delete what we cached, and nothing else that a folder of the user's choosing may hold. Returns the count."""
    named = re.compile(
        r"(pieces|indexes)/[0-9a-f]{12}/[^/]+\.(npz|part)|models/(lstm|mrf)-[0-9a-f]{24}\.model|downloads/[a-z-]+/[^/]+\.(abc|mat)"
    )
    folder = cache_folder()
    found = [path for kind in ("pieces", "indexes", "models", "downloads") for path in (folder / kind).rglob("*")]
    files = [path for path in found if named.fullmatch(path.relative_to(folder).as_posix())]
    for file in files:
        file.unlink(missing_ok=True)
    return len(files)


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
