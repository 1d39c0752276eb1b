"""Writing a file whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from unitledger.errors import InputError
from unitledger.runtime.api import Job


@contextmanager
def replacing(path: Path, job: Job) -> Iterator[Path]:
    """A draft, which takes the place of `path` only if all goes well."""
    target = path.expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a file")
    if str(target).removesuffix("-wal").removesuffix("-shm") == str(Path(job.ledger.location).resolve()):
        raise InputError(f"{path} is the log itself: name another file")
    with TemporaryDirectory(dir=target.parent, prefix=".unitledger-") as folder:
        yield (draft := Path(folder, target.name))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
