"""What a bridge must not forget when it restarts: how far it has published, and which commands it has seen."""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import Struct, field
from platformdirs import user_state_path

from unitledger.errors import InputError, UnitledgerError
from unitledger.runtime.mqtt.broker import Broker
from unitledger.runtime.mqtt.commands import FRESH_S, digest


class Cursor(Struct, frozen=True):
    """The last event that the broker acknowledged. Its hash shows whether the log was since restored from a backup."""

    position: int = 0
    hash: str = ""


class State(Struct):
    broker: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    cursors: dict[str, Cursor] = {}  # by the job's uid
    announced: set[str] = set()  # the names of jobs that have a retained status
    nonces: dict[str, int] = {}  # with the time of each one's command
    # No nonce is known of a command that is dated earlier, so it could be a repeat.
    remembers_from: int = field(default_factory=lambda: int(time.time()))


class Memory:
    """Each change is on disk before its method returns."""

    def __init__(self, path: Path, state: State) -> None:
        self.path, self.state = path, state
        self._lock = threading.Lock()

    def advance(self, uid: str, cursor: Cursor) -> None:
        with self._saving() as state:
            state.cursors[uid] = cursor

    def announce(self, names: set[str]) -> None:
        with self._saving() as state:
            state.announced = names

    def first_sight(self, nonce: str, dated: int) -> bool:
        with self._saving() as state:
            if nonce in state.nonces:
                return False
            state.nonces[nonce] = dated
            for old in [old for old, at in state.nonces.items() if at < time.time() - FRESH_S]:
                state.remembers_from = max(state.remembers_from, state.nonces.pop(old) + 1)  # clocks can go back
            return True

    @contextmanager
    def _saving(self) -> Iterator[State]:
        with self._lock:
            yield self.state
            self.save()

    def save(self) -> None:
        draft = self.path.with_name(f"{self.path.name}.draft")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(self.state))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        if os.name == "posix":  # a rename is durable only once its folder is
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


@contextmanager
def open_memory(broker: Broker, path: Path | None) -> Iterator[Memory]:
    path = path or user_state_path("unitledger") / f"bridge-{digest(str(broker).encode())[:16]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(f"{path}.lock").acquire(timeout=0)
    except TimeoutError:
        raise UnitledgerError(f"another bridge is using {path}. Give each a prefix of its own: {broker}-2") from None
    with held:
        memory = Memory(path, _read(path, broker) if path.exists() else State(str(broker)))
        memory.save()
        yield memory


def _read(path: Path, broker: Broker) -> State:
    try:
        state = msgspec.json.decode(path.read_bytes(), type=State)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InputError(f"{path} is not a bridge's state file. With a new one, every event is sent again") from None
    if state.broker != str(broker):
        raise InputError(f"{path} holds the cursors for {state.broker}: name another file for {broker}")
    return state
