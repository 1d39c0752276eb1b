"""unitledger through its public API, with default durability."""

from collections.abc import Mapping

from benchmarks.speed import standard
from benchmarks.speed.jobs import standard_job
from benchmarks.speed.trial import Trial
from unitledger import Ledger, Request


async def model(request: Request) -> str:
    return standard.call(request.item, request.round, request.worker)


def run(trial: Trial) -> Mapping[str, list[str]]:
    with Ledger(trial.db) as ledger:
        job = ledger.create(standard_job(trial.folder, trial.size, {"function": model}), name="standard")
        with trial.timed():
            job.resume()
        return {row.item: row.cells[standard.SLOT].values for row in job.rows()}
