"""The contract that every database meets."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

from unitledger import InputError, JobBusyError, Ledger, LogError, migrations
from unitledger.events.facts import ItemOpened, TextStored
from unitledger.events.job_events import ItemErased, JobHalted
from unitledger.events.store import tables
from unitledger.events.store.store import Store
from unitledger.migrations.snapshot import SNAPSHOT, migrated_schema

from helpers.jobs import assert_sound, job, values


@pytest.fixture
def store(any_ledger):
    return any_ledger.store


@pytest.fixture
def log(store):
    with store.create("job") as transaction:
        transaction.append(JobHalted("someone", "first"))
        transaction.append(ItemOpened(id="a"), 1)
        transaction.append(TextStored(text="secret"), 1)
    return transaction.log


def test_a_whole_job_runs_verifies_and_replays(any_ledger, tmp_path):
    done = any_ledger.run(job(tmp_path))

    assert values(done)["north", "law"] == ["Oregon"]
    assert_sound(done)


def test_the_migrations_make_the_sqlmodel_tables(store):
    assert tables.EventRow.__table__ in SQLModel.metadata.tables.values()
    with store.database.sqlalchemy() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_new_sqlite_log_is_made_from_what_the_migrations_leave():
    assert SNAPSHOT.read_text() == migrated_schema()


def test_every_revision_is_listed():
    scripts = ScriptDirectory(migrations.__path__[0]).walk_revisions()

    assert tuple(script.revision for script in scripts)[::-1] == migrations.REVISIONS


def test_positions_have_no_gaps_under_concurrent_writers(store, log):
    def write(writer):
        with closing(Store(store.location)) as own:
            for number in range(20):
                own.job("job").append(JobHalted(str(writer), str(number)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))

    assert [record.position for record in log.records()] == list(range(1, 84))
    assert Ledger(store.location).job("job").verify().ok


def test_a_failed_transaction_leaves_nothing(store, log):
    def fail():
        with log.transaction() as transaction:
            transaction.append(ItemOpened(id="b"), 2)
            transaction.flush()
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail()
    log.append(ItemOpened(id="c"), 2)

    assert [entry.id for entry in log.items.entries()] == ["a", "c"]
    assert Ledger(store.location).job("job").verify().events == 4


@pytest.mark.parametrize("text", ["nul \0 inside", "half \ud83d a pair", "é ✓ 𝄞", "'; DROP TABLE events; -- %s ?"])
def test_any_text_comes_back_as_it_went_in(store, log, text):
    log.append(ItemOpened(id=text), 2)

    assert next(log.records(item=2)).event().id == text
    assert (log.items.number(text), log.items.id(2)) == (2, text)
    assert Ledger(store.location).job("job").verify().ok


def test_records_are_found_by_position_item_and_kind(log):
    with log.transaction() as transaction:
        for number in range(2500):
            transaction.append(TextStored(text=str(number)), 1 + number % 2)

    assert [r.position for r in log.records(after=10, until=2400)] == list(range(11, 2401))
    assert [r.position for r in log.records(item=2, newest_first=True)] == list(range(2503, 4, -2))
    assert [r.kind for r in log.records(kinds=["item.opened", "job.halted"])] == ["job.halted", "item.opened"]


def test_plain_sql_reads_a_body(store, log):
    field = "body::json ->> 'text'" if "://" in store.location else "json_extract(body, '$.text')"

    assert store.database.execute(f"SELECT {field} FROM events WHERE kind = 'text.stored'") == [("secret",)]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET body = '{}'",
        "UPDATE events SET cost_nano_usd = 5",
        "UPDATE events SET body = NULL, commitment = hash WHERE item = 1",
        "DELETE FROM events WHERE position = 3",
        "DELETE FROM salts",
        "UPDATE salts SET item = item + 5",
        "UPDATE jobs SET uid = 'other'",
    ],
)
def test_triggers_refuse_changes_to_history(store, log, statement):
    with pytest.raises(LogError, match="history cannot be changed"):
        store.database.execute(statement)


def test_triggers_let_a_logged_erasure_empty_an_items_bodies_and_nothing_else(store, log):
    log.append(ItemErased((1,), "someone", "asked to"))
    erase = "UPDATE events SET body = NULL, commitment = hash WHERE item = ?"

    store.database.execute(erase, [1])

    assert [record.body is None for record in log.records()] == [False, True, True, False]
    with pytest.raises(LogError):
        store.database.execute(erase, [0])


def test_deleting_a_job_takes_all_of_it(store, log):
    store.database.execute("DELETE FROM jobs")

    for table in ("events", "salts", "tally_cache", "item_cache"):
        assert store.database.execute(f"SELECT count(*) FROM {table}") == [(0,)]


def test_a_job_has_one_owner_at_a_time(store, log):
    with closing(Store(store.location)) as other:
        with store.database.own(log.uid):
            assert other.database.is_owned(log.uid)
            with pytest.raises(JobBusyError), other.database.own(log.uid):
                pass
        assert not other.database.is_owned(log.uid)


def test_names_are_unique(store, log):
    with pytest.raises(InputError, match="already a job"), store.create("job"):
        pass
    with store.create("job", numbered=True) as transaction:
        assert transaction.log.name == "job-2"


def test_caches_can_be_dropped_and_rebuilt(any_ledger, tmp_path):
    done = any_ledger.run(job(tmp_path))
    before = done.table(), done.log.tally(), list(done.log.items.entries())
    for table in ("tally_cache", "item_cache"):
        any_ledger.store.database.execute(f"DROP TABLE {table}")

    any_ledger.reindex()

    assert (done.table(), done.log.tally(), list(done.log.items.entries())) == before


def test_a_log_from_a_newer_version_is_refused(store):
    store.database.execute("UPDATE alembic_version SET version_num = 'unitledger_9999'")

    with pytest.raises(InputError, match="newer unitledger"):
        Store(store.location)


@pytest.mark.parametrize(
    "content",
    [b"x", b"id,name\n1,Ash\n" * 50, "CREATE TABLE notes (text)", "CREATE TABLE alembic_version (version_num)"],
)
def test_a_file_that_is_not_a_log_is_refused_untouched(tmp_path, content):
    path = tmp_path / "other.db"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(content)
    before = path.read_bytes()

    with pytest.raises(InputError, match="not a unitledger log"):
        Store(str(path))

    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_sqlite_commits_are_durable(ledger):
    assert ledger.store.database.execute("PRAGMA synchronous") == [(2,)]
    assert ledger.store.database.execute("PRAGMA journal_mode") == [("wal",)]


def test_a_halt_whose_reason_is_not_utf8_leaves_the_job_readable(log):
    log.append(JobHalted("someone", "caf\udce9"))

    assert log.tally().halt.reason == "caf\udce9"
