"""Both models, with their default settings, on the published test rolls.

python benchmarks/likelihood.py [lstm mrf] [--corpora jsb-rolls nottingham-rolls]
"""

import argparse
import time

import numpy as np
from sklearn.linear_model import LogisticRegression

import m21compose as mc


def neighbours(pieces: mc.Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The rolls end to end, folded to twelve classes: each step, and every site within two steps of it."""
    roll = np.vstack([np.pad(piece.to_roll(), ((0, 0), (9, 11))).reshape(-1, 9, 12).max(1) for piece in pieces])
    padded = np.pad(roll, ((2, 2), (0, 0)))
    return roll, np.hstack([padded[shift : shift + len(roll)] for shift in range(5)]).astype(np.float32)


def logistic_baseline(train: mc.Corpus, test: mc.Corpus) -> float:
    (known, around), (wanted, given) = neighbours(train), neighbours(test)
    logs = []
    for tone in range(12):
        model = LogisticRegression(max_iter=300).fit(np.delete(around, 24 + tone, 1), known[:, tone])
        logs.append(model.predict_log_proba(np.delete(given, 24 + tone, 1))[np.arange(len(wanted)), wanted[:, tone]])
    return float(np.mean(logs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["lstm", "mrf"])
    parser.add_argument("--corpora", nargs="+", default=["jsb-rolls", "nottingham-rolls"])
    options = parser.parse_args()
    for name in options.corpora:
        corpus = mc.load_corpus(name)
        train, valid, test = corpus.splits.values()
        leaks = [
            leak for leak in mc.duplicates(corpus).leaks if {leak.first_split, leak.second_split} == {"train", "test"}
        ]
        leaking = {piece.id for leak in leaks for piece in (leak.first, leak.second)}
        clean = test[[place for place, piece in enumerate(test) if piece.id not in leaking]]
        print(f"{name}: {len(test)} test pieces, {len(test) - len(clean)} with a duplicate or variant in training")
        for kind in options.models:
            start = time.perf_counter()
            model = {"lstm": mc.LSTMComposer, "mrf": mc.MRFComposer}[kind](random_state=0).fit(train, validation=valid)
            line = f"  {kind}: trained in {time.perf_counter() - start:.0f} s; "
            line += f"{model.score(test):.3f}, without leaks {model.score(clean):.3f}"
            if kind == "lstm":
                print(f"{line} nats a step; expected accuracy {model.expected_accuracy(test):.1%}", flush=True)
            else:
                print(
                    f"{line} nats a site, {len(model.features_)} features; "
                    f"logistic regression {logistic_baseline(train, test):.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
