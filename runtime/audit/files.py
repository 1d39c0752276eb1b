"""Writing a file that an audit depends on: whole and durable, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unitledger.errors import InputError


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Give a draft that only its owner can read, and put it at `path` if all goes well."""
    if path.exists():  # it could be a key, a log, or the only seal of a history since rewritten
        raise InputError(f"{path} already exists, and is never overwritten: remove it, or choose another name")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}")
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".unitledger-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield draft
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
