"""The errors that a user can act on. Anything else is a bug, and crashes."""

from collections.abc import Iterable


class UnitledgerError(Exception):
    """An operating error, with a message that names its cause."""


class InputError(UnitledgerError):
    """A job file, an input file or an argument is wrong."""


class LogError(UnitledgerError):
    """The log cannot be read or written."""


class LogUnavailableError(LogError):
    """The log may come back: it is locked, its disk is full, or its server is away."""


class JobBusyError(UnitledgerError):
    """Another runner owns the job."""


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(f'{feature} needs an extra. In unitledger\'s folder: pip install ".[{extra}]"')


def did_you_mean(wrong: str, options: Iterable[str]) -> str:
    """End a message with the likely fix."""
    from difflib import get_close_matches

    options = list(options)
    if close := get_close_matches(wrong.lower(), options, 1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(options[:30])}." if options else "There is none to choose from."
