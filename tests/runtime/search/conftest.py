import pytest

from unitledger import optimize

from helpers import simulated


@pytest.fixture
def calls():
    simulated.calls.clear()
    return simulated.calls


@pytest.fixture
def search(ledger, tmp_path, calls):
    """Search a simulated job. `job` changes its tables, and the rest are the search's options."""

    def run(job=None, **options):
        return optimize(ledger, simulated.tables(tmp_path, **job or {}), **simulated.options(tmp_path, **options))

    return run
