"""The embedded model: a small chat model on this machine, in a child process that a halt can kill."""

import re
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from unitledger.errors import InputError
from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Client, Request

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_LONGEST_LINE = 1 << 26
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PIPE_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, ConnectionError)


def check(model: Model, folder: Path) -> None:
    _require("mistralrs")


@asynccontextmanager
async def connect(model: Model, folder: Path) -> AsyncIterator[Client]:
    """Find or download the model's files. The model itself loads on the first call."""
    name = model.model or DEFAULT_MODEL
    _require("mistralrs")
    weights = folder / await anyio.Path(name).expanduser()
    if not await anyio.Path(weights).is_dir():
        weights = await _download(name, tried=weights)
    client = _EmbeddedClient(model, name, weights.absolute())
    try:
        yield client
    finally:
        await client.stop()


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"The embedded model needs {module}, which is not installed. In unitledger's source folder, "
            'run `pip install ".[local]"`, or name another model in the job file.'
        )


async def _download(name: str, *, tried: Path) -> Path:
    _require("huggingface_hub")
    child = await _Child.start("download", name, stderr=None)  # the hub's warnings are for the user
    try:
        while "note" in (answer := await child.receive()):
            print(answer["note"], file=sys.stderr)  # from this process, where a live bar makes room for it
    except _PIPE_CLOSED:
        raise InputError(f"The download of the model {name!r} stopped early. Run again to retry.") from None
    finally:
        await child.close()
    if "error" in answer:
        cause = answer["error"].removesuffix(".")
        raise InputError(f"Cannot get the model {name!r} from Hugging Face: {cause}. Nor is there a folder {tried}")
    return Path(answer["folder"])


class _Child:
    """A running `embedded_child`, spoken to in lines of JSON."""

    def __init__(self, process: Process) -> None:
        assert process.stdin
        assert process.stdout
        self.process = process
        self.killed = False
        self._requests = process.stdin
        self._answers = BufferedByteReceiveStream(process.stdout)

    @classmethod
    async def start(cls, *arguments: str, stderr: IO[bytes] | None) -> "_Child":
        # -P keeps files in the working directory from shadowing imports. In a session of its own,
        # the child does not get the terminal's Ctrl-C, so a drain can let its call finish.
        command = [sys.executable, "-P", "-m", "unitledger.runtime.models.embedded_child", *arguments]
        return cls(await anyio.open_process(command, stderr=stderr, start_new_session=True))

    async def send(self, message: dict[str, Any]) -> None:
        await self._requests.send(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> dict[str, Any]:
        line = await self._answers.receive_until(b"\n", _LONGEST_LINE)
        return msgspec.json.decode(line, type=dict[str, Any])

    def kill(self) -> None:
        """Does not wait: freeing a model's memory takes longer than a halt may."""
        self.killed = True
        with suppress(ProcessLookupError):
            self.process.kill()

    async def close(self) -> None:
        self.kill()
        with anyio.CancelScope(shield=True):
            await self.process.aclose()


class _EmbeddedClient:
    """Answers one call at a time, since one call keeps every core busy."""

    def __init__(self, model: Model, name: str, weights: Path) -> None:
        self._model = model
        self._name = name
        self._weights = weights
        self._turn = anyio.Lock()
        self._child: _Child | None = None
        self._noise: IO[bytes] | None = None

    async def complete(self, request: Request) -> Reply:
        if request.tools:
            raise CallError("The embedded model cannot call tools. Give this role another model.", "halt")
        async with self._turn:
            try:
                answer = await self._exchange(self._call(request))
            except BaseException:
                if self._child:  # nothing else interrupts the engine, and its answer is now unwanted
                    self._child.kill()
                raise
        if "too_long" in answer:
            raise CallError(f"The prompt is too long for {self._name}: {answer['too_long']}", "skip")
        if "error" in answer:
            raise CallError(f"{self._name} could not answer:", "retry", said=answer["error"], unreachable=True)
        return msgspec.convert({**answer, "model": self._name}, Reply)

    async def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.close()
        if self._noise:
            self._noise.close()

    def _call(self, request: Request) -> dict[str, Any]:
        call: dict[str, Any] = {
            "messages": [{"role": message.role, "content": message.text} for message in request.messages],
            "max_tokens": self._model.max_tokens,
            "temperature": self._model.temperature or 0.0,
        }
        if request.schema is not None:
            call["schema"] = request.schema
        return call | self._model.extra

    async def _exchange(self, call: dict[str, Any]) -> dict[str, Any]:
        child = self._child if self._child and not self._child.killed else await self._load()
        try:
            await child.send(call)
            return await child.receive()
        except _PIPE_CLOSED:
            reason = f"{self._name} stopped during a call: {await self._last_words(child)}"
            raise CallError(reason, "retry", unreachable=True) from None

    async def _load(self) -> _Child:
        await self.stop()
        self._noise = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the child
        self._child = child = await _Child.start("serve", str(self._weights), stderr=self._noise)
        try:
            await child.receive()
        except _PIPE_CLOSED:
            raise CallError(f"Cannot load {self._name}: {await self._last_words(child)}", "halt") from None
        return child

    async def _last_words(self, child: _Child) -> str:
        assert self._noise
        status = await child.process.wait()
        self._noise.seek(0)
        lines = _COLOUR.sub("", self._noise.read().decode(errors="replace")).strip().splitlines()
        ending = "killed, perhaps for lack of memory" if status == -9 else f"exit status {status}"
        return f"{' '.join(line.strip() for line in lines[-3:])[-500:]} ({ending})".lstrip()
