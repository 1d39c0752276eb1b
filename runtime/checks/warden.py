"""The process that watches one sandboxed command: `warden.py SCRATCH TIMEOUT_S MEMORY_MB STDIN_FILE COMMAND…`.

It kills the command's process group when the command ends, when its time is up, or when the warden's own standard
input closes, as it does on a halt and on the runner's death. It prints how the command ended on one line, and then
the end of its output. It runs as a script, and imports little so as to start quickly.
"""

import os
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

_KEPT_BYTES = 16_384
_POLL_S = 0.005


def main(scratch: str, timeout_s: str, memory_mb: str, stdin_file: str, *command: str) -> None:
    try:
        process = subprocess.Popen(
            command,
            stdin=os.open(stdin_file, os.O_RDONLY),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=partial(_limit, int(memory_mb) << 20),
        )
    except OSError as error:
        ending, output = "127", str(error).encode()
    else:
        try:
            ending, output = _watch(process, time.monotonic() + float(timeout_s))
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if ending == "abandoned":  # the runner may be dead, and the folder holds an item's values
        import shutil

        shutil.rmtree(scratch, ignore_errors=True)
    else:
        sys.stdout.buffer.write(f"{ending}\n".encode() + output)


def _limit(most_bytes: int) -> None:
    # Not RLIMIT_AS: Go, Java and Node reserve far more address space than they use.
    for kind, most in (
        (resource.RLIMIT_DATA, most_bytes),
        (resource.RLIMIT_FSIZE, most_bytes),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # the limit is lower already, or this is macOS
            resource.setrlimit(kind, (most, most))


def _watch(process: "subprocess.Popen[bytes]", deadline: float) -> tuple[str, bytes]:
    assert process.stdout is not None
    runner, pipe, output = sys.stdin.fileno(), process.stdout.fileno(), b""
    watched = [runner, pipe]
    while time.monotonic() < deadline:
        status = process.poll()  # before the read, which then gets its last words
        ready = select.select(watched, [], [], _POLL_S)[0]
        if runner in ready:
            return "abandoned", output
        if pipe in ready:
            chunk = os.read(pipe, 1 << 20)
            output = (output + chunk)[-_KEPT_BYTES:]
            watched = watched if chunk else [runner]
        if status is not None:
            return str(status), output
    return "timeout", output


if __name__ == "__main__":
    main(*sys.argv[1:])
