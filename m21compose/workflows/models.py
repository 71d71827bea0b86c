"""A trained model for a corpus: the one that ships, one from the cache, or a new one."""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..composers.model_files import KINDS, composer_class, load_model
from ..core.errors import M21ComposeError
from ..corpus.collection import Corpus
from ..storage import cache_folder

if TYPE_CHECKING:
    from ..composers.base import Composer

_COMPOSERS = Path(__file__).parent.parent / "composers"
SHIPPED = _COMPOSERS / "chorales.model"
_SHIPPED_CORPUS = "chorales"


def new_model(kind: str, *, paper: bool = False, **settings: Any) -> Composer:
    if kind not in KINDS:
        raise M21ComposeError(f"the model must be one of {', '.join(KINDS)}, not {kind!r}")
    composer = composer_class(kind)
    if unknown := settings.keys() - composer().get_params().keys():
        raise M21ComposeError(
            f"{KINDS[kind]} has no setting {min(unknown)!r}; it has {', '.join(composer().get_params())}"
        )
    return composer.paper(**settings) if paper else composer(**settings)


def ready_model(kind: str, teachers: Corpus) -> Composer:
    """Training is seeded, so the cache changes nothing but the wait."""
    code = b"".join(path.read_bytes() for path in sorted(_COMPOSERS.rglob("*.py")))
    digest = hashlib.sha256(code + f"{teachers.checksum} {teachers.grid}".encode()).hexdigest()[:24]
    cached = cache_folder() / "models" / f"{kind}-{digest}.model"
    for path in [SHIPPED, cached] if kind == "lstm" and teachers.sources == (_SHIPPED_CORPUS,) else [cached]:
        with contextlib.suppress(M21ComposeError):
            model = load_model(path)
            if model.teachers_.grid == teachers.grid and model.teachers_.checksums == [
                piece.checksum for piece in teachers
            ]:
                return model
    model = new_model(kind, random_state=0).fit(teachers)
    if not model.interrupted_:
        with contextlib.suppress(M21ComposeError):
            model.save(cached)
    return model
