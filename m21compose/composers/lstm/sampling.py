"""Writing many pieces at once, step by step, going back where a piece has painted itself into a corner."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.notes import Table
from ...kernels import kernel, leaf
from ..copying import Ceiling, is_forbidden, is_watched
from ..plan import ANY, GIVEN, HOLD, OPEN, Plan, no_demands
from ..rules import compass, has_needed, may_end, may_sound
from ..steps import FREE, HELD, LEAD_SHEET, NONE, STRUCK, Steps
from .features import (
    HARMONISING,
    HIDDEN,
    KIND_TABLES,
    NOTE_SLOTS,
    PLANNED,
    STEP_SLOTS,
    TABLES,
    describe_kind,
    describe_note,
    describe_step,
    earlier,
    possible,
)  # fmt: skip
from .network import Network
from .tape import Tape, listen, listen_through, new_memory, timed, write_plan

_WIDTH = 13
_FORCED = 0.003
"""A step is taken back when the rules leave it less of the model's probability than this."""
_UNLIKELY = -4.0
"""A note so many nats behind the likeliest is never drawn: that is where a model's wrong notes lie."""
_NEGLIGIBLE = -10.0
_SPARE = 10
_QUALMS, _SETBACKS = 12, 400
"""How often one piece may go back for a forced step, and for any cause."""

u4 = np.uint32
WRITER = np.dtype([("step", "i8"), ("furthest", "i8"), ("stuck", "i8"), ("qualms", "i8"), ("setbacks", "i8")])


def write(
    network: Network, plans: list[Plan], chords: list[int], pitch_range: tuple[int, int], roll: bool,
    temperature: float, ceiling: Ceiling, random: np.random.Generator,
) -> list[Steps | None]:  # fmt: skip
    contexts = [timed(plan.outline, roll) for plan in plans]
    for plan, context in zip(plans, contexts, strict=True):
        write_plan(
            context, plan.key, plan.texture, plan.cadences, plan.demands["top"].clip(min=NONE), plan.demands["top_kind"]
        )
    tape = Tape.joining([plan.given for plan in plans], contexts, _WIDTH)
    demands = np.concatenate([plan.demands for plan in plans])
    # The model must be able to hear what it is given; the piece gets the user's own notes back.
    tape.pitches[:] = np.where(tape.pitches < 0, NONE, tape.pitches.clip(*pitch_range))
    demands["top"] = np.where(demands["top"] < 0, demands["top"], demands["top"].clip(*pitch_range))
    shown = np.where(demands["top"] == OPEN, PLANNED, HARMONISING)
    writers, memory = np.zeros(len(plans), WRITER), new_memory(len(plans))
    writers["step"], ends = tape.starts[:-1], tape.starts[1:]
    states = np.zeros((2, network.lstm.num_layers, len(demands) + 1, network.lstm.hidden_size), np.float32)
    speller = _Speller(network, tape, pitch_range, np.array(chords), temperature, random)
    turns_left = 9 * max(map(len, plans)) // 8
    while len(rows := np.flatnonzero((writers["step"] < ends) & (writers["setbacks"] < _SETBACKS))):
        # A few pieces that keep going back would hold up the batch for as long again, and spares were drawn.
        if (turns_left := turns_left - 1) < 0 and len(rows) < len(plans) // _SPARE:
            break
        steps = writers["step"][rows]
        fresh = steps[demands["unlike"][steps] > 0]
        demands["top_tones"][fresh] = ANY ^ 1 << tape.context["tune"][fresh - demands["unlike"][fresh]] // 2 % 12
        described = torch.from_numpy(_describe_steps(*tape[:3], steps, shown[steps]))
        before = torch.from_numpy(states.take(np.where(tape.context["since_start"][steps] > 0, steps, 0), 2))
        past, state = network.advance(described, (before[0], before[1]))
        states[:, :, steps + 1] = torch.stack(state).numpy()
        notes, kinds, leeway = speller.spell(past, steps, shown[steps], demands[steps])
        _settle(*tape, demands, writers, memory, rows, notes, kinds, leeway, *ceiling, random.random(len(rows)))
    spans = [slice(*tape.starts[row : row + 2]) for row in range(len(plans))]
    return [
        Steps(*tape[:2]).rows(span) if step == span.stop else None
        for span, step in zip(spans, writers["step"], strict=True)
    ]


def guesses(
    network: Network, tape: Tape, pitch_range: tuple[int, int], random: np.random.Generator
) -> NDArray[np.int8]:
    """For each step of one piece, pitches drawn from the model given the piece's true past."""
    steps = np.arange(len(tape.context))
    shown, demands = np.full(len(steps), HIDDEN), no_demands(len(steps))
    tape.context["texture"] = FREE
    past, _ = network.advance(torch.from_numpy(_describe_steps(*tape[:3], steps, shown)).transpose(0, 1))
    speller = _Speller(network, tape, pitch_range, np.zeros(0, np.int64), 1.0, random)
    return speller.spell(past, steps, shown, demands)[0]


class _Speller:
    def __init__(
        self, network: Network, tape: Tape, pitch_range: tuple[int, int], chords: NDArray[np.int64], temperature: float,
        random: np.random.Generator,
    ) -> None:  # fmt: skip
        self.network, self.tape, self.pitch_range = network, tape, pitch_range
        self.chords, self.temperature, self.random = chords, temperature, random

    def spell(self, past: torch.Tensor, steps: NDArray[np.int64], shown: NDArray[np.int64], demands: Table) -> Any:
        """Each step's notes and kinds, and the share of the model's probability that the rules left to it."""
        low, high = self.pitch_range
        notes, kinds = Steps.silent(len(steps), self.tape.pitches.shape[1])
        leeway = np.ones(len(steps))
        going = np.flatnonzero((demands["same_as"] < 0) & (demands["orders"] & (GIVEN | HOLD) == 0))
        for rank in range(notes.shape[1]):
            going, described, places, allowed = _offer(
                *self.tape[:3], steps, shown, demands, notes, kinds, rank, going, low, high, self.chords, leeway
            )
            if not len(going):
                break
            tables = self.network.spell(
                past.index_select(0, torch.from_numpy(going)), torch.from_numpy(described)
            ).numpy()
            chances = self.random.random((len(going), 2))
            going = _choose(
                *self.tape[:3], steps, notes, kinds, rank, going, low, tables, places, allowed, self.temperature,
                chances, leeway,
            )  # fmt: skip
        return notes, kinds, leeway


@kernel
def _describe_steps(pitches: Any, kinds: Any, context: Any, steps: Any, shown: Any) -> Any:
    out, silence = np.empty((len(steps), 1, STEP_SLOTS), np.int64), np.full(pitches.shape[1], NONE, np.int8)
    for row in range(len(steps)):
        describe_step(pitches, kinds, context, steps[row], shown[row], silence, out[row, 0])
    return out


@kernel
def _offer(
    pitches: Any, kinds: Any, context: Any, steps: Any, shown: Any, demands: Any, notes: Any, note_kinds: Any,
    rank: int, going: Any, low: int, high: int, chords: Any, leeway: Any,
) -> Any:  # fmt: skip
    """The rows that have a choice of next note, their descriptions, and each candidate's allowed kinds as bits."""
    end, silence = high - low + 1, np.full(pitches.shape[1], NONE, np.int8)
    described, places = np.empty((len(going), NOTE_SLOTS), np.int64), np.empty((len(going), TABLES, end + 1), np.int16)
    allowed, kept, count = np.zeros((len(going), end + 1), np.int8), going.copy(), 0
    for row in going:
        step, own, own_kinds, demand = steps[row], notes[row], note_kinds[row], demands[row]
        last, last_kinds = earlier(pitches, context, step, 1, silence), earlier(kinds, context, step, 1, silence)
        texture, has_choice = context[step].texture, False
        lowest, highest = compass(texture, demand, rank)
        for pitch in range(max(own[rank - 1] if rank else low, lowest), min(high, highest) + 1):
            for kind in range(0 if texture == LEAD_SHEET else STRUCK, 4):
                if possible(last, last_kinds, own, own_kinds, rank, context[step].roll, pitch, kind) and may_sound(
                    texture, demand, last, last_kinds, own, own_kinds, rank, pitch, kind, chords
                ):
                    allowed[count, pitch - low] |= 1 << kind
                    has_choice = True
        ends = may_end(texture, demand, last, last_kinds, own, own_kinds, rank, chords)
        if has_choice:
            allowed[count, end] = ends
            describe_note(
                pitches, kinds, context, step, shown[row], silence, own, own_kinds, rank, low, described[count],
                places[count],
            )  # fmt: skip
            kept[count] = row
            count += 1
        elif not ends:
            leeway[row] = 0
    return kept[:count], described[:count], places[:count], allowed[:count]


@leaf
def _draw(scores: Any, allowed: Any, temperature: float, chance: float) -> Any:
    """One of the allowed places, and the probability that they have among all."""
    highest = best = np.float32(-1e30)
    for place in range(u4(len(scores))):
        highest, best = max(highest, scores[place]), max(best, scores[place]) if allowed[place] else best
    whole = left = weight = np.float32(0)
    for place in range(u4(len(scores))):
        if scores[place] > highest + _NEGLIGIBLE:
            odds = np.exp(scores[place] - highest)
            whole, left = whole + odds, left + odds * np.float32(allowed[place] > 0)
        if allowed[place] and (scores[place] - best) / temperature > _UNLIKELY:
            weight += np.exp(np.float32((scores[place] - best) / temperature))
        scores[place] = weight
    place = 0
    while place < len(scores) - 1 and scores[place] <= chance * weight:
        place += 1
    return place, left / whole


@kernel
def _choose(
    pitches: Any, kinds: Any, context: Any, steps: Any, notes: Any, note_kinds: Any, rank: int, going: Any, low: int,
    tables: Any, places: Any, allowed: Any, temperature: float, chances: Any, leeway: Any,
) -> Any:  # fmt: skip
    """Draw each row's next note; return the rows whose step goes on."""
    silence, kind_places = np.full(pitches.shape[1], NONE, np.int8), np.empty(KIND_TABLES, np.int64)
    goes_on = np.zeros(len(going), np.bool_)
    room, options = np.empty(places.shape[2] + 4, np.float32), np.empty(4, np.int8)
    for place, row in enumerate(going):
        first = notes[row, rank - 1] - low + context[steps[row]].roll if rank else 0
        scores, own = room[: places.shape[2] - first], tables[place]
        for candidate in range(u4(len(scores))):
            score = np.float32(0)
            for table in range(u4(TABLES)):
                score += own[u4(places[place, table, u4(first + candidate)])]
            scores[candidate] = score
        candidate, share = _draw(scores, allowed[place, first:], temperature, chances[place, 0])
        leeway[row] *= max(share, 1e-20)
        if candidate < len(scores) - 1:
            goes_on[place], notes[row, rank] = True, low + first + candidate
            describe_kind(pitches, kinds, context, steps[row], silence, notes[row], rank, kind_places)
            scores = room[:4]
            for kind in range(4):
                options[kind], scores[kind] = allowed[place, first + candidate] >> kind & 1, 0
                for start in kind_places:
                    scores[kind] += own[start + kind]
            if context[steps[row]].roll:
                note_kinds[row, rank] = HELD if options[HELD] else STRUCK
            else:
                note_kinds[row, rank] = _draw(scores, options, temperature, chances[place, 1])[0]
    return going[goes_on]


@kernel
def _settle(
    pitches: Any, kinds: Any, context: Any, starts: Any, demands: Any, writers: Any, memory: Any,
    rows: Any, notes: Any, note_kinds: Any, leeway: Any, longest: int, forbidden: Any, chances: Any,
) -> None:  # fmt: skip
    """Keep each new step and move on, or go back: the further, the longer the piece has been stuck."""
    for place, row in enumerate(rows):
        writer, first = writers[row], starts[row]
        step, demand = writer.step, demands[writer.step]
        good = True
        if demand.same_as >= 0:
            pitches[step], kinds[step] = pitches[first + demand.same_as], kinds[first + demand.same_as]
        elif demand.orders & HOLD:
            pitches[step], kinds[step] = pitches[step - 1], kinds[step - 1] | 1
        elif not demand.orders & GIVEN:
            pitches[step], kinds[step] = notes[place], note_kinds[place]
            good = leeway[place] > 0 and has_needed(demand, notes[place])
            stuck = _is_stuck(pitches, kinds, context, demands, step, first)
            # A long silence is never excused: a model that has fallen silent stays so.
            good = good and not (stuck and context[step - 1].tune < 0)
            if good and (stuck or leeway[place] < _FORCED) and writer.qualms < _QUALMS:
                good, writer.qualms = False, writer.qualms + 1
        if good and is_watched(demands[first:], step - first, longest):
            good = not is_forbidden(pitches[step - longest : step + 1], forbidden)
        if good:
            writer.step += 1
            if writer.step > writer.furthest:
                writer.furthest, writer.stuck = writer.step, 0
            if writer.step < starts[row + 1]:
                listen(pitches, kinds, context, writer.step, memory[row])
        else:
            writer.stuck, writer.setbacks = writer.stuck + 1, writer.setbacks + 1
            writer.step = max(step - int(chances[place] * (2 + 2 * writer.stuck)), first)
            listen_through(pitches[first:], kinds[first:], context[first:], writer.step - first + 1, memory[row])


@kernel
def _is_stuck(pitches: Any, kinds: Any, context: Any, demands: Any, step: int, first: int) -> bool:
    """Whether a top line that is ours to write has stood still, or been silent, for a bar and a half."""
    since = step - max(3 * context[step].bar_steps // 2, 8)
    stuck, top = since >= first, np.where(kinds[step] >= STRUCK, pitches[step], NONE).max()
    for past in range(max(since, first), step):
        free = demands[past].top == OPEN and not demands[past].orders & (GIVEN | HOLD)
        stuck = stuck and free and context[past].tune // 2 == top
    return stuck
