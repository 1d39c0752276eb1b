"""The real child process, with a fake in place of the mistralrs engine."""

import json
import os
import select
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import pytest

from unitledger.errors import InputError
from unitledger.events.messages import Message, Usage
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Request, ToolSpec
from unitledger.runtime.models.embedded import DEFAULT_MODEL, connect

pytestmark = pytest.mark.anyio

LOCAL = Model(provider="embedded", model="weights")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def weights(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "helpers" / "fake_engine"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "config.json").touch()
    return tmp_path / "weights"


def ask(prompt, **more):
    return Request(messages=(Message("user", prompt),), **more)


async def echo(client, prompt="hello", **more):
    return json.loads((await client.complete(ask(prompt, **more))).text)


async def failure(client, prompt, **more):
    with pytest.raises(CallError) as caught:
        await client.complete(ask(prompt, **more))
    return caught.value


async def hanging_pid(weights):
    with anyio.fail_after(20):
        while not (marks := list(weights.glob("*.hanging"))):  # noqa: ASYNC110
            await anyio.sleep(0.01)
    return int(marks[0].stem)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_call_is_greedy_and_carries_its_text_and_schema(tmp_path):
    async with connect(LOCAL, tmp_path) as client:
        sent = await echo(client, "Grüße\n\u2028世界", schema={"type": "object"})
    assert sent["messages"] == [{"role": "user", "content": "Grüße\n\u2028世界"}]
    assert sent["temperature"] == 0
    assert sent["grammar_type"] == "json_schema"
    assert json.loads(sent["grammar"])["type"] == "object"


async def test_the_models_settings_reach_the_engine(tmp_path):
    model = Model(provider="embedded", model="weights", temperature=0.7, max_tokens=9, extra={"top_k": 3})
    async with connect(model, tmp_path) as client:
        sent = await echo(client)
    assert (sent["temperature"], sent["max_tokens"], sent["top_k"]) == (0.7, 9, 3)
    assert "grammar" not in sent


async def test_a_reply_reports_its_usage_and_whether_it_was_cut_off(tmp_path):
    async with connect(LOCAL, tmp_path) as client:
        whole, cut = await client.complete(ask("hello")), await client.complete(ask("ramble"))
    assert (whole.usage, whole.model, whole.cut_off, cut.cut_off) == (Usage(11, 7), "weights", False, True)


async def test_the_model_loads_on_the_first_call_and_ends_with_the_connection(tmp_path, weights):
    async with connect(LOCAL, tmp_path) as client:
        assert not (weights / "loaded").exists()
        pid = (await echo(client))["pid"]
        assert (await echo(client))["pid"] == pid
    assert not is_running(pid)


@pytest.mark.parametrize(("size", "quantization"), [(700 << 20, None), (3 << 30, "Q4K")])
async def test_only_a_large_model_is_quantized(tmp_path, weights, size, quantization):
    (weights / "model.safetensors").touch()
    os.truncate(weights / "model.safetensors", size)  # sparse
    async with connect(LOCAL, tmp_path) as client:
        await echo(client)
    assert json.loads((weights / "loaded").read_text())["in_situ_quant"] == quantization


async def test_the_child_is_apart_from_the_terminal(tmp_path, capfd):
    async with connect(LOCAL, tmp_path) as client:
        assert os.getsid((await echo(client))["pid"]) != os.getsid(0)
    assert capfd.readouterr() == ("", "")


async def test_calls_made_together_each_get_their_own_reply(tmp_path):
    heard = {}

    async def call(prompt):
        heard[prompt] = (await echo(client, prompt))["messages"][0]["content"]

    async with connect(LOCAL, tmp_path) as client, anyio.create_task_group() as group:
        for prompt in "abc":
            group.start_soon(call, prompt)
    assert heard == {"a": "a", "b": "b", "c": "c"}


async def test_cancelling_a_call_kills_the_child_and_the_next_call_starts_another(tmp_path, weights):
    async with connect(LOCAL, tmp_path) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.complete, ask("hang"))
            pid = await hanging_pid(weights)
            with anyio.move_on_after(0.02):  # one that only waits for its turn kills nothing
                await client.complete(ask("hello"))
            assert is_running(pid)
            group.cancel_scope.cancel()
        with anyio.fail_after(20):
            while is_running(pid):  # noqa: ASYNC110
                await anyio.sleep(0.01)
        assert (await echo(client))["pid"] != pid


@pytest.mark.skipif(sys.platform != "linux", reason="waits on a pidfd")
async def test_a_busy_child_dies_with_a_parent_that_is_killed(tmp_path, weights):
    script = """
import anyio, pathlib
from unitledger.runtime.models.embedded import Model, Request, connect
from unitledger.events.messages import Message
async def main():
    async with connect(Model(provider="embedded", model="weights"), pathlib.Path()) as client:
        await client.complete(Request(messages=(Message("user", "hang"),)))
anyio.run(main)
"""
    async with await anyio.open_process([sys.executable, "-c", script], cwd=tmp_path) as parent:
        with os.fdopen(os.pidfd_open(await hanging_pid(weights))) as child:
            parent.kill()
            assert select.select([child], [], [], 20)[0] == [child]


async def test_a_crash_is_reported_with_its_last_words_and_may_be_retried(tmp_path):
    async with connect(LOCAL, tmp_path) as client:
        error = await failure(client, "crash")
        assert (await echo(client))["messages"][0]["content"] == "hello"
    assert (error.remedy, error.unreachable) == ("retry", True)
    assert str(error).endswith("the engine panicked (exit status 3)")


async def test_a_prompt_too_long_is_skipped_and_the_model_stays_loaded(tmp_path):
    async with connect(LOCAL, tmp_path) as client:
        pid = (await echo(client))["pid"]
        assert (await failure(client, "too long")).remedy == "skip"
        assert (await echo(client))["pid"] == pid


async def test_what_the_engine_cannot_do_is_named(tmp_path):
    async with connect(LOCAL, tmp_path) as client:
        assert "unsatisfiable schema" in str(await failure(client, "refuse"))
        assert "cannot call tools" in str(await failure(client, "hi", tools=(ToolSpec("t", "", {}),)))


async def test_a_model_that_cannot_load_halts_with_the_cause(tmp_path, weights):
    (weights / "config.json").unlink()
    async with connect(LOCAL, tmp_path) as client:
        error = await failure(client, "hello")
    assert error.remedy == "halt"
    assert "no config.json" in str(error)


async def test_a_cached_model_needs_no_network(tmp_path, capfd):
    repository = tmp_path / "hub" / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    snapshot = repository / "snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(snapshot.name)
    async with connect(Model(provider="embedded"), tmp_path) as client:
        assert (await echo(client))["folder"] == str(snapshot)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("name", "cause"), [("someone/absent", "HF_HUB_OFFLINE is set"), ("./a/b/c", "Repo id")])
async def test_a_model_that_is_nowhere_is_an_input_error(tmp_path, capfd, name, cause):
    with pytest.raises(InputError, match=rf"Hugging Face: {cause}.* Nor is there a folder"):
        async with connect(Model(provider="embedded", model=name), tmp_path):
            pass
    assert "Downloading" not in capfd.readouterr().err


class Hub(BaseHTTPRequestHandler):
    """A hub whose every model is one file of 12 MB."""

    COMMIT, BLOB, SIZE = "a" * 40, "b" * 40, 12 * 10**6

    def do_HEAD(self):
        listing = [{"type": "file", "path": "model.safetensors", "size": self.SIZE, "oid": self.BLOB}]
        answer = listing if "/tree/" in self.path else {"id": DEFAULT_MODEL, "sha": self.COMMIT}
        body = json.dumps(answer).encode() if self.path.startswith("/api/") else bytes(self.SIZE)
        self.send_response(200)
        for header in ("Content-Length", str(len(body))), ("ETag", self.BLOB), ("X-Repo-Commit", self.COMMIT):
            self.send_header(*header)
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        self.wfile.write(body[:-1])
        time.sleep(0.15 * (len(body) == self.SIZE))  # tqdm shows nothing of a download that takes under 0.1 s
        self.wfile.write(body[-1:])


async def test_a_download_shows_its_progress_and_removes_what_a_killed_one_left(tmp_path, monkeypatch, capsys):
    blobs = tmp_path / "hub" / f"models--{DEFAULT_MODEL.replace('/', '--')}" / "blobs"
    blobs.mkdir(parents=True)
    for name in f"{Hub.BLOB}.killed.incomplete", "another.running.incomplete":
        (blobs / name).touch()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        async with connect(Model(provider="embedded"), tmp_path):
            hub.shutdown()

    assert " of 12 MB." in capsys.readouterr().err
    assert {file.name for file in blobs.iterdir()} == {Hub.BLOB, "another.running.incomplete"}


async def test_a_download_from_a_stalled_hub_can_be_cancelled(tmp_path, monkeypatch):
    async def download():
        async with connect(Model(provider="embedded"), tmp_path):
            pytest.fail("the hub never answered")

    with socket.create_server(("127.0.0.1", 0)) as hub, anyio.fail_after(20):
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        async with anyio.create_task_group() as group:
            group.start_soon(download)
            await anyio.wait_readable(hub)
            group.cancel_scope.cancel()
        with hub.accept()[0] as connection, connection.makefile("rb") as sent:
            connection.settimeout(5)
            assert b"GET /".startswith(sent.read()[:5])  # reads to the end, so the child has hung up


async def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        async with connect(LOCAL, tmp_path):
            pass
