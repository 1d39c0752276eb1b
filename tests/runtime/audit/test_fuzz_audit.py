"""Anyone can write a bundle whose chain is valid, a seal or a time. Each is read, or is refused with a message."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unitledger import (
    InputError,
    Ledger,
    LogError,
    UnitledgerError,
    export_job,
    make_key_pair,
    open_bundle,
    seal_job,
    verify_seals,
    write_report,
)
from unitledger.events.chain import GENESIS, commit_to, link
from unitledger.events.store.bundle_format import EventLine
from unitledger.runtime.views.moments import position_at

from helpers.fuzzing import damaged, fuzz, mutated
from helpers.jobs import CONTRACTS, SLOTS, job, read_marks
from helpers.tool_jobs import calls


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(scope="module")
def source(folder):
    """A small job with many kinds of event."""

    async def model(request):
        if request.worker == 2 and request.round == 1:
            raise ValueError("down")
        return calls(("look", {})) if request.worker == 1 and len(request.messages) == 1 else read_marks(request)

    tables = {
        "items": {"north": CONTRACTS["north"]},
        "slots": {"party": SLOTS["party"], "law": SLOTS["law"]},
        "roles": {"reader": {"count": 3, "tools": ["look"]}},
        "tools": {"look": {"function": lambda: "law=Texas;", "safe": True}},
        "constraints": [{"rule": "python", "slots": ["law"], "function": lambda values: True}],
        "run": {"rounds": 1},
    }
    with Ledger(folder / "log.db") as ledger:
        done = ledger.run(job(folder, model, **tables))
        done.override("north", "law", "reject", reason="old", reopen=True)
        done.resume()
        yield done


@pytest.fixture(scope="module")
def bundle(source, folder):
    export_job(source, folder / "job.bundle")
    return (folder / "job.bundle").read_bytes()


def parts_of(bundle):
    manifest, *lines = map(json.loads, bundle.splitlines())
    return manifest, lines[: manifest["salts"]], lines[manifest["salts"] :]


def rechained(manifest, salts, events):
    head, salt_of = GENESIS, {line["item"]: bytes.fromhex(line["salt"]) for line in salts}
    for position, event in enumerate(events, 1):
        record = EventLine(**event | {"position": position}).record()
        head = link(head, manifest["uid"], record[:9], commit_to(salt_of[record.item], record.body))
        event.update(position=position, hash=head.hex())
    lines = [manifest | {"events": len(events), "head": head.hex()}, *salts, *events]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


@st.composite
def forged(draw, bundle):
    manifest, salts, events = parts_of(bundle)
    rng = draw(st.randoms(use_true_random=True))
    index, other = rng.randrange(len(events)), rng.randrange(len(events))
    match rng.choice(["drop", "repeat", "move", "cut", "reassign", "settings", *["edit"] * 10]):
        case "drop":
            del events[index]
        case "repeat":
            events.insert(other, dict(events[index]))
        case "move":
            events.insert(other, events.pop(index))
        case "cut":
            del events[index + 1 :]
        case "reassign":
            events[index]["item"] = 1 - events[index]["item"]
        case how:
            event = events[0 if how == "settings" else index]
            event["body"] = json.dumps(draw(mutated(json.loads(event["body"]))))
    return rechained(manifest, salts, events)


def read_every_way(folder, data):
    """How many of the ways gave an answer."""
    (folder / "fuzz.bundle").write_bytes(data)
    try:
        opened = open_bundle(folder / "fuzz.bundle")
    except UnitledgerError:
        return 0
    ways = [opened.status, opened.table, opened.requests, opened.verify, opened.replay, lambda: list(opened.events())]
    ways += [lambda: opened.why("north", "law"), lambda: opened.why("north", "party")]
    ways += [lambda: write_report(opened, folder / "report.html")]
    answers = 0
    with opened.ledger:
        for way in ways:
            with suppress(UnitledgerError):
                way()
                answers += 1
    return answers


def test_a_bundle_that_is_chained_again_reads_in_every_way(folder, bundle):
    assert read_every_way(folder, rechained(*parts_of(bundle))) == 9


def test_why_refuses_a_value_that_nobody_proposed(folder, bundle):
    manifest, salts, events = parts_of(bundle)
    others = [event for event in events if event["kind"] != "value.proposed"]
    (folder / "bare.bundle").write_bytes(rechained(manifest, salts, others))

    with (opened := open_bundle(folder / "bare.bundle")).ledger, pytest.raises(LogError, match="do not fit together"):
        opened.why("north", "law")


@pytest.mark.parametrize("key", ["score", "new"])
def test_a_number_too_large_to_show_is_refused(folder, bundle, key):
    manifest, salts, events = parts_of(bundle)
    for event in events[1:]:
        event["body"] = event["body"].replace(f'"{key}":', f'"{key}":{"9" * 400}')

    assert read_every_way(folder, rechained(manifest, salts, events)) == 0


@fuzz(60)
@given(st.data())
def test_any_events_under_a_valid_chain(folder, bundle, data):
    read_every_way(folder, data.draw(forged(bundle)))


@fuzz(30)
@given(st.data())
def test_any_bytes_as_a_bundle(folder, bundle, data):
    manifest, rest = bundle.split(b"\n", 1)
    with_odd_manifest = mutated(json.loads(manifest)).map(lambda odd: json.dumps(odd).encode() + b"\n" + rest)
    read_every_way(folder, data.draw(damaged(bundle) | with_odd_manifest))


@pytest.fixture(scope="module")
def seal(source, folder):
    make_key_pair(folder / "key")
    seal_job(source, folder / "key", folder / "job.seal")
    return (folder / "job.seal").read_bytes()


@fuzz(60)
@given(st.data())
def test_no_seal_passes_but_the_true_one(source, folder, seal, data):
    written = data.draw(damaged(seal) | mutated(json.loads(seal)).map(json.dumps).map(str.encode))
    (folder / "fuzz.seal").write_bytes(written)
    with suppress(InputError):
        if verify_seals(source, [folder / "fuzz.seal"], folder / "key.pub").ok:
            assert json.loads(written) == json.loads(seal)


TIMES = ["2031-03-01T14:30:00.5+01:00", "0001-01-01T00:00+23:59", "9999-12-31 23:59-23:59", "2031-W01-1", "12", "٣²"]


@fuzz(150)
@given(st.one_of(damaged(time.encode()) for time in TIMES))
def test_any_text_as_a_moment(source, text):
    with suppress(InputError):
        assert 1 <= position_at(source.log, text.decode(errors="surrogateescape")) <= source.status().position
