import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from unitledger import InputError, JobBusyError, Ledger, LogError
from unitledger.events.facts import CallDispatched
from unitledger.events.job_events import ItemErased, JobResumed, JobStarted, Parent
from unitledger.runtime.audit import erasure
from unitledger.runtime.audit.bundles import export_job, import_bundle
from unitledger.runtime.audit.erasure import erase_document, erase_item
from unitledger.runtime.audit.fork import fork
from unitledger.runtime.audit.lineage import erased_ids
from unitledger.runtime.audit.retention import delete_job
from unitledger.runtime.audit.seals import make_key_pair, seal_job, verify_seals

from helpers.audits import SECRETS, found_in, people, stored_bytes, with_corpus
from helpers.jobs import assert_sound, copy_job, reader, values

ID = "patient-quill"
PRICED = {"function": reader, "price": {"input": 1, "output": 2}}


def child_of(parent, name):
    """A job linked by `parent` alone."""
    origin = Parent(parent.name, parent.log.uid, 1, "")

    def adopt(_, event):
        return replace(event, parent=origin) if isinstance(event, JobStarted) else event

    return copy_job(parent, parent.ledger, name, edit=adopt)


def crashed_in_a_call(ledger, tmp_path):
    """A job whose runner died with the first item's first call in flight, and with input left to read."""
    with Ledger(tmp_path / "first.db") as other:
        tables = people(tmp_path, model=PRICED, run={"items_in_flight": 1})
        done = other.run(tables)
        position = next(done.events(kinds=[CallDispatched.kind])).position
        return copy_job(done, ledger, "job", until=position), tables


def test_an_erased_item_leaves_no_byte_while_chain_seal_and_spend_stand(any_ledger, tmp_path):
    done = any_ledger.run(people(tmp_path, model=PRICED))
    done.override(ID, "law", "set", "Xanadu North", reason="Quillon rang")
    public = make_key_pair(tmp_path / "key")
    seal_job(done, tmp_path / "key", tmp_path / "seal")
    secrets, before = [*SECRETS, done.log.salt(done.log.items.number(ID))], done.status()
    assert found_in(stored_bytes(any_ledger), secrets) == secrets

    with Ledger(any_ledger.location) as watcher:
        watcher.job("job").table()
        erase_item(done, ID, reason="request 17", by="privacy office")

        assert not found_in(stored_bytes(any_ledger), secrets)
        assert list(watcher.job("job").table()) == ["patient-other"]
    any_ledger.reindex()
    assert verify_seals(done, [tmp_path / "seal"], public).ok
    assert (done.replay().ok, done.replay().unchecked_items) == (True, 1)
    assert (done.status().cost_usd, done.status().calls) == (before.cost_usd, before.calls) > (0, 0)
    assert [(e.body.by, e.body.reason) for e in done.events(kinds=["item.erased"])] == [
        ("privacy office", "request 17")
    ]


def test_an_event_that_quotes_the_item_goes_with_it(any_ledger, tmp_path):
    done = any_ledger.run(people(tmp_path))
    with done.log.transaction() as transaction:
        transaction.append(JobResumed("Zanzibar and tea"), quotes=[1, 2])
        transaction.append(JobResumed("tea alone"), quotes=[2])

    erase_item(done, ID)

    assert found_in(stored_bytes(any_ledger), [*SECRETS, "tea alone"]) == ["tea alone"]
    assert_sound(done)


def test_erasure_follows_every_link_even_through_deleted_jobs(any_ledger, tmp_path):
    root = any_ledger.run(people(tmp_path), name="root")
    second = child_of(root, "second")
    third = child_of(second, "third")
    reuser = any_ledger.run(people(tmp_path, reuse={"jobs": ["third"]}), name="reuser")
    stranger = any_ledger.run(people(tmp_path), name="stranger")
    delete_job(third)
    delete_job(second)

    losses = erase_item(reuser, ID)

    assert [loss.job for loss in losses] == ["root", "reuser"]
    assert ID in stranger.table()
    delete_job(stranger)
    assert not found_in(stored_bytes(any_ledger), SECRETS)
    assert_sound(root)
    assert_sound(reuser)


def test_a_job_with_an_erased_unfinished_item_finishes_without_reading_it_again(any_ledger, tmp_path):
    crashed, tables = crashed_in_a_call(any_ledger, tmp_path)

    erase_item(crashed, ID)
    status = crashed.resume(tables)

    assert (status.state, status.calls_in_flight, status.reserved_usd) == ("finished", 0, 0)
    assert list(crashed.table()) == ["patient-other"]
    assert not found_in(stored_bytes(any_ledger), SECRETS)
    assert_sound(crashed)


def test_an_unfinished_job_passes_the_item_by_in_another_log_too(ledger, tmp_path):
    crashed, tables = crashed_in_a_call(ledger, tmp_path)
    erase_item(crashed, ID)
    export_job(crashed, tmp_path / "bundle")
    delete_job(crashed)

    imported = import_bundle(ledger, tmp_path / "bundle")
    imported.resume(tables)

    assert list(imported.table()) == ["patient-other"]


def test_relatives_that_have_yet_to_read_the_item_know_to_pass_it_by(ledger, tmp_path):
    done = ledger.run(people(tmp_path))
    waiting = ledger.create(people(tmp_path, reuse={"jobs": ["job"]}), name="waiting")

    erase_item(done, ID)
    waiting.resume()

    assert list(waiting.table()) == ["patient-other"]
    later = erased_ids(ledger.create(people(tmp_path, reuse={"jobs": ["job"]}), name="later").log)
    assert (ID in later, "patient-other" in later) == (True, False)


@pytest.mark.parametrize("step", ["_erase_from", "scrub"])
def test_an_erasure_that_crashed_is_finished_by_running_it_again(ledger, tmp_path, monkeypatch, step):
    done = ledger.run(people(tmp_path))
    child, real = child_of(done, "child"), getattr(erasure, step)

    def crash(subject, *arguments):
        if subject is done.log or step == "scrub":
            raise KeyboardInterrupt
        real(subject, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(erasure, step, crash)
        with pytest.raises(KeyboardInterrupt):
            erase_item(done, ID)
    erase_item(done, ID)

    assert not found_in(stored_bytes(ledger), SECRETS)
    assert [each.log.tally().count("item.erased") for each in (done, child)] == [1, 1]


def test_a_reader_that_pins_the_old_pages_is_reported(tmp_path, monkeypatch, cli):
    monkeypatch.setattr("unitledger.events.store.sqlite.PATIENCE_S", 0.05)
    with Ledger(tmp_path / "unitledger.db") as ledger:
        done = ledger.run(people(tmp_path))
        with closing(sqlite3.connect(ledger.location)) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM events").fetchall()
            with pytest.raises(LogError, match="still on disk"):
                erase_item(done, ID)

        assert cli("scrub").status == 0
        assert not found_in(stored_bytes(ledger), SECRETS)


def test_nothing_is_erased_or_deleted_under_a_runner(any_ledger, tmp_path):
    done = any_ledger.run(people(tmp_path))
    child = child_of(done, "child")

    with Ledger(any_ledger.location) as runner, runner.store.database.own(done.log.uid):
        with pytest.raises(JobBusyError, match="'job'"):
            erase_item(child, ID)
        with pytest.raises(JobBusyError):
            delete_job(done)

    assert ID in done.table()
    assert ID in child.table()


def test_the_command_shows_what_would_go_and_refuses_mistakes(cli, ledger, tmp_path):
    created = ledger.create(people(tmp_path))
    created.halt(f"about {ID}")
    head = created.resume().head

    preview = cli("erase", "job", ID)

    assert (preview.status, preview.out) == (2, f"would erase from job: item '{ID}'\n")
    assert "position 2 names it" in preview.err
    assert "must not hold" in cli("erase", "job", ID, "--yes", "--reason", f"{ID.upper()} asked").err
    assert f"Did you mean '{ID}'" in cli("erase", "job", "patient-quil", "--yes").err
    assert cli("erase", "job", "--yes").status == cli("delete", "job").status == 2
    assert created.status().head == head
    assert cli("erase", "job", ID, "--yes").status == 0
    assert "1 erased or withheld item" in cli("replay", "job").out


def test_an_erasure_that_is_logged_but_not_carried_out_does_not_verify(ledger, tmp_path):
    done = ledger.run(people(tmp_path))
    done.log.append(ItemErased((1,), "someone", ""))

    assert "still there" in done.verify().problem


def test_a_shared_document_goes_with_only_the_items_that_were_sent_it(any_ledger, tmp_path):
    done = any_ledger.run(with_corpus(tmp_path))
    tables = with_corpus(tmp_path, reuse={"jobs": ["job"]})
    (tmp_path / "policies/otters.txt").rename(tmp_path / "policies/renamed.txt")
    again = any_ledger.run(tables, name="again")

    planned = erase_document(done, "otters.txt", dry_run=True)

    assert [(loss.documents, loss.items) for loss in planned] == [
        (("renamed.txt",), ("first",)),
        (("otters.txt",), ("first",)),
    ]
    assert erase_document(done, "otters.txt") == planned
    assert erase_document(done, "otters.txt") == []
    assert not found_in(stored_bytes(any_ledger), ["otters.txt", "juggle", "Wyvernhall", "wyvernhall"])
    for each in (done, again):
        assert values(each) == {("second", "law"): ["Hiveton"]}
        assert_sound(each)


def test_a_job_goes_on_without_an_erased_document(ledger, tmp_path):
    created = ledger.create(with_corpus(tmp_path))

    erase_document(created, "otters.txt")

    assert created.resume().state == "finished"
    assert not found_in(stored_bytes(ledger), ["juggle", "Wyvernhall"])
    assert_sound(created)


def test_deleting_a_job_leaves_its_fork_whole(any_ledger, tmp_path):
    done = any_ledger.run(people(tmp_path))
    fork = any_ledger.create(people(tmp_path, reuse={"jobs": ["job"]}), name="fork")
    with pytest.raises(InputError, match="has yet to copy"):
        delete_job(done)
    assert fork.resume().calls == 0
    before = fork.why(ID, "law")

    assert delete_job(done) == ["fork"]

    assert ([job.name for job in any_ledger.jobs()], fork.why(ID, "law")) == (["fork"], before)
    assert_sound(fork)


@pytest.mark.parametrize("reread", [False, True])
def test_a_later_fork_brings_back_neither_an_erased_item_nor_a_document(ledger, tmp_path, reread):
    done = ledger.run(people(tmp_path))
    erase_item(done, ID)
    fork(done, reread=reread).resume()
    shared = ledger.run(with_corpus(tmp_path), name="shared")
    erase_document(shared, "otters.txt")
    fork(shared, reread=reread).resume()

    assert not found_in(stored_bytes(ledger), [*SECRETS, "juggle", "otters.txt"])
