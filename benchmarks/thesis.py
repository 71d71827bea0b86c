"""Himeno's experiments 1, 2 and 4, on the Nottingham training rolls.

    python benchmarks/thesis.py [--full] [--only search finals composing] [--finalists 20/50/4 30/40/2]
                                [--seed N] [--models DIR] [--out DIR]

The full setting has the thesis's sizes, and takes days on two cores; --only runs a part of it.
The quick one takes ten minutes. With --models, each model is saved there once it is trained, and is not trained again.
"""

import argparse
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import m21compose as mc
from m21compose.engraving.plots import new_plot, write_plot
from m21compose.measures.thesis import BAND

Sizes = tuple[int, int, int]
Splits = Mapping[str, mc.Corpus]

SIZES = ("embedding_size", "hidden_size", "layers")
CHOICE = (20, 50, 4)
FINALISTS = [(10, 50, 3), (20, 50, 4), (30, 40, 2), (30, 40, 4), (50, 30, 2)]
FULL = {
    "units": [10, 20, 30, 40, 50],
    "layers": [1, 2, 3, 4],
    "search": 5000,
    "pieces": 100,
    "finals": 10_000,
    "last": 10_000,
}
QUICK = {"units": [10, 50], "layers": [1, 4], "search": 150, "pieces": 20, "finals": 150, "last": 1000}


def named(sizes: Sizes) -> str:
    return "/".join(map(str, sizes))


def trained(
    pieces: mc.Corpus, epochs: int, sizes: Sizes, options: argparse.Namespace, device: str | None = None
) -> mc.LSTMComposer:
    name = "-".join(map(str, [len(pieces), epochs, *sizes, options.seed]))
    path = options.models and options.models / f"{name}.model"
    if path and path.exists():
        return mc.load_model(path)
    model = mc.LSTMComposer.paper(
        max_epochs=epochs, random_state=options.seed, device=device, **dict(zip(SIZES, sizes, strict=True))
    ).fit(pieces)
    if model.interrupted_:
        raise KeyboardInterrupt
    if path:
        model.save(path)
    return model


def run_search(splits: Splits, setting: dict, options: argparse.Namespace) -> None:
    pieces, grid = splits["train"][:5], list(product(setting["units"], setting["units"], setting["layers"]))

    def error(sizes: Sizes) -> float:
        # The thesis mentions no held-out pieces, so a setting is scored on those that it learnt.
        return -trained(pieces, setting["search"], sizes, options, "cpu").score(pieces)

    errors = Parallel(n_jobs=-1)(map(delayed(error), grid))
    print("Experiment 2, nats a step on 5 pieces:")
    for value, sizes in sorted(zip(errors, grid, strict=True)):
        print(f"  {named(sizes):8} {value:.4f}")


def run_finals(splits: Splits, setting: dict, options: argparse.Namespace) -> None:
    pieces = splits["train"][: setting["pieces"]]
    figure, axes = new_plot(6, 3.6)
    print(f"Experiment 2, nats a step on the {len(pieces)} pieces learnt, and on {len(splits['valid'])} others:")
    for sizes in options.finalists:
        model = trained(pieces, setting["finals"], sizes, options)
        updates, errors, _ = zip(*model.history_, strict=True)
        axes.plot(updates, errors, label=named(sizes))
        print(f"  {named(sizes):8} {-model.score(pieces):.3f} {-model.score(splits['valid']):.3f}", flush=True)
    axes.set(xlabel="Updates", ylabel="Error (nats a step)", yscale="log")
    axes.legend(frameon=False, title="input/hidden/layers")
    write_plot(figure, options.out / "thesis-errors.png")


def run_composing(splits: Splits, setting: dict, options: argparse.Namespace) -> None:
    teachers = splits["train"][:40]
    composed = trained(teachers, setting["last"], CHOICE, options).sample(20, bars=32)
    r, d = (
        np.array([teachers.nearest(piece, 1, measure=name, first_note=True)[0].value for piece in composed])
        for name in "RD"
    )
    counts = np.bincount(np.digitize(d, [BAND[0], BAND[1] + 1e-9]), minlength=3)
    print(f"Experiment 4: R {r.min():.2f} to {r.max():.2f}, D {d.min():.2f} to {d.max():.2f}")
    print(f"  {counts[0]} below the band, {counts[1]} inside and {counts[2]} above")
    figure, axes = new_plot(6, 3.6)
    axes.axhspan(*BAND, color="0.9", label="the band of D")
    for values, marker, name in ((r, "o", "R"), (d, "x", "D")):
        axes.plot(np.arange(20) + 1, values, marker, label=name)
    axes.set(xlabel="Piece", ylabel="Similarity to the nearest teacher", ylim=(0, 1.03), xticks=range(1, 21))
    axes.legend(frameon=False, ncols=3, loc="lower right")
    write_plot(figure, options.out / "thesis-similarity.png")


PARTS = {"search": run_search, "finals": run_finals, "composing": run_composing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("thesis-plots"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--finalists", nargs="+", type=lambda text: tuple(map(int, text.split("/"))), default=FINALISTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    setting, splits = FULL if options.full else QUICK, mc.load_corpus("nottingham-rolls").splits
    pieces = splits["train"]
    print(f"Experiment 1: {len(pieces)} pieces hold {pieces.info()['shapes']} shapes")
    for name in options.only:
        PARTS[name](splits, setting, options)


if __name__ == "__main__":
    main()
