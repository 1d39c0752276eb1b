import pytest

from helpers.jobs import job


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("unitledger.tui.job_screen.POLL_S", 0.05)
    monkeypatch.setattr("unitledger.tui.replay._TICK_S", 0.02)


@pytest.fixture
def contracts(ledger, tmp_path):
    return ledger.run(job(tmp_path), name="contracts")
