"""The matcher's parts, against brute force and known values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import stats

import m21compose as mc
from m21compose.core.wording import interval_text
from m21compose.matching import lines, seeds, warping
from m21compose.matching.significance import Tail
from m21compose.matching.weights import fitted

SYMBOLS = st.lists(st.integers(0, 2), min_size=4, max_size=40)
common_length = njit(seeds.common_length)


@given(SYMBOLS, SYMBOLS)
def test_neighbours_are_the_longest_shared_runs(ours, theirs):
    def shared(start):
        pairs = list(zip(ours, theirs[start:], strict=False))[: seeds.DEPTH]
        return next((place for place, (one, other) in enumerate(pairs) if one != other), len(pairs))

    key = seeds.keys_of(np.array([*ours, lines.END], np.int8))[0]
    keys = np.sort(seeds.keys_of(np.array([*theirs, lines.END], np.int8)))
    found = [common_length(key, other) for other in keys[slice(*seeds.neighbours(keys, key, 3, seeds.SHORTEST))]]
    expected = sorted(length for start in range(len(theirs)) if (length := shared(start)) >= seeds.SHORTEST)
    assert sorted(found) == expected[-3:]


@given(st.integers(0, 999))
def test_warping_finds_the_best_of_all_paths(seed):
    table = np.random.default_rng(seed).normal(size=(4, 5)).astype(np.float32)

    def best_from(i, j, total):
        onward = [
            best_from(
                i + down,
                j + right,
                total + (table[i + down, j + right] if down == right else table[i + down, j + right] / 2 - 0.5),
            )
            for down, right in ((1, 1), (1, 0), (0, 1))
            if i + down < 4 and j + right < 5
        ]
        return max([total, *onward])

    expected = max(0, *(best_from(i, j, table[i, j]) for i, j in np.ndindex(4, 5)))
    # Against unit vectors, each row of the table is its own row of products.
    ours, theirs = np.pad(table, ((0, 0), (0, 3))), np.eye(5, 8, dtype="f4")
    weights = fitted().harmony._replace(warp=0.5, outset=0.0)
    [score] = warping.warp_scores(ours[None], theirs, np.array([[0, 5]]), np.array([0]), weights)
    assert score == pytest.approx(expected, abs=1e-4)


def test_a_tail_recovers_an_exponential_law_despite_true_relations():
    random = np.random.default_rng(0)
    scores = np.concatenate([random.exponential(3 / np.log(2), 20_000), random.uniform(200, 400, 20)])
    tail = Tail.fit(scores, 1000, 1000.0, None)
    assert tail.halving == pytest.approx(3, rel=0.1)
    for score in (15, 25):
        assert 0.5 < tail.expect(score, 1) / (20 * stats.expon.sf(score, scale=3 / np.log(2))) < 2


def test_notes_without_a_spelling_get_the_steps_of_their_key():
    notes = mc.chordify("bach/bwv244.54").notes
    spelt, guessed = (
        lines.staff_steps(notes["pitch"], spelling) for spelling in (notes["spelling"], 0 * notes["spelling"])
    )
    assert np.mean(spelt == guessed) > 0.97


@pytest.mark.parametrize("semitones", range(1, 13))
def test_intervals_have_music21s_names(semitones):
    from music21 import interval

    name = interval.Interval(semitones).niceName.lower().replace("perfect ", "").replace("diminished fifth", "tritone")
    assert interval_text(-semitones) in (f"down a {name}", f"down an {name}")


def test_a_piece_against_itself_gives_its_imitations(abc):
    subject = "C G A F|E D G, B,|C E ^F G|"
    canon = abc(f"V:1\nz4|z4|c g a f|e d G B|c e ^f g|\nV:2\n{subject}z4|z4|")
    [region] = mc.compare(canon, canon).regions
    assert (region.a, region.b, region.transposition) == ((8, 20), (0, 12), -12)
    assert region.voices_a != region.voices_b


@pytest.mark.parametrize("notes", ["C|", "C D|", "[CEG]4|", "C C C C|C C C C|"])
@pytest.mark.parametrize("view", ["auto", "melody", "bass", "texture", "rhythm"])
def test_next_to_no_music(abc, notes, view):
    tiny = abc(notes)
    for a, b in ((tiny, "bach/bwv66.6"), ("bach/bwv66.6", tiny), (tiny, tiny)):
        assert not any(region.beyond_chance for region in mc.compare(a, b, view=view).regions)
    assert mc.trace(tiny, "bach/bwv66.6", view=view).verdict == "original"
    assert mc.trace("bach/bwv66.6", tiny, view=view).passages == []


def test_a_lone_line_does_not_begin_with_its_own_end(chorales):
    tune, other = lines.lines_of(chorales[0], "auto")[:2]
    alone, together = (lines.Moves.of(lines.joined(some)) for some in ([tune], [tune, other]))
    assert alone.earlier(alone.intervals, 2).tolist() == [0, 0, *alone.intervals[:-2]]
    assert alone.ngrams().tolist() == together.ngrams()[together.owners == 0].tolist()
