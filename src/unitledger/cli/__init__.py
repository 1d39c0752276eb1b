"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

from unitledger.cli import (
    auditing,
    bridging,
    calibrating,
    checking,
    comparing,
    evaluating,
    optimizing,
    reading,
    running,
    supervising,
    watching,
)
from unitledger.cli.app import FAILED, USAGE, new_app, tell
from unitledger.errors import InputError, UnitledgerError

_GROUPS = (
    running,
    reading,
    watching,
    supervising,
    checking,
    auditing,
    comparing,
    evaluating,
    calibrating,
    optimizing,
    bridging,
)
app = new_app(*(group.commands for group in _GROUPS))


def main(arguments: list[str] | None = None) -> None:
    try:
        app(_log_option_last(sys.argv[1:] if arguments is None else arguments), prog_name="unitledger")
    except UnitledgerError as error:
        tell(f"error: {error}")
        sys.exit(USAGE if isinstance(error, InputError) else FAILED)
    except OSError as error:
        tell(f"error: {error}")
        sys.exit(FAILED)


def _log_option_last(arguments: list[str]) -> list[str]:
    """`--db` belongs to each command, but may also stand before its name."""
    first = arguments[0] if arguments else ""
    size = 2 if first == "--db" else first.startswith("--db=")
    return [*arguments[size : size + 1], *arguments[:size], *arguments[size + 1 :]]
