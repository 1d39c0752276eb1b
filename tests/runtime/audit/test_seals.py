import json
import stat

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from msgspec.structs import replace

from unitledger import InputError, Ledger, LogError
from unitledger.events.facts import ItemOpened
from unitledger.runtime.audit.seals import (
    check_configured_key,
    make_key_pair,
    seal_if_configured,
    seal_job,
    verify_seals,
)

from helpers.jobs import job, tamper


@pytest.fixture
def keys(tmp_path):
    return tmp_path / "key", make_key_pair(tmp_path / "key")


@pytest.fixture
def sealed(ledger, tmp_path, keys):
    done = ledger.run(job(tmp_path))
    seal_job(done, keys[0], tmp_path / "job.seal")
    return done


def test_a_private_key_is_its_owners_alone_and_is_never_overwritten(keys):
    before = keys[0].read_bytes()

    with pytest.raises(InputError, match="already exists"):
        make_key_pair(keys[0])

    assert (stat.S_IMODE(keys[0].stat().st_mode), keys[0].read_bytes()) == (0o600, before)


def test_a_seal_holds_as_the_job_goes_on_and_says_how_far_it_reaches(any_ledger, tmp_path, keys):
    done = any_ledger.run(job(tmp_path))
    seal = seal_job(done, keys[0], tmp_path / "job.seal")
    done.override("north", "law", "set", "Utah", reason="amended")

    result = verify_seals(done, [tmp_path / "job.seal"], keys[1])

    assert (result.ok, result.sealed, result.events) == (True, seal.position, seal.position + 1)


def test_the_signed_message_is_the_documented_one(sealed, tmp_path, keys):
    seal = json.loads((tmp_path / "job.seal").read_text())
    message = f"unitledger-seal 1 {seal['uid']} {seal['position']} {seal['head']} {seal['time_us']}"

    load_pem_public_key(keys[1].read_bytes()).verify(bytes.fromhex(seal["signature"]), message.encode())

    assert seal["head"] == sealed.verify().head


@pytest.mark.parametrize(("same_uid", "problem"), [(True, "rewritten"), (False, "another job")])
def test_a_rebuilt_chain_verifies_by_itself_but_not_against_the_seal(sealed, tmp_path, keys, same_uid, problem):
    with Ledger(tmp_path / "forged.db") as other:
        with other.store.create("job", uid=sealed.log.uid * same_uid) as transaction:
            for record in sealed.log.records():
                event = record.event()
                forged = replace(event, id=event.id.upper()) if isinstance(event, ItemOpened) else event
                transaction.append(forged, record.item)

        assert other.job("job").verify().ok
        result = verify_seals(other.job("job"), [tmp_path / "job.seal"], keys[1])

    assert not result.ok
    assert problem in result.problem


def test_a_shortened_history_fails_where_it_ends(sealed, ledger, tmp_path, keys):
    tamper(ledger.location, "DELETE FROM events WHERE position > 20")
    with pytest.raises(LogError, match="is not sealed"):
        seal_job(sealed, keys[0], tmp_path / "again.seal")
    ledger.reindex()

    result = verify_seals(sealed, [tmp_path / "job.seal"], keys[1])

    assert (result.ok, result.position) == (False, 21)


def test_an_edited_seal_or_another_key_fails(sealed, tmp_path, keys):
    seal = json.loads((tmp_path / "job.seal").read_text())
    (tmp_path / "edited.seal").write_text(json.dumps(seal | {"time_us": 1}))

    assert "not signed" in verify_seals(sealed, [tmp_path / "edited.seal"], keys[1]).problem
    assert "not signed" in verify_seals(sealed, [tmp_path / "job.seal"], make_key_pair(tmp_path / "other")).problem


def test_the_commands_seal_and_check(cli, ledger, tmp_path):
    ledger.run(job(tmp_path))
    assert cli("keygen", "k").status == cli("seal", "job", "--key", "k", "--out", "s").status == 0

    assert "sealed up to position" in cli("verify", "job", "--seal", "s", "--key", "k.pub").out
    for wrong in (["--seal", "s"], ["--seal", "s", "--key", "k"], ["--seal", "k", "--key", "k.pub"]):
        assert cli("verify", "job", *wrong).status == 2
    assert "not an unencrypted Ed25519 private key" in cli("seal", "job", "--key", "k.pub", "--out", "t").err


def test_with_a_key_configured_a_halt_is_sealed(ledger, tmp_path, keys, monkeypatch):
    created = ledger.create(job(tmp_path), name="a/b c")
    assert seal_if_configured(created.log) is None
    monkeypatch.setenv("UNITLEDGER_SEAL_KEY", str(keys[0]))

    created.halt("enough")

    assert verify_seals(created, list((tmp_path / "seals").iterdir()), keys[1]).sealed == 2


def test_a_bad_configured_key_shows_at_once_but_never_blocks_a_halt(ledger, tmp_path, keys, monkeypatch, caplog):
    created = ledger.create(job(tmp_path))
    monkeypatch.setenv("UNITLEDGER_SEAL_KEY", keys[0].read_text())

    with pytest.raises(InputError, match="path of the key's file"):
        check_configured_key()
    assert created.halt()
    assert "not sealed" in caplog.text
    assert keys[0].read_text().splitlines()[1] not in caplog.text


def test_with_a_key_configured_a_finish_is_sealed_and_a_bad_key_costs_nothing(ledger, tmp_path, keys, monkeypatch):
    monkeypatch.setenv("UNITLEDGER_SEAL_KEY", str(keys[1]))
    with pytest.raises(InputError, match="UNITLEDGER_SEAL_KEY"):
        ledger.run(job(tmp_path))
    assert not ledger.jobs()
    monkeypatch.setenv("UNITLEDGER_SEAL_KEY", str(keys[0]))
    monkeypatch.setenv("UNITLEDGER_SEAL_DIR", str(tmp_path / "elsewhere"))

    done = ledger.run(job(tmp_path))

    assert verify_seals(done, list((tmp_path / "elsewhere").iterdir()), keys[1]).sealed == done.status().position
