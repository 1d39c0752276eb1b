"""Starting a runner in a process of its own, which outlives the terminal."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from unitledger.errors import UnitledgerError
from unitledger.events.store.job_log import JobLog


def detach(location: str, log: JobLog, options: Sequence[str] = ()) -> Path:
    """Return, with the file that takes its standard error, once the runner has the job."""
    epoch = log.tally().epoch
    with tempfile.NamedTemporaryFile(prefix="unitledger-", suffix=".log", delete=False) as notices:
        runner = subprocess.Popen(
            [sys.executable, "-P", "-m", "unitledger", "resume", *options, "--", log.name],
            env=os.environ | {"UNITLEDGER_DB": location},  # not an argument: a URL may hold a password
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=notices,
            start_new_session=True,
        )
    while runner.poll() is None and log.tally().epoch == epoch:
        time.sleep(0.02)
    if runner.returncode and log.tally().epoch == epoch:
        raise UnitledgerError(Path(notices.name).read_text(errors="replace").strip().removeprefix("error: "))
    return Path(notices.name)
