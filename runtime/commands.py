"""Finding the programs and files that a job file's commands name."""

import os
import re
import shutil
from collections.abc import Container, Sequence
from pathlib import Path

from unitledger.errors import InputError

_SCRIPT = re.compile(r"[\w./][\w./-]*\.(py|sh|js|mjs|ts|rb|pl|R)")


def resolve_command(command: Sequence[str], folder: Path, elsewhere: Container[str] = ()) -> list[str]:
    """The command with its paths starting at `folder`, but for those that are found `elsewhere`."""
    program, *arguments = command
    if any("\0" in part for part in command):
        raise InputError("it holds a NUL character")
    found = shutil.which(folder / program if "/" in program else program)
    if found is None:
        if (folder / program).is_file():
            raise InputError(f'cannot run {program!r}. Make it executable and write "./{Path(program).name}"')
        hint = "No shell reads the command: give each word by itself" if " " in program else "Check its name and PATH"
        raise InputError(f"there is no program {program!r}. {hint}")
    # An interpreter whose script is missing exits like one whose script says no.
    script = next(filter(_SCRIPT.fullmatch, arguments), None)
    if script and script not in elsewhere and not (folder / script).exists():
        raise InputError(f"there is no file {script!r} in {folder}")
    resolved = (part if part in elsewhere else _from_folder(part, folder) for part in arguments)
    return [str(Path(found).absolute()), *resolved]


def _from_folder(argument: str, folder: Path) -> str:
    # A bare word stays a word, so that `make test` survives a folder named test.
    is_path = argument != "." and ("/" in argument or "." in argument) and os.path.lexists(folder / argument)
    return str(folder / argument) if is_path else argument
