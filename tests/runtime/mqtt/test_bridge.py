import json
import shutil
import signal

import pytest

from unitledger import Ledger
from unitledger.events.job_events import JobHalted
from unitledger.events.supervision import ApprovalRequested
from unitledger.runtime.mqtt.feed import BATCH

from helpers.jobs import job, questions, values, wait_for


def positions(listener, ending="/events"):
    return [event["position"] for event in listener.heard(ending)]


def caught_up(listener, served):
    def has_head(topic):
        return [head in m.payload for m in list(listener.messages) if m.topic.endswith(f"/{topic}")]

    head = served.status().head.encode()
    wait_for(lambda: any(has_head("status")))
    wait_for(lambda: any(has_head("events") or [True]))  # a status may run ahead of the events


def pad(served, events, reason=""):
    with served.log.transaction() as transaction:
        for _ in range(events):
            transaction.append(JobHalted("someone", reason))


def test_jobs_made_later_are_published_whole_and_in_order(any_ledger, tmp_path, broker, listener, listen, bridge):
    with bridge(any_ledger, broker.url):
        done = any_ledger.run(job(tmp_path), name="deals")
        caught_up(listener, done)
    heard = [(event["position"], event["kind"], event["hash"]) for event in listener.heard("/deals/events")]
    assert heard == [(entry.position, entry.kind, entry.hash) for entry in done.events()]
    latecomer = listen(broker)
    status = wait_for(lambda: latecomer.latest("unitledger/jobs/deals/status"))
    assert (status["state"], status["items_done"], status["calls"]) == ("finished", 2, done.status().calls)


@pytest.mark.parametrize("bodies", [False, True])
def test_content_is_published_only_on_request(ledger, tmp_path, broker, listener, bridge, bodies):
    served = ledger.run(job(tmp_path), name="deals")
    served.log.append(ApprovalRequested("spend-1", "Is Quince to be paid?"))
    served.log.append(JobHalted("maud", "the Walnut merger leaked"))
    with bridge(ledger, broker.url, bodies=bodies):
        caught_up(listener, served)
    everything = b" ".join(message.topic.encode() + message.payload for message in listener.messages).decode()
    content = ["Alder", "Oregon", "Notices go", "Whose law", "north", "Quince", "Walnut", "maud", str(tmp_path)]
    assert [text for text in content if text in everything] == content * bodies
    assert listener.latest("/status")["waiting"] == ["spend-1"]


def test_only_the_named_jobs_are_served_and_names_stay_text(ledger, tmp_path, broker, listener, bridge):
    ledger.create(job(tmp_path), name="other")
    served = ledger.create(job(tmp_path), name="$a/+/# é%2F")
    with bridge(ledger, f"{broker.url}/team/a", served.name):
        caught_up(listener, served)
    topics = {message.topic for message in listener.messages if "/jobs/" in message.topic}
    assert topics == {f"team/a/jobs/%24a%2F%2B%2F%23%20%C3%A9%252F/{end}" for end in ("events", "status")}


def test_a_killed_bridge_leaves_its_will_and_the_next_goes_on(ledger, tmp_path, broker, listener, process):
    served = ledger.create(job(tmp_path), name="deals")
    pad(served, 6 * BATCH)
    first = process("bridge", broker.url)
    wait_for(lambda: len(listener.messages) > 2 * BATCH + 20)
    first.kill()
    presence = listener.latest("/status")["bridge"]
    wait_for(lambda: listener.latest(presence) == {"online": False})
    pad(served, 1)
    before = len(positions(listener))

    second = process("bridge", broker.url)
    wait_for(lambda: served.status().position in positions(listener))
    assert listener.latest(presence) == {"online": True}
    heard = positions(listener)
    assert heard[:before] == list(range(1, before + 1))
    assert before - BATCH < heard[before] <= before + 1
    assert heard[before:] == list(range(heard[before], served.status().position + 1))

    second.send_signal(signal.SIGTERM)
    assert second.wait() == 0
    wait_for(lambda: listener.latest(presence) == {"online": False})


def test_a_restart_of_the_broker_in_mid_stream_loses_nothing(ledger, tmp_path, broker, listener, bridge):
    served = ledger.create(job(tmp_path), name="deals")
    pad(served, 3 * BATCH)
    with bridge(ledger, broker.url):
        wait_for(lambda: len(listener.messages) > 100)
        broker.stop()
        pad(served, 10)
        broker.start()
        wait_for(lambda: served.status().position in positions(listener))
    assert list(dict.fromkeys(positions(listener))) == list(range(1, served.status().position + 1))


def test_a_job_finishes_while_the_broker_is_frozen_and_is_published_after_its_crash(
    ledger, tmp_path, new_broker, listen, bridge
):
    broker = new_broker()

    def freeze_the_broker(request):
        broker.process.send_signal(signal.SIGSTOP)
        return {"answer": "yes"}

    with bridge(ledger, broker.url):
        done = ledger.run(questions(tmp_path, freeze_the_broker, 20))
        assert len(values(done)) == 20
        broker.kill()
        broker.start()
        listener = listen(broker)
        caught_up(listener, done)
    assert json.loads((tmp_path / "bridge.json").read_text())["cursors"][done.log.uid]["hash"] == done.status().head


def test_a_forbidden_publish_is_an_error_and_moves_no_cursor(ledger, tmp_path, new_broker, cli):
    broker = new_broker(acl="topic readwrite #\ntopic deny unitledger/jobs/+/events\n")
    ledger.create(job(tmp_path), name="deals")
    outcome = cli("bridge", broker.url, "--state", "state.json")
    assert outcome.status == 1
    assert "refused a message to unitledger/jobs/deals/events: Not authorized" in outcome.err
    assert json.loads((tmp_path / "state.json").read_text())["cursors"] == {}


def test_a_broker_with_tight_limits_gets_every_envelope(ledger, tmp_path, new_broker, listen, bridge):
    broker = new_broker("max_packet_size 1500", "max_inflight_messages 2")
    listener, served = listen(broker), ledger.create(job(tmp_path))
    pad(served, 1, "long " * 1000)
    pad(served, 5, "short")
    with bridge(ledger, broker.url, bodies=True):
        caught_up(listener, served)
    assert [(e.get("body_too_large", False), "body" in e) for e in listener.heard("/events")[-6:]] == [
        (True, False),
        *[(False, True)] * 5,
    ]


def test_a_deleted_job_loses_its_retained_status(ledger, tmp_path, broker, listener, bridge):
    served = ledger.create(job(tmp_path), name="deals")
    with bridge(ledger, broker.url):
        caught_up(listener, served)
        ledger.store.delete(served.log)
        wait_for(lambda: listener.heard("/deals/status")[-1] is None)


def test_a_log_restored_from_a_backup_is_published_again(ledger, tmp_path, broker, listener, bridge):
    ledger.create(job(tmp_path), name="deals")
    ledger.close()
    with Ledger(shutil.copy(ledger.location, tmp_path / "backup.db")) as restored:
        for log, reason in (ledger, "lost"), (restored, "kept"):
            pad(log.job("deals"), 1, reason)
            with bridge(log, broker.url):
                caught_up(listener, log.job("deals"))
    assert positions(listener) == [1, 2, 1, 2]


def test_a_state_file_that_is_busy_foreign_or_damaged_is_left_alone(ledger, tmp_path, broker, bridge, cli):
    with bridge(ledger, broker.url):
        assert "another bridge is using" in cli("bridge", broker.url, "--state", "bridge.json").err
    assert "holds the cursors for" in cli("bridge", f"{broker.url}/other", "--state", "bridge.json").err
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not a bridge's state file" in cli("bridge", broker.url, "--state", "notes.txt").err
    assert (tmp_path / "notes.txt").read_text() == "mine"
