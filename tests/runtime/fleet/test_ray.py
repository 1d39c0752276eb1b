"""Jobs on a real Ray cluster of two nodes on loopback, over a real Postgres."""

import os
import signal
import threading
from pathlib import Path

import pytest

from unitledger import Ledger, Ray
from unitledger.runtime.fleet.private_cluster import private_cluster

from helpers.jobs import CONTRACTS, assert_sound, bodies, decisions, job, questions, read_marks, values, wait_for

pytestmark = pytest.mark.cluster

ON = Ray(workers=2, patience_s=4)


@pytest.fixture(scope="module")
def cluster():
    import ray
    from ray.cluster_utils import Cluster

    with private_cluster(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # for the helpers
        node = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
        nodes = Cluster(initialize_head=True, head_node_args=node)
        nodes.add_node(**node)
        ray.init(nodes.address, log_to_driver=False)
        yield
        ray.shutdown()
        nodes.shutdown()


@pytest.fixture
def shared(postgres, cluster):
    with Ledger(postgres.new_database()) as ledger:
        yield ledger


def gated(folder):
    """A fake model that answers with its process's id, once the file `go` exists."""

    async def model(request):
        import anyio

        (folder / f"asked-{os.getpid()}").touch()
        while not (folder / "go").exists():  # noqa: ASYNC110
            await anyio.sleep(0.01)
        return {"answer": f"pid {os.getpid()}"}

    return {"function": model, "concurrency": 64}


def start(ledger, folder, count=40):
    """Run a gated job until both workers have calls in flight. Returns it, its thread and the workers' ids."""
    created = ledger.create(questions(folder, gated(folder), count, run={"items_in_flight": 8, "rounds": 1}))
    runner = threading.Thread(target=created.resume, kwargs={"on": ON}, daemon=True)
    runner.start()
    wait_for(lambda: created.status().calls_in_flight == 8)
    return created, runner, wait_for(lambda: [int(path.name[6:]) for path in folder.glob("asked-*")])


def test_the_table_equals_the_one_process_table_and_limits_hold_across_workers(shared, tmp_path):
    async def model(request):
        import anyio

        await anyio.sleep(0.005)
        return read_marks(request)

    items = {f"{name}-{copy}": documents for name, documents in CONTRACTS.items() for copy in range(15)}
    tables = job(tmp_path, {"function": model, "concurrency": 3}, items=items, run={"items_in_flight": 10})
    alone = shared.run(tables)

    spread = shared.run(tables | {"limits": {"calls": 100}}, on=ON)
    assert (spread.status().state, spread.status().calls) == ("halted", 100)
    spread.resume(changes={"limits.calls": 1000}, on=ON)

    assert (spread.table(), decisions(spread)) == (alone.table(), decisions(alone))
    assert spread.status().calls == alone.status().calls
    assert len({claim.pid for claim in bodies(spread, "item.claimed")}) > 2
    level = 0
    for entry in spread.events(kinds=["call.dispatched", "call.returned"]):
        level += 1 if entry.kind == "call.dispatched" else -1
        assert level <= 3
    assert_sound(spread)


def test_a_killed_workers_items_are_finished_by_its_replacement(shared, tmp_path):
    created, runner, (victim, *_) = start(shared, tmp_path)

    os.kill(victim, signal.SIGKILL)
    (tmp_path / "go").touch()
    runner.join()

    status = created.status()
    assert (status.state, len(values(created))) == ("finished", 40)
    assert status.calls - 40 == len(bodies(created, "call.lost")) > 0
    assert_sound(created)


def test_a_frozen_worker_loses_its_items_and_its_late_writes_are_refused(shared, tmp_path):
    created, runner, (sleeper, *_) = start(shared, tmp_path)

    os.kill(sleeper, signal.SIGSTOP)
    try:
        wait_for(lambda: bodies(created, "call.lost"))
        (tmp_path / "go").touch()  # so the sleeper has replies to write the moment that it wakes
    finally:
        os.kill(sleeper, signal.SIGCONT)
    runner.join()

    assert (created.status().state, len(bodies(created, "call.returned"))) == ("finished", 40)
    assert [f"pid {sleeper}"] not in values(created).values()
    assert_sound(created)


def test_a_halt_ends_every_workers_calls(shared, tmp_path):
    created, runner, _ = start(shared, tmp_path)

    created.halt()
    runner.join()

    assert (created.status().state, created.status().calls, len(bodies(created, "call.cancelled"))) == ("halted", 8, 8)
    assert_sound(created)
