import json
import signal

from unitledger.runtime.mqtt.watching import watch_jobs

from helpers.jobs import job, wait_for


def test_watch_follows_a_job_and_says_when_its_bridge_is_gone(ledger, tmp_path, broker, bridge, process):
    deals = ledger.create(job(tmp_path), name="deals")
    with bridge(ledger, broker.url):
        lines = (watching := process("watch", "deals", "--via", broker.url)).stdout
        assert next(lines) == "deals: created, 0 of 2 items done, 0 calls, $0.00\n"
        deals.halt("secret")
        event = next(line for line in lines if "job.halted" in line)
        assert (event.split()[:2], "secret" in event) == (["deals", "2"], False)
        assert next(lines).startswith("deals: halted (person)")
    assert next(lines).startswith("deals: its bridge is gone. Last known: halted")
    watching.send_signal(signal.SIGTERM)
    assert watching.wait() == 0


def test_repeats_are_dropped_and_gaps_and_lapses_reported(
    ledger, tmp_path, broker, listener, bridge, background, caplog
):
    ledger.create(job(tmp_path), name="deals")
    topic, seen = "unitledger/jobs/deals", []
    with bridge(ledger, broker.url):
        status, event = wait_for(lambda: listener.latest("/status")), listener.latest("/events")
        with background(watch_jobs, broker.url, seen.append):
            wait_for(lambda: seen and seen[-1].bridge_online)
            seen.clear()
            listener.publish(f"{topic}/events", "noise")
            for position in 1, 2, 1, 2, 3, 6:
                listener.publish(f"{topic}/events", json.dumps(event | {"position": position}))
            listener.publish(f"{topic}/status", json.dumps(status | {"valid_until": "2020-01-01T00:00:00Z"}))
            wait_for(lambda: len(seen) == 5)
    assert [update.position for update in seen[:4]] == [1, 2, 3, 6]
    assert not seen[4].bridge_online
    assert "'events were missed' job='deals' first=4 last=5" in caplog.text
