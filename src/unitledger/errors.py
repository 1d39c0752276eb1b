"""The errors that a user can act on. Anything else is a bug, and crashes."""


class UnitledgerError(Exception):
    """An operating error, with a message that names its cause."""


class InputError(UnitledgerError):
    """A job file, an input file or an argument is wrong."""


class LogError(UnitledgerError):
    """The log cannot be read or written."""


class JobBusyError(UnitledgerError):
    """Another runner owns the job."""
