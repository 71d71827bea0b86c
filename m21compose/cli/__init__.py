"""The command line. It only parses and prints: the work is done by the functions that a script calls."""

import atexit
import gc
import json
import logging
import os
import sys
from collections.abc import Sequence

from ..core.errors import M21ComposeError, one_line
from .arguments import parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    # The libraries make a million lasting objects as they load, and collecting among them only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from . import commands

    try:
        text, record = getattr(commands, options.run)(options)
        output = json.dumps(record) if options.json else text
        # A title must not fail on a terminal that lacks its characters.
        encoding = sys.stdout.encoding or "utf-8"
        print(output.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (M21ComposeError, OSError, MemoryError) as error:
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        message = " ".join(str(error).split()) if isinstance(error, M21ComposeError) else place + one_line(error)
        print(f"m21compose: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("m21compose: interrupted", file=sys.stderr)
        return 130
    return 0
