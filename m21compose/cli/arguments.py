"""The commands and their options. Nothing heavy is imported, so that --help answers at once."""

import argparse
from fractions import Fraction
from typing import Any, NoReturn

from .. import __version__

_PIECE = "a file, a work in music21's corpus (bach/bwv66.6), corpus:piece or file#number"
_CORPUS = "a named corpus, a composer, a folder or a file; repeat it to join several"
_OUTPUTS = ".svg, .png, .pdf, .html, .musicxml, .mei, .mid, .json, .csv or .tex"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except ZeroDivisionError as error:
        raise ValueError from error


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name.strip().replace("-", "_"), value.strip()


def _command(commands: Any, name: str, help: str, run: str | None = None) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=help, description=help[0].upper() + help[1:] + ".")
    command.set_defaults(run=run or name)
    command.add_argument("--json", action="store_true", help="print one JSON document")
    command.add_argument("--data-dir", metavar="DIR", help="a folder that holds a corpus which would be downloaded")
    return command


def _reading(command: argparse.ArgumentParser, *, selects: bool = True) -> None:
    group = command.add_argument_group("reading")
    group.add_argument("--grid", type=fraction, metavar="QUARTERS", help="the length of a step, such as 0.5 or 1/3")
    group.add_argument(
        "--no-chord-symbols", dest="chord_symbols", action="store_false", help="leave chord symbols silent"
    )
    if selects:
        group.add_argument(
            "--only", type=setting, action="append", default=[], metavar="NAME=VALUE",
            help="select from the corpus: metre=6/8, mode=minor, voices=4 or title=WORDS",
        )  # fmt: skip


def _figures(command: argparse.ArgumentParser, outputs: str | None = _OUTPUTS) -> None:
    if outputs:
        command.add_argument(
            "--out", action="append", default=[], metavar="FILE", help=f"write {outputs}; may be repeated"
        )
    group = command.add_argument_group("figures")
    group.add_argument("--layout", choices=["side-by-side", "stacked"])
    group.add_argument("--page", help="a4, a3, a5 or letter, or one of them with -landscape")
    group.add_argument("--width", type=float, metavar="MM", help="the figure's width, such as a journal's column")
    group.add_argument("--staff", type=float, metavar="MM", help="the height of a staff (5)")
    group.add_argument(
        "--context", type=int, metavar="BARS", help="show only the regions, with so many bars around them"
    )
    group.add_argument("--transpose", action="store_true", default=None, help="show the source at the piece's pitch")
    group.add_argument("--title", help='another heading, or "" for none')
    group.add_argument("--dpi", type=float, help="the resolution of a PNG (200)")


def _view(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--view", default="auto", choices=["auto", "melody", "bass", "texture", "rhythm"], help="what to align"
    )


def _rule(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--rule", default="calibrated", choices=["calibrated", "band"], help="band: judge by the thesis's band of D"
    )


def _compose(commands: Any) -> None:
    command = _command(commands, "compose", "write a piece, find its nearest teacher and engrave both")
    command.add_argument("--corpus", action="append", help=f"{_CORPUS} (chorales)")
    command.add_argument("--model", default="lstm", metavar="lstm|mrf|FILE")
    command.add_argument("--count", type=int, default=1, help="how many pieces; several also get an index page")
    command.add_argument("--seed", type=int, help="the same seed gives the same piece")
    command.add_argument(
        "--out", default="compositions", metavar="DIR", help="earlier pieces there are kept (compositions)"
    )
    command.add_argument(
        "--also",
        action="append",
        default=[],
        choices=["html", "pdf", "png", "mei", "csv", "tex"],
        help="a further format",
    )
    command.add_argument("--accept", default="original", choices=["original", "any"], help="the verdicts to keep")
    command.add_argument("--tries", type=int, default=20, help="the most drafts for one piece (20)")
    _rule(command)
    group = command.add_argument_group("steering")
    group.add_argument("--bars", type=int, help="written bars (16)")
    group.add_argument("--key", help='such as G, "Bb major" or "f# minor"')
    group.add_argument("--mode", help="major or minor")
    group.add_argument("--metre", "--meter", help="such as 3/4")
    group.add_argument("--texture", help='chorale, "lead sheet", melody or free')
    group.add_argument("--temperature", type=float, help="lower is safer, and higher is bolder")
    group.add_argument("--opening", metavar="PIECE", help="continue this")
    group.add_argument("--melody", metavar="PIECE", help="harmonise this")
    group.add_argument("--fixed", metavar="PIECE", help="keep these notes and fill their rests (mrf)")
    group.add_argument("--rewrite", metavar="BARS", help="with --fixed, write these bars anew, such as 3-4,7")
    group.add_argument("--max-copy", type=int, metavar="STEPS", help="the longest run that may equal a teacher's")
    group.add_argument("--no-repeats", dest="repeats", action="store_false", default=None, help="play each strain once")
    _reading(command)
    _figures(command, None)


def _analyses(commands: Any) -> None:
    command = _command(commands, "compare", "measure two pieces against each other, and mark what they share")
    command.add_argument("a", metavar="A", help=_PIECE)
    command.add_argument("b", metavar="B")
    command.add_argument("--measure", default="alignment", help="alignment, R, D, smith_waterman or accuracy")
    command.add_argument("--first-note", action="store_true", help="transpose the thesis's measures by the first note")
    _view(command)
    _reading(command, selects=False)
    _figures(command)

    command = _command(
        commands, "trace", "find where a piece's passages come from, and whether that is more than chance"
    )
    command.add_argument("piece", metavar="PIECE", help=_PIECE)
    command.add_argument("--corpus", action="append", required=True, help=_CORPUS)
    command.add_argument(
        "--others-only", action=argparse.BooleanOptionalAction,
        help="set the piece itself aside (by default, if it is read from the corpus's own file)",
    )  # fmt: skip
    _view(command)
    _rule(command)
    _reading(command)
    _figures(command)

    command = _command(
        commands, "chordify", "print a piece's shapes and heights, or write it with a labelled chord staff"
    )
    command.add_argument("piece", metavar="PIECE", help=_PIECE)
    _reading(command, selects=False)
    _figures(command, ".svg, .png, .pdf, .musicxml, .mei, .mid, .csv or .json")

    command = _command(commands, "engrave", "engrave a piece, or a comparison or report that was saved as JSON")
    command.add_argument("piece", metavar="PIECE|JSON")
    _figures(command)


def _models(commands: Any) -> None:
    command = _command(commands, "train", "train a model and save it")
    command.add_argument("--corpus", action="append", required=True, help=_CORPUS)
    command.add_argument("--model", default="lstm", choices=["lstm", "mrf"])
    command.add_argument("--out", required=True, metavar="FILE")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--paper", action="store_true", help="the published configuration")
    command.add_argument(
        "--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help="such as hidden_size=128"
    )
    _reading(command)

    command = _command(commands, "quality", "measure a model's pieces beside real ones that it has not seen")
    command.add_argument("--model", required=True, metavar="FILE")
    command.add_argument("--corpus", action="append", required=True, help="the real pieces")
    command.add_argument("--count", type=int, default=100)
    command.add_argument("--seed", type=int, default=0)
    command.add_argument(
        "--out", action="append", default=[], metavar="FILE", help="plot the distributions: .svg, .png or .pdf"
    )
    _reading(command)

    command = _command(commands, "rules", "list a random field's style rules, or those that tell two fields apart")
    command.add_argument("model", metavar="MODEL", help="a model file, or a corpus to learn a field from")
    command.add_argument("other", metavar="OTHER", nargs="?")
    command.add_argument("--count", type=int, default=12)
    command.add_argument("--piece", help="say which of the two fields fits this piece better")
    _figures(command, "a sheet of examples: .svg, .png or .pdf")


def _corpus(commands: Any) -> None:
    actions = commands.add_parser("corpus", help="list, describe and examine corpora").add_subparsers(
        required=True, metavar="ACTION"
    )
    _command(actions, "list", "list the named corpora", "corpus_list")
    for name, help in {
        "info": "show a corpus's credit, terms, grid and counts",
        "duplicates": "group duplicates and variants, and report leaks between splits",
        "families": "cluster a corpus into tune families",
    }.items():
        command = _command(actions, name, help, f"corpus_{name}")
        command.add_argument(
            "names", nargs="*", metavar="CORPUS", help="a named corpus, a composer, a folder or a file (chorales)"
        )
        command.add_argument("--corpus", action="append", help=argparse.SUPPRESS)
        _reading(command)
        if name == "duplicates":
            command.add_argument("--splits", action="store_true", help="take each CORPUS as one split")
        elif name == "families":
            command.add_argument("--count", type=int, help="how many families")
            command.add_argument(
                "--out", action="append", default=[], metavar="FILE", help="the dendrogram: .svg, .png or .pdf"
            )
    _command(actions, "clear-cache", "delete cached pieces, indexes, models and downloads", "corpus_clear_cache")


def parser() -> argparse.ArgumentParser:
    root = _Parser(
        prog="m21compose", description="Compose, trace any piece to its sources, and engrave the two side by side."
    )
    root.add_argument("--version", action="version", version=f"m21compose {__version__}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for add in (_compose, _analyses, _models, _corpus):
        add(commands)
    return root
