"""What every composer shares: its teachers, steering, and saving."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..core.errors import M21ComposeError, whole_number
from ..core.keys import MODES, Key
from ..core.notes import addressed, is_written, plain_bars
from ..core.piece import Piece
from ..corpus.collection import Corpus
from ..corpus.loading import load_corpus
from ..corpus.sources import CorpusLike, Source
from ..storage import PathLike
from .calibration import fit_corrections
from .copying import CopyLimit
from .format_1 import migrated_style
from .forms import Example, is_in_key
from .given import pickup_of
from .model_files import interrupted_path, write_model
from .plan import Plan
from .planner import Planner
from .realising import realise, with_notation
from .request import KeyLike, Request
from .sampling import Particles, Sampler, WriterMaker
from .steps import CHORALE, LEAD_SHEET, MELODY
from .style import Style, examples_of, is_modal
from .teachers import Teachers
from .templates import CORRECTED

log = logging.getLogger("m21compose")
Seed = int | np.random.Generator | np.random.RandomState | None
_BATCH_STEPS = 40_000
"""About so many steps are written at once."""
_ROUNDS = 12
_KINDS = {CHORALE: "Chorale", LEAD_SHEET: "Tune", MELODY: "Melody"}


class UntrainedModel(M21ComposeError, NotFittedError):
    """The model is used before ``fit``."""


class Material(NamedTuple):
    """Pieces to learn from or to check on, and those of them that the composers can take voice by voice."""

    pieces: list[Piece]
    examples: list[Example]
    are_teachers: bool


class Draft(NamedTuple):
    piece: Piece
    supplied: NDArray[np.bool_]
    """Which of its notes the user gave."""

    @classmethod
    def of_bare_chords(cls, roll: Piece, plan: Plan) -> Draft:
        """For the papers' systems, which know no voice, phrase or repeat: their piano roll in the plan's bars."""
        bars = plain_bars(roll.duration, plan.form.metre, pickup_of(plan.bars), roll.key.signature)
        return cls(replace(roll, notes=addressed(roll.notes, bars), bars=bars), np.zeros(len(roll.notes), bool))


def generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        whole_number("the seed", random_state, 0, 2**63)
    return np.random.default_rng(random_state)


class Composer(BaseEstimator):
    """A subclass learns in ``_learn``, scores options through ``_writer``, and gives its state as plain data.

    :meta private:
    """

    random_state: Seed
    default_temperature = 1.0
    particles = Particles(free=3, polyphonic=10, searching=40)
    interrupted_: bool
    """Whether Ctrl-C cut its training short."""

    def fit(self, pieces: CorpusLike, y: None = None, *, validation: CorpusLike | None = None) -> Self:
        """Learn from the teachers: the pieces whose style the model is to follow.

        Parameters
        ----------
        pieces : corpus
            Anything that ``load_corpus`` takes.
        y : None
            Not used.
        validation : corpus, optional
            Pieces that decide when to stop. By default a tenth of the teachers is set aside for that.

        Returns
        -------
        self

        Examples
        --------
        >>> from m21compose import MRFComposer
        >>> model = MRFComposer(max_features=5, random_state=0).fit(["bach/bwv66.6", "bach/bwv269"])
        >>> model.interrupted_
        False
        """
        teachers = load_corpus(pieces)
        random = generator(self.random_state)
        training = list(teachers)
        if validation is not None:
            held_out = list(load_corpus(validation, grid=teachers.grid, chord_symbols=teachers.chord_symbols))
        else:
            chosen = set(random.permutation(len(teachers))[: min(self._held_out(len(teachers)), 100)].tolist())
            held_out = [piece for place, piece in enumerate(teachers) if place in chosen]
            training = [piece for place, piece in enumerate(teachers) if place not in chosen]
        modal = is_modal(training)
        learnt = Material(training, examples_of(training, modal), True)
        checked = Material(held_out, examples_of(held_out, modal), validation is None)
        if not learnt.examples:
            raise M21ComposeError(
                f"{teachers.name} has no piece with written notes in at most nine voices to learn from"
            )
        style = Style.learn(learnt.examples + checked.examples * checked.are_teachers, teachers.grid, modal)
        self.corrections_ = np.zeros(CORRECTED.size, np.float32)
        self._learn(learnt, checked, style, random)
        self.style_, self.teachers_, self._corpus = style, Teachers.of(teachers), teachers
        return self

    def _held_out(self, count: int) -> int:
        return 0 if count < 4 else max(count // 10, 1)

    def teachers(self, among: CorpusLike | None = None, *, data_dir: PathLike | None = None) -> Corpus:
        """The pieces that the model learnt from, found again by their checksums.

        Parameters
        ----------
        among : corpus, optional
            Where to look, if they are no longer where they were.
        data_dir : path, optional
            A folder that holds a corpus which would be downloaded.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> from m21compose import MRFComposer
        >>> model = MRFComposer(max_features=5, random_state=0).fit(["bach/bwv66.6", "bach/bwv269"])
        >>> [piece.id for piece in model.teachers()]
        ['bach/bwv66.6', 'bach/bwv269']
        """
        self._check_trained()
        if among is not None:
            return self.teachers_.among(load_corpus(among, data_dir=data_dir))
        if getattr(self, "_corpus", None) is None:
            self._corpus = self.teachers_.find(data_dir)
        return self._corpus

    def sample(
        self,
        n: int = 1,
        *,
        bars: int | None = None,
        key: KeyLike | None = None,
        mode: str | None = None,
        metre: str | None = None,
        texture: str | None = None,
        temperature: float | None = None,
        opening: Source | None = None,
        melody: Source | None = None,
        fixed: Source | Mapping[str, Source] | None = None,
        rewrite: str | Sequence[int] | None = None,
        max_copy: int | None = None,
        repeats: bool = True,
        random_state: Seed = None,
    ) -> list[Piece]:
        """Write new pieces. What is not steered follows a teacher that is drawn for each piece.

        Parameters
        ----------
        n : int
            How many.
        bars : int, optional
            Written bars, up to 512.
        key : str or music21.key.Key, optional
            Such as "G", "Bb minor" or "D dorian". As in music21, a small letter is a minor key.
        mode : str, optional
            "major", "minor" or, if the teachers have them, a church mode.
        metre : str, optional
            Such as "3/4".
        texture : {"chorale", "lead sheet", "melody", "free"}, optional
            Which of the teachers to follow, where they differ.
        temperature : float, optional
            From 0 to 10. Lower is safer, and higher is bolder.
        opening : source, optional
            Music to continue.
        melody : source, optional
            A tune to harmonise. It sets the length.
        fixed : source or dict, optional
            A piece whose notes are kept and whose rests are filled. Or lines for named voices, such as
            ``{"tenor": "chant.abc", "chords": "C | F G | C"}``. It can be combined with ``opening`` and ``melody``.
        rewrite : str or list of int, optional
            Bars of the ``fixed`` piece to write anew, such as "3-4,7".
        max_copy : int, optional
            The most steps in a row that may equal a teacher's, under any transposition.
        repeats : bool
            Whether sections are repeated where the teacher's are.
        random_state : int, optional
            The seed. By default the model's own.

        Returns
        -------
        list of Piece

        Examples
        --------
        >>> from m21compose import MRFComposer
        >>> model = MRFComposer(max_features=5, random_state=0).fit(["bach/bwv66.6", "bach/bwv269"])
        >>> [piece.metre for piece in model.sample(2, bars=4, metre="3/4")]
        ['3/4', '3/4']
        """
        steering = {name: value for name, value in locals().items() if name not in ("self", "n", "random_state")}
        return [draft.piece for draft in self.drafts(n, Request.of(**steering), random_state=random_state)]

    def drafts(
        self, n: int, request: Request, *, random_state: Seed = None, teachers: Corpus | None = None
    ) -> list[Draft]:
        """As ``sample``, and says which notes of each piece were supplied.

        :meta private:
        """
        self._check_trained()
        whole_number("the number of pieces", n, 1, 100_000)
        planner, copy_limit = Planner(self.style_, request), None
        if longest := request.max_copy:
            corpus = teachers or self.teachers()
            copy_limit = corpus.derived(("copy_limit", longest), lambda: CopyLimit.of(corpus, longest))
        temperature = self.default_temperature if request.temperature is None else request.temperature
        random = generator(self.random_state if random_state is None else random_state)
        sampler = Sampler(
            self._writer(random), self.style_, self.particles, self.corrections_, temperature, copy_limit, random
        )
        drafts: list[Draft] = []
        failures = 0
        while len(drafts) < n and failures < _ROUNDS:
            plans, before = [planner.plan(random)], len(drafts)
            wanted = (n - before) * 11 // 10 + (not request.sources)
            room = _BATCH_STEPS * 4 // (len(plans[0]) * sampler.particles(plans[0]))
            plans += [planner.plan(random) for _ in range(min(wanted, room) - 1)]
            for plan, draft in zip(plans, self._write(plans, sampler), strict=True):
                # A piece that strays so far as to be heard in another key is drawn again, while there is time.
                choosy = failures < _ROUNDS // 4 and not request.sources
                if draft and (draft := _finished(plan, draft, planner, copy_limit)):
                    drafts += [draft] * (not choosy or not draft.piece.parts or _keeps_key(draft.piece, plan.key))
            failures = 0 if len(drafts) > before else failures + 1
        if len(drafts) < n:
            advice = f"within max_copy={longest}: raise it" if longest else "with this steering: ask for less"
            raise M21ComposeError(f"the model found no piece {advice}")
        return drafts[:n]

    def save(self, path: PathLike) -> Path:
        """Write the weights, settings and the identity of the teachers to one file, which ``load_model`` reads.

        Parameters
        ----------
        path : path
            A model whose training was interrupted replaces no file: where ``path`` is taken, it goes to
            name-interrupted.model.

        Returns
        -------
        Path
            The file that was written.

        Examples
        --------
        >>> import tempfile
        >>> from m21compose import MRFComposer
        >>> model = MRFComposer(max_features=5, random_state=0).fit(["bach/bwv66.6", "bach/bwv269"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/mine.model").name
        'mine.model'
        """
        self._check_trained()
        if self.interrupted_ and Path(path).expanduser().exists():
            path = interrupted_path(path)
            log.warning("This model is half trained, so it is saved as %s and the earlier file is kept", path)
        settings = {
            name: value.item() if isinstance(value, np.generic) else value for name, value in self.get_params().items()
        }
        settings["random_state"] = settings["random_state"] if isinstance(settings["random_state"], int) else None
        if settings.get("device") is not None:
            settings["device"] = str(settings["device"])
        facts, arrays = self._state()
        fields = {"model": type(self).__name__, "settings": settings, "style": self.style_, "learnt": facts}
        return write_model(
            path,
            fields | {"teachers": self.teachers_.shared(), "interrupted": self.interrupted_},
            arrays | {"corrections": self.corrections_},
        )

    @classmethod
    def restored(cls, fields: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        """The model that a file's record and arrays describe.

        :meta private:
        """
        model = cls(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in fields["settings"].items()}
        )
        model.style_ = (migrated_style if fields["format"] == 1 else Style.from_json)(fields["style"])
        model.teachers_ = Teachers(*fields["teachers"])
        model.interrupted_ = fields.get("interrupted", False)
        model.corrections_ = arrays.pop("corrections", np.zeros(0, np.float32))
        if model.corrections_.shape != (CORRECTED.size,):
            # It was saved without calibration, or with that of other features.
            model.corrections_ = np.zeros(CORRECTED.size, np.float32)
        model._restore(fields["learnt"], arrays)
        return model

    def _read(self, pieces: CorpusLike) -> Corpus:
        self._check_trained()
        return load_corpus(pieces, grid=self.style_.grid, chord_symbols=self.teachers_.chord_symbols)

    def _check_trained(self) -> None:
        if not hasattr(self, "style_"):
            raise UntrainedModel(f"this {type(self).__name__} is not trained: call fit first")

    def _calibrate(self, training: Material, held_out: Material, style: Style, random: np.random.Generator) -> bool:
        """The last stage of ``_learn``. False if Ctrl-C cut it short."""
        sampler = Sampler(
            self._writer(random), style, self.particles, self.corrections_, self.default_temperature, None, random
        )
        try:
            self.corrections_ = fit_corrections(sampler, training.examples + held_out.examples * held_out.are_teachers)
        except KeyboardInterrupt:
            return False
        return True

    def _learn(self, training: Material, held_out: Material, style: Style, random: np.random.Generator) -> None:
        raise NotImplementedError

    def _writer(self, random: np.random.Generator) -> WriterMaker:
        raise NotImplementedError

    def _write(self, plans: list[Plan], sampler: Sampler) -> list[Draft | None]:
        """A piece for each Plan, or None where it could not be met."""
        style = self.style_._replace(ornaments=[]) if sampler.copy_limit else self.style_
        return [
            None if cells is None else Draft(*realise(plan, cells, style, sampler.random))
            for plan, cells in zip(plans, sampler.write(plans), strict=True)
        ]

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        raise NotImplementedError

    def _restore(self, facts: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        raise NotImplementedError


def _heard_key(piece: Piece, planned: Key) -> Key:
    """The planned key, unless the notes suggest another. A church mode is settled by its final and its signature."""
    heard = piece.key
    is_alike = (heard.pitch_class, heard.mode) == (planned.pitch_class, planned.mode)
    return planned if is_alike or planned.mode not in MODES else heard


def _keeps_key(piece: Piece, planned: Key) -> bool:
    return _heard_key(piece, planned) == planned and is_in_key(piece, planned)


def _finished(plan: Plan, draft: Draft, planner: Planner, copy_limit: CopyLimit | None) -> Draft | None:
    """Named for the key that it is in."""
    piece, supplied = draft
    if planner.top_only:
        tune = (piece.notes["voice"] == 0) & is_written(piece.notes)
        piece, supplied = replace(piece, notes=piece.notes[tune], parts=("",)), supplied[tune]
    given = plan.slots["given"][:, 0] >= 0 if planner.top_only else plan.wholly_given
    if not len(piece.notes) or (copy_limit and copy_limit.is_breached(piece, given)):
        return None
    kind = "Melody" if planner.top_only else _KINDS.get(plan.form.texture, "Piece") if piece.parts else "Piece"
    title = f"{kind} in {_heard_key(piece, plan.key)}"
    return Draft(with_notation(replace(piece, id=f"composed-{piece.checksum[:6]}", title=title), plan), supplied)
