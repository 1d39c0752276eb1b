import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger import Ledger, LogError
from unitledger.events.chain import GENESIS, commit_to, link
from unitledger.events.verify import verify_chain

from helpers.jobs import job, tamper


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    with Ledger(folder / "log.db") as ledger:
        ledger.run(job(folder))
    with Ledger(folder / "log.db") as ledger:
        yield ledger.job("job")


@pytest.fixture
def tampered(honest, tmp_path):
    def with_statements(*statements):
        path = shutil.copy(honest.ledger.location, tmp_path)
        tamper(path, *statements)
        return Ledger(path).job("job")

    return with_statements


def changed(value):
    return value + 1 if isinstance(value, int) else value + (b" " if isinstance(value, bytes) else "1")


@settings(max_examples=200)
@given(st.data())
def test_any_edited_swapped_or_dropped_event_fails_at_its_position(honest, data):
    records = list(honest.log.records())
    index = data.draw(st.integers(0, len(records) - 2))
    fields = [name for name in records[0]._fields if name != "commitment"]
    match data.draw(st.sampled_from([*fields, "swap", "drop", "empty"])):
        case "swap":
            one, two = records[index : index + 2]
            records[index : index + 2] = two._replace(position=one.position), one._replace(position=two.position)
        case "drop":
            del records[index]
        case "empty":
            records[index] = records[index]._replace(body=None)
        case name:
            records[index] = records[index]._replace(**{name: changed(getattr(records[index], name))})

    result = verify_chain(honest.log.uid, records, honest.log.salt)

    assert (result.ok, result.position) == (False, index + 1)


def test_an_edit_in_the_database_is_found(tampered):
    edited = tampered("UPDATE events SET body = replace(body, 'Oregon', 'Nevada') WHERE kind = 'value.admitted'")

    result = edited.verify()

    assert not result.ok
    assert next(edited.events(after=result.position - 1)).body.value == "Nevada"


def test_a_removed_tail_fails_against_a_noted_head_even_with_the_caches_rebuilt(honest, tampered):
    head = honest.verify().head
    shortened = tampered("DELETE FROM events WHERE position > 20")

    assert "end was removed" in shortened.verify().problem
    with pytest.raises(LogError, match="changed from outside"):
        shortened.halt()
    shortened.ledger.reindex()
    assert shortened.verify().ok
    assert (shortened.verify(head).ok, shortened.verify(head).position) == (False, 21)


def test_a_head_that_was_noted_earlier_still_verifies(honest):
    assert honest.verify(next(honest.events(after=9)).hash).ok


def test_a_body_that_is_gone_with_no_logged_erasure_fails(honest):
    records = [
        r._replace(body=None, commitment=commit_to(honest.log.salt(1), r.body)) if r.item == 1 else r
        for r in honest.log.records()
    ]

    assert "no erasure was logged" in verify_chain(honest.log.uid, records, honest.log.salt).problem
    assert verify_chain(honest.log.uid, records, honest.log.salt, withheld={1}).ok


def test_an_item_that_is_hidden_from_the_cache_is_found(tampered):
    assert "missing from the cache" in tampered("DELETE FROM item_cache WHERE item = 2").verify().problem


def test_job_level_events_hold_nothing_of_any_item(honest):
    own = b"".join(record.body for record in honest.log.records(item=0))

    assert not [word for word in (b"north", b"south", b"Alder", b"Oregon") if word in own]


@pytest.mark.parametrize(
    ("path", "value"), [("finished", "json('false')"), ("input_tokens", "0"), ("limits.calls", "9")]
)
def test_a_cache_that_tells_another_story_is_found(tampered, path, value):
    forged = tampered(f"UPDATE tally_cache SET tally = json_set(tally, '$.{path}', {value})")

    assert "differs from the events" in forged.verify().problem


def test_a_chain_that_was_written_with_no_salts_vouches_for_no_body(honest):
    head, unbound = GENESIS, []
    for record in honest.log.records():
        head = link(head, honest.log.uid, record[:9], b"")
        unbound.append(record._replace(hash=head))

    assert verify_chain(honest.log.uid, unbound, lambda _: None).position == 1
