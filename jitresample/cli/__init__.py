"""The `jitresample` command. Each subcommand is a module with `run`, which returns the exit status."""

import argparse
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..model.errors import InvalidArgument, Unsupported
from . import demo, info, request, resize, warmup

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("jitresample", description="Fast resampling of images and arrays.")
    parser.add_argument("--version", action="version", version=f"jitresample {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {"info": info, "demo": demo, "resize": resize, "warmup": warmup}.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
    request.add_arguments(commands.choices["resize"])
    warmup.add_arguments(commands.choices["warmup"])
    arguments = parser.parse_args(request.with_nodata_joined(sys.argv[1:] if argv is None else argv))
    try:
        status: int = arguments.run(arguments)
    except (InvalidArgument, Unsupported) as error:
        print(f"jitresample: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has had enough, as `head` has. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
