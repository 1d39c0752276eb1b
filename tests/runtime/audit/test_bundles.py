import gzip
import hashlib
import json

import pytest

from unitledger import InputError, Ledger, LogError
from unitledger.events.store.bundle_reader import BadBundleError
from unitledger.events.store.salts import FINGERPRINT_KEY, require_whole
from unitledger.runtime.audit.bundles import export_job, import_bundle, open_bundle
from unitledger.runtime.audit.erasure import erase_item

from helpers.audits import SECRETS, found_in, people, with_corpus
from helpers.jobs import assert_sound, tamper, values

ENVELOPE = (
    '["{uid}",[{position},"{kind}",{version},{item},"{quotes}",'
    "{time_us},{input_tokens},{output_tokens},{cost_nano_usd}]]"
)


def chain_of(lines):
    """Each event with the hash that it should have. Written from docs/log-format.md, with none of our code."""
    manifest, rest = lines[0], lines[1:]
    salts = {line["item"]: bytes.fromhex(line["salt"]) for line in rest[: manifest["salts"]]}
    previous = bytes(32)
    for event in rest[manifest["salts"] :]:
        items = [event["item"], *(int(item) for item in event["quotes"].split(",") if item)]
        if "body" in event:
            commitment = hashlib.sha256(b"".join(salts[item] for item in items) + event["body"].encode()).digest()
        else:
            commitment = bytes.fromhex(event["commitment"])
        envelope = ENVELOPE.format(uid=manifest["uid"], **event)
        previous = hashlib.sha256(previous + commitment + envelope.encode()).digest()
        yield event, items, previous.hex()


def check_by_hand(lines):
    manifest, events = lines[0], list(chain_of(lines))
    erasures = [json.loads(event["body"]) for event, _, _ in events if event["kind"] == "item.erased"]
    gone = {*manifest["withheld"], *(item for erasure in erasures for item in erasure["items"])} - {0}
    assert [event["position"] for event, _, _ in events] == list(range(1, manifest["events"] + 1))
    for event, items, hash in events:
        assert event["hash"] == hash
        assert ("body" in event) == gone.isdisjoint(items)
    assert events[-1][2] == manifest["head"]


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path, lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def first(lines, kind):
    return next(line for line in lines if line.get("kind") == kind)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with Ledger(folder / "log.db") as ledger:
        yield ledger.run(people(folder))


@pytest.fixture(scope="module")
def whole(source, tmp_path_factory):
    export_job(source, path := tmp_path_factory.mktemp("whole") / "job.bundle")
    return path


@pytest.fixture(scope="module")
def partial(source, tmp_path_factory):
    export_job(source, path := tmp_path_factory.mktemp("partial") / "job.bundle", ["patient-other"])
    return path


def test_bundles_can_be_checked_with_hashlib_and_json_alone(whole, partial):
    check_by_hand(read(whole))
    check_by_hand(read(partial))
    edited = read(whole)
    first(edited, "value.admitted")["body"] += " "
    with pytest.raises(AssertionError):
        check_by_hand(edited)


def test_a_job_goes_into_another_log_and_out_again_byte_for_byte(any_ledger, source, whole, tmp_path):
    imported = import_bundle(any_ledger, whole)

    assert_sound(imported)
    assert (imported.verify().head, values(imported)) == (source.verify().head, values(source))
    export_job(imported, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == whole.read_bytes()
    with pytest.raises(InputError, match="already holds this very job"):
        import_bundle(any_ledger, whole, "twin")


def test_a_partial_bundle_holds_nothing_of_what_it_withholds(source, partial):
    salt = source.log.salt(source.log.items.number("patient-quill")).hex()

    assert found_in(partial.read_bytes(), [*SECRETS, salt, "patient-other"]) == ["patient-other"]


def test_an_imported_partial_bundle_verifies_and_says_what_is_withheld(any_ledger, source, partial):
    imported = import_bundle(any_ledger, partial, "theirs")
    any_ledger.reindex()

    assert_sound(imported)
    assert (imported.verify().withheld, imported.replay().unchecked_items) == ((1,), 1)
    assert imported.table() == {"patient-other": source.row("patient-other")}
    with pytest.raises(InputError, match="read but not run"):
        require_whole(imported.log)


def test_only_the_shared_documents_sent_for_a_disclosed_item_are_disclosed(ledger, tmp_path):
    export_job(ledger.run(with_corpus(tmp_path)), path := tmp_path / "bundle", ["second"])

    assert found_in(path.read_bytes(), ["otters", "Otters", "Wyvernhall", "Bees dance"]) == ["Bees dance"]
    assert_sound(open_bundle(path))


def test_no_guess_at_an_erased_id_can_be_tested_on_a_finished_jobs_bundle(ledger, tmp_path):
    done = ledger.run(people(tmp_path))
    erase_item(done, "patient-quill")

    export_job(done, path := tmp_path / "bundle")

    check_by_hand(read(path))
    assert not found_in(path.read_bytes(), [*SECRETS, done.log.salt(FINGERPRINT_KEY).hex()])


def test_a_reason_that_names_a_withheld_item_is_pointed_out(ledger, tmp_path):
    created = ledger.create(people(tmp_path))
    created.halt("patient-quill has complained")
    created.resume()

    assert export_job(created, tmp_path / "bundle", ["patient-other"]).remarks == (2,)


def test_a_job_that_does_not_verify_is_not_exported(ledger, tmp_path):
    done = ledger.run(people(tmp_path))
    tamper(ledger.location, "UPDATE events SET body = replace(body, 'Xanadu', 'Nevada')")
    (out := tmp_path / "out").mkdir()

    with pytest.raises(LogError, match="not exported"):
        export_job(done, out / "bundle", ["patient-other"])
    assert not list(out.iterdir())


def test_commands_read_a_bundle_with_no_log_and_refuse_to_change_it(cli, whole, tmp_path):
    before = whole.read_bytes()

    for command in (["verify"], ["replay"], ["table"], ["log"], ["status"], ["why", "patient-quill", "law"]):
        assert cli(command[0], whole, *command[1:]).status == 0
    assert "Xanadu" in cli("table", "job", "--db", whole).out
    assert "finished" in cli("jobs", "--db", whole).out
    for command in (
        ["halt", "job"],
        ["erase", "job", "patient-quill", "--yes"],
        ["delete", "job", "--yes"],
        ["reindex"],
    ):
        outcome = cli(*command, "--db", whole)
        assert (outcome.status, "cannot be changed" in outcome.err) == (2, True)

    assert (whole.read_bytes(), list(whole.parent.iterdir()), list(tmp_path.iterdir())) == (before, [whole], [])


def test_a_tampered_bundle_is_named_at_its_position_and_never_read(cli, whole, tmp_path):
    lines = read(whole)
    event = first(lines, "value.admitted")
    event["body"] = event["body"].replace('"value":"', '"value":"x')
    write(tmp_path / "bad", lines)

    verified = cli("verify", "bad")

    assert (verified.status, f"at position {event['position']}:" in verified.out) == (1, True)
    assert cli("table", "bad")[:2] == cli("import", "bad")[:2] == (1, "")
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


def test_a_bundle_saved_with_a_byte_order_mark_and_crlf_is_the_same(whole, source, tmp_path):
    (tmp_path / "saved").write_bytes(b"\xef\xbb\xbf" + whole.read_bytes().replace(b"\n", b"\r\n"))

    assert open_bundle(tmp_path / "saved").verify() == source.verify()


def test_a_withheld_body_never_passes_unlisted(partial, whole, tmp_path):
    unlisted = read(partial)
    unlisted[0]["withheld"] = []
    with pytest.raises(BadBundleError, match="no erasure was logged"):
        open_bundle(write(tmp_path / "unlisted", unlisted))

    # Nor can an item be shown with just one of its events hidden.
    picked, hidden = (
        read(whole),
        next(e for e in read(partial) if e.get("kind") == "value.admitted" and "body" not in e),
    )
    picked[0]["withheld"] = [hidden["item"]]
    picked[picked[0]["salts"] + hidden["position"]] = hidden
    with pytest.raises(BadBundleError, match="is withheld"):
        open_bundle(write(tmp_path / "picked", picked))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[: data.rindex(b"\n", 0, -1) + 1], "cut short"),
        (lambda data: data + data, "past its head"),
        (gzip.compress, "unpack it first"),
        (lambda data: data.replace(b'"version":1', b'"version":2', 1), "newer unitledger"),
        (lambda data: data.replace(b'"uid":"', b'"uid":"../', 1), "uid"),
        (lambda data: data.replace(b'"name":"job"', b'"name":"../../x"', 1), "cannot name a job"),
        (lambda data: data.replace(b'"name":"job"', b'"name":"\\u001b[2J"', 1), "cannot name a job"),
        (lambda data: data.replace(b'"salts":', b'"salts":99999999999', 1), "damaged"),
        (lambda data: data.replace(b"Ordinary", b"x" * 2**17, 1), "longer than"),
        (lambda data: data.replace(b"Ordinary", b"\xff", 1), "damaged"),
    ],
)
def test_a_damaged_bundle_is_refused_and_changes_nothing(whole, tmp_path, monkeypatch, damage, complaint):
    monkeypatch.setattr("unitledger.events.store.bundle_reader.LONGEST_LINE", 2**17)
    (tmp_path / "bad").write_bytes(damage(whole.read_bytes()))

    with pytest.raises((InputError, LogError), match=complaint):
        import_bundle(Ledger(tmp_path / "log.db"), tmp_path / "bad")

    assert not (tmp_path / "log.db").exists()


def forged(whole, path, kind, old, new, **envelope):
    """A bundle with a valid chain over an edited event."""
    lines = read(whole)
    event = first(lines, kind)
    assert old in event["body"]
    event.update(envelope, body=event["body"].replace(old, new, 1))
    for each, _, hash in chain_of(lines):
        each["hash"] = lines[0]["head"] = hash
    return write(path, lines)


@pytest.mark.parametrize(
    ("kind", "old", "new", "envelope", "complaint"),
    [
        ("job.started", '"corpus":[]', '"corpus":[1000000000000]', {}, "cannot be right"),
        ("job.started", '"count":3', '"count":1000000000000', {}, "cannot be right"),
        ("item.opened", '"id":"patient-quill"', '"id":7', {}, "damaged"),
        ("item.opened", "patient-quill", "patient-other", {}, "another item's"),
        ("item.opened", "{", '{"fields":{"x":' + "[" * 5000 + "]" * 5000 + "},", {}, "nested"),
        ("reply.read", '"task":', '"task":99', {}, "do not fit together"),
        ("call.returned", "", "", {"cost_nano_usd": 5}, "cannot be right"),
        ("job.finished", "", "", {"item": 1}, "do not fit together"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_valid_chain_over_nonsense_is_refused(whole, tmp_path, kind, old, new, envelope, complaint):
    with pytest.raises(BadBundleError, match=complaint):
        open_bundle(forged(whole, tmp_path / "forged", kind, old, new, **envelope))


def test_code_that_a_bundle_names_is_never_run(cli, whole, tmp_path):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')\ndef units(text): ...")
    forged(whole, tmp_path / "forged", "job.started", '"units":"auto"', f'"units":"{tmp_path}/trap.py:units"')

    statuses = [cli(*words).status for words in (["import", "forged"], ["replay", "job"], ["resume", "job"])]

    assert statuses == [0, 0, 2]
    assert not (tmp_path / "sprung").exists()
