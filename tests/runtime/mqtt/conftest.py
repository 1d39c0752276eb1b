import queue
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count

import pytest
from anyio.from_thread import start_blocking_portal

from unitledger.runtime.mqtt.bridge import run_bridge

from helpers.jobs import spawn
from helpers.mosquitto import Listener, Mosquitto


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("UNITLEDGER_MQTT_KEY", "0123456789abcdef" * 2)
    monkeypatch.delenv("UNITLEDGER_MQTT_PASSWORD", raising=False)
    monkeypatch.setattr("unitledger.runtime.mqtt.publishing.SURVEY_S", 0.05)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_broker(tmp_path, cleanup):
    numbers = count()

    def start(*settings, **options):
        broker = Mosquitto(tmp_path / f"broker-{next(numbers)}", *settings, **options)
        cleanup.callback(broker.kill)
        return broker

    return start


@pytest.fixture
def broker(new_broker):
    return new_broker("persistence true", "max_queued_messages 0")


@pytest.fixture
def listen(cleanup):
    numbers = count()

    def start(broker):
        listener = Listener(broker, f"listener-{next(numbers)}")
        cleanup.callback(listener.close)
        return listener

    return start


@pytest.fixture
def listener(broker, listen):
    return listen(broker)


@pytest.fixture
def background():
    """Run a coroutine in a thread, for the length of a `with`."""

    @contextmanager
    def run(function, *arguments, **options):
        with start_blocking_portal() as portal:
            task = portal.start_task_soon(partial(function, *arguments, **options))
            try:
                yield task
            finally:
                if not task.cancel():
                    task.result()

    return run


@pytest.fixture
def bridge(background, tmp_path):
    """A connected bridge in this process, for the length of a `with`."""

    @contextmanager
    def run(ledger, url, *names, **options):
        connected = queue.SimpleQueue()
        options |= {"state": tmp_path / "bridge.json", "on_connect": lambda *_: connected.put(None)}
        with background(run_bridge, ledger, url, names, **options) as task:
            task.add_done_callback(connected.put)
            connected.get(timeout=30)
            yield

    return run


@pytest.fixture
def process(tmp_path, cleanup):
    def start(*arguments):
        started = cleanup.enter_context(spawn(tmp_path, *arguments))
        cleanup.callback(started.kill)
        return started

    return start
