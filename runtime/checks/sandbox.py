"""Running a command in a scratch folder, with limits and without the user's keys. It guards against accidents only."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import anyio

_WARDEN = Path(__file__).with_name("warden.py")
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
_GRACE_S = 5.0  # for the warden itself


class Ended(NamedTuple):
    status: int | Literal["timeout"]  # negative for a signal
    output: str  # the end of standard output and standard error together


async def run_sandboxed(
    command: Sequence[str],
    files: Mapping[str, bytes],
    *,
    stdin: str,
    job_folder: Path,
    timeout_s: float,
    memory_mb: int,
) -> Ended:
    """Write `files` to a new folder, and run the command there with the one named `stdin` as its input."""
    scratch = TemporaryDirectory(prefix="unitledger-", ignore_cleanup_errors=True)
    try:
        folder = await anyio.to_thread.run_sync(_fill, Path(scratch.name), files)
        warden = [sys.executable, "-I", "-S", *map(str, (_WARDEN, folder, timeout_s, memory_mb)), stdin, *command]
        status, output = await _hear_from(warden, folder, _environment(folder, job_folder), timeout_s + _GRACE_S)
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(scratch.cleanup)
    # The output goes into prompts, which should not differ by where the command happened to run.
    for place in (folder, job_folder):
        output = output.replace(f"{place}/", "") if place.name else output
    return Ended(status, output)


def _fill(folder: Path, files: Mapping[str, bytes]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder.resolve()


def _environment(folder: Path, job_folder: Path) -> dict[str, str]:
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "UNITLEDGER_JOB_FOLDER": str(job_folder),
        "PYTHONDONTWRITEBYTECODE": "1",
        "NO_COLOR": "1",
    }


async def _hear_from(warden: Sequence[str], folder: Path, environment: Mapping[str, str], timeout_s: float) -> Ended:
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(
            warden, cwd=folder, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
        )
    assert process.stdin is not None
    assert process.stdout is not None
    report = b"timeout"
    try:
        with anyio.move_on_after(timeout_s):
            report = b"".join([chunk async for chunk in process.stdout])
    finally:
        with anyio.move_on_after(_GRACE_S, shield=True):
            await process.aclose()  # it closes the warden's input, and waits
    ending, _, output = report.decode(errors="replace").partition("\n")
    return Ended("timeout" if ending == "timeout" else int(ending or process.returncode or 127), output)
