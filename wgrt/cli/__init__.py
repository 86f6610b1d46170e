"""The `wgrt` command."""

import argparse
import os
import sys
from collections.abc import Sequence

import wgrt
from wgrt.cli import devices, filtering, report, selftest, tune
from wgrt.cli.messages import describe, say

_COMMANDS = {
    "filter": filtering,
    "devices": devices,
    "selftest": selftest,
    "tune": tune,
    "report": report,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="wgrt",
        description="GPU compute on any vendor's GPU.",
        epilog="WGRT_DEVICE picks the adapter, by index, backend or part of a name.",
    )
    parser.add_argument("--version", action="version", version=f"wgrt {wgrt.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        # Without abbreviations, a new flag can never change what an old command line means.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        if hasattr(module, "declare"):
            module.declare(command)
    options = parser.parse_args(arguments)
    try:
        status: int = _COMMANDS[options.command].run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, and the interpreter's own flush must not complain either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (wgrt.Error, OSError) as error:
        say(describe(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return status
