import sys

import pytest

from unitledger.errors import InputError
from unitledger.runtime.mqtt.broker import Broker

from helpers.jobs import job


def test_tls_and_a_password_work_and_fail_clearly(ledger, tmp_path, new_broker, bridge, cli, monkeypatch):
    broker = new_broker(tls=True, users={"maud": "pässword one"})
    deals = ledger.create(job(tmp_path), name="deals")
    url = broker.url.replace("//", "//maud@")
    monkeypatch.setenv("UNITLEDGER_MQTT_PASSWORD", "pässword two")
    monkeypatch.setenv("RIGHT", "pässword one")

    untrusted, wrong = cli("bridge", f"{url}?password_env=RIGHT"), cli("bridge", f"{url}?ca={broker.ca}")
    assert (untrusted.status, "is not trusted" in untrusted.err) == (1, True)
    assert (wrong.status, "refused the connection" in wrong.err) == (1, True)
    assert "pässword" not in untrusted.err + wrong.err

    with bridge(ledger, right := f"{url}?ca={broker.ca}&password_env=RIGHT"):
        assert cli("halt", "deals", "--via", right).status == 0
    assert deals.status().state == "halted"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mqtt://maud:hunter2@127.0.0.1", "UNITLEDGER_MQTT_PASSWORD"),
        ("mqtt://maud:hunter2/x@127.0.0.1", "a broker's URL is"),
        ("mqtt://127.0.0.1?password=hunter2", "takes only"),
        ("mqtt://127.0.0.1?key_env=hunter2", "unset or empty"),
        ("mqtt://127.0.0.1?key_env=SHORT", "32 characters"),
        ("mqtt://127.0.0.1?ca=ca.pem", "write mqtts://"),
        ("mqtts://127.0.0.1?ca=absent.pem", "absent.pem cannot be read"),
        ("mqtt://127.0.0.1/a/#", "topic prefix"),
        ("mqtt://127.0.0.1/%24SYS", "topic prefix"),
        ("http://127.0.0.1:1", "a broker's URL is"),
        ("127.0.0.1:1883", "a broker's URL is"),
        ("", "a broker's URL is"),
    ],
)
def test_a_bad_url_is_explained_and_no_secret_is_echoed(monkeypatch, url, message):
    monkeypatch.setenv("SHORT", "hunter2")
    with pytest.raises(InputError, match=message) as raised:
        Broker.at(url)
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_says_how_to_install_it(broker, cli, monkeypatch):
    for name in "bridge", "connection", "sending", "watching":
        monkeypatch.delitem(sys.modules, f"unitledger.runtime.mqtt.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "aiomqtt", None)
    for words in ["bridge"], ["watch", "--via"], ["halt", "deals", "--via"]:
        outcome = cli(*words, broker.url)
        assert (outcome.status, 'pip install ".[mqtt]"' in outcome.err) == (2, True)
