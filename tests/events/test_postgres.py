"""What only a server has: restarts, dropped connections, notifications and roles."""

import re
import threading
from contextlib import closing
from pathlib import Path

import anyio
import psycopg
import pytest

from unitledger import Ledger, LogError
from unitledger.errors import LogUnavailableError
from unitledger.events.job_events import JobHalted
from unitledger.events.store.postgres import Postgres

from helpers.jobs import assert_sound, job, questions, values, wait_for

DOCS = Path(__file__).parents[2] / "docs" / "deployment.md"


@pytest.fixture
def shared(postgres):
    with Ledger(postgres.new_database()) as ledger:
        yield ledger


def test_a_run_and_its_follower_outlive_a_restart_of_the_server(postgres, shared, tmp_path):
    asked, down = [], threading.Event()

    async def model(request):
        asked.append(request.item)
        while len(asked) > 10 and not down.is_set():  # noqa: ASYNC110
            await anyio.sleep(0.005)
        return {"answer": "A"}

    created, followed = shared.create(questions(tmp_path, {"function": model, "concurrency": 4}, 30)), []
    follower = Ledger(shared.location).job(created.name)
    threads = [threading.Thread(target=work) for work in (created.resume, lambda: followed.extend(follower.follow()))]
    for thread in threads:
        thread.start()
    wait_for(lambda: len(asked) == 14)

    postgres.stop()
    down.set()  # four replies arrive while there is no server
    postgres.start()
    for thread in threads:
        thread.join()

    assert sorted(asked) == sorted(f"q{n}" for n in range(30))
    assert (created.status().state, created.status().calls, len(values(created))) == ("finished", 30, 30)
    assert followed == list(created.events())
    assert_sound(created)


def test_a_commit_whose_acknowledgement_is_lost_is_logged_once(shared, tmp_path, monkeypatch):
    end, commits = Postgres.end, []

    def forgetful(self, *, commit):
        end(self, commit=commit)
        commits.append(commit)
        if commit and len(commits) % 3 == 1 and len(commits) > 2:
            raise LogUnavailableError("the connection dropped")

    monkeypatch.setattr(Postgres, "end", forgetful)
    monkeypatch.setattr("unitledger.runtime.scheduling.journal.RETRY_S", 0)
    done = shared.run(job(tmp_path))

    assert False in commits
    assert (done.status().state, values(done)["north", "law"]) == ("finished", ["Oregon"])
    assert_sound(done)


def test_a_follower_is_notified_of_each_commit_and_told_to_look_after_a_dropped_connection(
    shared, tmp_path, monkeypatch
):
    monkeypatch.setattr("unitledger.events.store.postgres._LOOK_ANYWAY_S", 1e9)
    log = shared.create(job(tmp_path)).log
    with closing(log.database.watch(log.id)) as watch:
        assert (watch.wait(0), watch.wait(0)) == (True, False)
        log.append(JobHalted("someone", ""))
        assert (watch.wait(30), watch.wait(0)) == (True, False)

        log.database.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query ~ '^LISTEN'")

        assert watch.wait(0.01)


@pytest.fixture
def roles(postgres, shared):
    """The roles exactly as the docs give them."""
    shared.reindex()
    (grants,) = re.findall(r"```sql\n(.*?CREATE ROLE.*?)```", DOCS.read_text(), re.DOTALL)
    database = shared.location.rpartition("/")[2]
    with psycopg.connect(shared.location, autocommit=True) as connection:
        connection.execute(re.sub(r"\b(runner|auditor)\b", rf"\1_{database}", grants))
    return {role: Ledger(postgres.url(database, f"{role}_{database}")) for role in ("runner", "auditor")}


def test_a_runners_role_runs_jobs_but_cannot_change_history(roles, tmp_path):
    done = roles["runner"].run(job(tmp_path))
    done.override("north", "law", "clear", reason="disputed")

    assert_sound(done)
    for statement in (
        "UPDATE events SET body = NULL",
        "DELETE FROM events",
        "DELETE FROM jobs",
        "DELETE FROM salts",
        "TRUNCATE events",
        "ALTER TABLE events DISABLE TRIGGER ALL",
        "SET session_replication_role = replica",
    ):
        with pytest.raises(LogError, match=r"permission denied|must be owner"):
            roles["runner"].store.database.execute(statement)


def test_an_auditors_role_reads_everything_and_writes_nothing(roles, tmp_path):
    done = roles["runner"].run(job(tmp_path, limits={"calls": 8}))

    seen = roles["auditor"].job(done.name)

    assert (seen.table(), seen.status().state, len(list(seen.follow()))) == (
        done.table(),
        "halted",
        done.status().position,
    )
    assert_sound(seen)
    with pytest.raises(LogError, match="permission denied"):
        seen.halt()


def test_a_password_stays_out_of_messages(postgres):
    with pytest.raises(LogError) as raised:
        Ledger(postgres.url("no_such_database", "admin:hunter2")).jobs()

    assert "hunter2" not in str(raised.value)


def test_a_page_of_a_young_log_is_read_in_the_order_of_its_index(shared, tmp_path, monkeypatch):
    log, plans = shared.create(questions(tmp_path, lambda _: {})).log, []
    execute = log.database.execute
    execute("ALTER TABLE events SET (autovacuum_enabled = false)")
    columns = "job, position + n, kind, version, item, quotes, time_us, 0, 0, 0, repeat('x', 200), commitment, hash"
    execute(f"INSERT INTO events SELECT {columns} FROM events, generate_series(1, 100000) AS n")

    def explain(sql, parameters):
        plans.extend(line for (line,) in execute(f"EXPLAIN {sql}", parameters))
        return []

    monkeypatch.setattr(log.database, "execute", explain)
    list(log.records())

    assert "Index Scan" in str(plans)
    assert "Sort" not in str(plans)
