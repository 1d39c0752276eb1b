import shutil
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from unitledger import Ledger

settings.register_profile("default", deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("default")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def nothing_from_outside(monkeypatch):
    monkeypatch.delenv("UNITLEDGER_DB", raising=False)
    monkeypatch.delenv("UV_RUN_RECURSION_DEPTH", raising=False)


@pytest.fixture(scope="session")
def empty_log(tmp_path_factory):
    """Migrated once, and then copied."""
    path = tmp_path_factory.mktemp("empty") / "unitledger.db"
    with Ledger(path) as ledger:
        ledger.reindex()
    return path


@pytest.fixture
def ledger(tmp_path, empty_log):
    """The log that a command run in `tmp_path` finds by default."""
    with Ledger(shutil.copy(empty_log, tmp_path)) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    from helpers.postgres import Postgres

    server = Postgres(durable=False)  # its process is killed in tests, but never its machine
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def any_ledger(request):
    if request.param == "sqlite":
        yield request.getfixturevalue("ledger")
    else:
        with Ledger(request.getfixturevalue("postgres").new_database()) as opened:
            yield opened


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("unitledger.runtime.scheduling.endpoint.FIRST_BACKOFF_S", 0.001)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, from `tmp_path`."""
    from unitledger.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return Outcome(exit.value.code or 0, *capsys.readouterr())

    return run
