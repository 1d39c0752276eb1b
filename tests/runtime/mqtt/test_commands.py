import hashlib
import hmac
import json
import os
import secrets
import time

import anyio
import pytest

from unitledger.runtime.mqtt.sending import send_command

from helpers.jobs import bodies, job, questions, values, wait_for

TOPIC = "unitledger/jobs/deals/commands"


def signed(text, topic=TOPIC, key=None):
    """As docs/mqtt.md says, and with none of the product's code."""
    signature = hmac.new(key or os.environb[b"UNITLEDGER_MQTT_KEY"], f"{topic}\n{text}".encode(), "sha256")
    return json.dumps({"message": text, "signature": signature.hexdigest()})


def command(ahead_s=0, **fields):
    usual = {"job": "deals", "action": "halt", "by": "maud", "nonce": secrets.token_hex(16)}
    return json.dumps(usual | {"time": int(time.time()) + ahead_s} | fields)


def refusal_of(listener, payload, **options):
    before = len(listener.heard("/acks"))
    listener.publish(TOPIC, payload, **options)
    answer = json.loads(wait_for(lambda: listener.heard("/acks")[before:])[0]["message"])
    assert answer["command"] == hashlib.sha256(os.fsencode(payload)).hexdigest()
    return answer["refusal"]


@pytest.fixture
def deals(ledger, tmp_path):
    return ledger.create(job(tmp_path), name="deals")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("unitledger.runtime.mqtt.sending.PATIENCE_S", 0.5)


def test_halt_via_stops_a_running_job_and_logs_the_sender(any_ledger, tmp_path, broker, bridge, background, cli):
    async def never_answers(request):
        await anyio.sleep_forever()

    running = any_ledger.create(questions(tmp_path, never_answers), name="a/+ #")
    with bridge(any_ledger, broker.url), background(running.aresume) as run:
        wait_for(lambda: running.status().calls_in_flight)
        outcome = cli("halt", running.name, "--via", broker.url, "--by", "maud", "--reason", "wrong prompt")
        halt = run.result(30).halt
    assert (outcome.status, halt.by, halt.reason, halt.drain) == (0, "maud via MQTT", "wrong prompt", False)


def test_drain_via_is_a_drain(ledger, deals, broker, bridge, cli):
    with bridge(ledger, broker.url):
        assert cli("halt", "deals", "--drain", "--via", broker.url).status == 0
    assert deals.status().halt.drain


def test_requests_are_approved_and_denied_via_the_broker(ledger, tmp_path, broker, bridge, background, cli):
    tables = {"slots": {"answer": {"ask": "?", "type": "number"}}, "run": {"rounds": 2}, "gates": {"rounds": [2]}}
    gated = ledger.create(questions(tmp_path, lambda _: {"answer": "no number"}, 3, **tables), name="deals")
    with bridge(ledger, broker.url), background(gated.aresume) as run:
        wait_for(lambda: len(gated.requests()) == 3)
        first = gated.requests()[0].id
        for vague in cli("approve", "deals", "--via", broker.url), cli("deny", "deals", "9:x", "--via", broker.url):
            assert (vague.status, first in vague.err) == (1, True)
        assert cli("deny", "deals", first, "--via", broker.url, "--by", "maud").status == 0
        assert cli("approve", "deals", "--all", "--via", broker.url, "--by", "ines").status == 0
        assert run.result(30).state == "finished"
    answers = [(answer.by, answer.approved) for answer in bodies(gated, "approval.answered")]
    assert answers == [("maud via MQTT", False), ("ines via MQTT", True), ("ines via MQTT", True)]


def test_resume_starts_a_runner_on_the_bridges_machine(ledger, tmp_path, broker, bridge, cli):
    (tmp_path / "model.py").write_text("def answer(request):\n    return {'answer': 'yes'}\n")
    halted = ledger.create(questions(tmp_path, f"{tmp_path}/model.py:answer"), name="deals")
    halted.halt()
    with bridge(ledger, broker.url):
        assert cli("resume", "deals", "--via", broker.url, "--set", "limits.cost=9").status == 2
        assert cli("resume", "deals", "--via", broker.url, "--by", "maud").status == 0
    assert [resumed.by for resumed in bodies(halted, "job.resumed")] == ["maud via MQTT"]
    wait_for(lambda: halted.status().state == "finished")
    assert len(values(halted)) == 1


def test_an_imported_job_is_never_resumed(ledger, tmp_path, broker, listener, bridge):
    (started,) = bodies(ledger.create(job(tmp_path)), "job.started")
    with ledger.store.create("deals", uid=secrets.token_hex(16)) as transaction:
        transaction.append(started)
    with bridge(ledger, broker.url):
        assert refusal_of(listener, signed(command(action="resume"))) == "failed"
    assert "was imported" in listener.latest("/acks")["message"]
    assert ledger.job("deals").status().state == "created"


def test_bad_commands_are_refused_and_change_nothing(ledger, deals, broker, listener, bridge):
    with bridge(ledger, broker.url):
        cases = [
            ("unsigned", json.dumps({"message": command()})),
            ("unsigned", json.dumps({"message": command(), "signature": "é"})),
            ("unsigned", signed(command(), key=b"another")),
            ("unsigned", signed(command()).replace("maud", "ines")),
            ("unsigned", signed(command(), topic="staging/jobs/deals/commands")),
            ("stale", signed(command(-70))),
            ("future", signed(command(70))),
            ("oversized", signed(command(reason="x" * 20_000))),
            ("malformed", command()),
            ("malformed", b'{"message": "\xff"}'),
            ("malformed", '{"x":' + "[" * 16_000),
            ("malformed", signed("halt")),
            ("malformed", signed(command(action="erase"))),
            ("malformed", signed(command(job="other"))),
            ("malformed", signed(command(by=""))),
            ("malformed", signed(command(time=10**400))),
            ("malformed", signed(command(options=["--job=x.toml"]))),
        ]
        listener.publish(TOPIC, "x" * 200_000)  # the broker does not even deliver this
        assert [refusal_of(listener, payload) for _, payload in cases] == [refusal for refusal, _ in cases]
        assert deals.status().position == 1
        assert refusal_of(listener, signed(command())) is None
    assert deals.status().halt.by == "maud via MQTT"


def test_a_command_works_once_even_if_the_bridge_restarts(ledger, deals, tmp_path, broker, listener, bridge):
    with bridge(ledger, broker.url):
        payload = signed(command())
        assert [refusal_of(listener, payload), refusal_of(listener, payload)] == [None, "repeated"]
    with bridge(ledger, broker.url):
        assert refusal_of(listener, payload) == "repeated"
    (tmp_path / "bridge.json").unlink()
    with bridge(ledger, broker.url):
        assert refusal_of(listener, signed(command(-5))) == "stale"
    assert len(bodies(deals, "job.halted")) == 1


def test_a_retained_command_is_refused_live_and_on_connecting(ledger, deals, broker, listener, bridge):
    with bridge(ledger, broker.url):
        payload = signed(command())
        assert refusal_of(listener, payload, retain=True) == "retained"
        assert refusal_of(listener, payload) == "repeated"
    with bridge(ledger, broker.url):
        assert json.loads(wait_for(lambda: listener.heard("/acks")[2:])[0]["message"])["refusal"] == "retained"
    assert deals.status().halt is None


@pytest.mark.parametrize(("key", "hint"), [("", "commands are off"), ("x" * 32, "Has the bridge the same key?")])
def test_a_bridge_without_our_key_does_nothing(ledger, deals, broker, bridge, cli, monkeypatch, impatient, key, hint):
    monkeypatch.setenv("OURS", os.environ["UNITLEDGER_MQTT_KEY"])
    monkeypatch.setenv("UNITLEDGER_MQTT_KEY", key)
    with bridge(ledger, broker.url):
        outcome = cli("halt", "deals", "--via", f"{broker.url}?key_env=OURS")
    assert (outcome.status, hint in outcome.err, deals.status().halt) == (1, True, None)


def test_only_an_authentic_answer_to_this_command_ends_the_wait(broker, listener, background):
    acks = TOPIC.replace("commands", "acks")
    with background(send_command, broker.url, "deals", "halt") as sending:
        sent = hashlib.sha256(wait_for(lambda: listener.messages)[0].payload).hexdigest()
        listener.publish(acks, "noise")
        for digest, key, detail in (sent, b"another", "forged"), ("0" * 64, None, "old"), (sent, None, "true"):
            listener.publish(
                acks, signed(json.dumps({"command": digest, "refusal": None, "detail": detail}), acks, key)
            )
        assert sending.result(30) == "true"


def test_via_fails_clearly_when_nothing_was_done(ledger, deals, broker, bridge, cli, monkeypatch):
    def halt(*more):
        outcome = cli("halt", "absent", "--via", broker.url, *more)
        return f"{outcome.status} {outcome.err}"

    assert halt().startswith("1 error: no acknowledgement: no bridge at")
    with bridge(ledger, broker.url):
        assert halt().startswith("1 error: the bridge refused the halt: the bridge's log has no job named 'absent'")
    assert halt("--db", "other.db").startswith("2 error: give --via or --db")
    broker.kill()
    assert halt().startswith("1 error: no connection to")
    monkeypatch.delenv("UNITLEDGER_MQTT_KEY")
    assert halt().startswith("2 error: a command must be signed")
