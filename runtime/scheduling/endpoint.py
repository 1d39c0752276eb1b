"""One model as the scheduler sees it: its places, its pace and its health."""

import random
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Literal

import anyio

from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Client, Request
from unitledger.runtime.models.function import FunctionClient

MINUTE_S = 60.0
FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 30.0
MOST_ITEMS_FAILING = 10  # in a row, with no reply between them: then the fault is the endpoint's

NextStep = Literal["retry", "fall_back", "give_up", "halt"]


class Endpoint:
    def __init__(self, name: str, model: Model, client: Client) -> None:
        self.name, self.model, self._client = name, model, client
        self.can_stop = not isinstance(client, FunctionClient) or client.can_stop
        self.places = anyio.Semaphore(model.concurrency, fast_acquire=True)
        self._closed_until = 0.0  # it asked us to wait
        self._down_until = 0.0  # its fallback is asked first
        self._recent: deque[list[float]] = deque()  # when each call of the last minute started, and its tokens
        self._recent_tokens = 0.0
        self._items_failing: set[int] = set()

    @property
    def is_down(self) -> bool:
        return anyio.current_time() < self._down_until

    async def take_turn(self, tokens: int, pause: Callable[[float], Awaitable[None]]) -> list[float]:
        """Wait until the endpoint's pace allows a call. Returns the turn, for `settle`."""
        while (wait_s := self._wait_s(tokens)) > 0:
            await pause(wait_s + random.uniform(0, min(wait_s, 4) / 4))
        turn = [anyio.current_time(), 0]
        if self.model.requests_per_minute or self.model.tokens_per_minute:
            self._recent.append(turn)
            self.settle(turn, tokens)
        return turn

    def settle(self, turn: list[float], tokens: int) -> None:
        """Count a call that is still in the last minute at these tokens."""
        if self._recent and turn[0] >= self._recent[0][0]:
            self._recent_tokens += tokens - turn[1]
            turn[1] = tokens

    def _wait_s(self, tokens: int) -> float:
        now, recent = anyio.current_time(), self._recent
        while recent and recent[0][0] + MINUTE_S + 0.5 <= now:  # a call arrives a little after its turn
            self._recent_tokens -= recent.popleft()[1]
        most_calls, most_tokens = self.model.requests_per_minute, self.model.tokens_per_minute
        if recent and most_calls and len(recent) >= most_calls:
            return recent[0][0] + MINUTE_S + 0.5 - now
        if recent and most_tokens and self._recent_tokens + tokens > most_tokens:
            return 0.25  # calls in flight may settle for less than they reserved
        return self._closed_until - now

    async def complete(self, request: Request) -> Reply:
        with anyio.move_on_after(self.model.timeout_s):
            reply = await self._client.complete(request)
            self._items_failing.clear()
            return reply
        raise CallError(f"no reply within {self.model.timeout_s:g} s (timeout_s)", "retry", maybe_billed=True)

    def next_step(self, error: CallError, failures: int, item: int) -> NextStep:
        if error.wait_s:
            self._closed_until = max(self._closed_until, anyio.current_time() + error.wait_s)
        if error.remedy == "retry":
            if failures <= self.model.retries:
                return "retry"
            self._items_failing.add(item)
        broken = error.remedy == "halt" or error.unreachable or len(self._items_failing) >= MOST_ITEMS_FAILING
        if broken and self.model.fallback:
            self._down_until = anyio.current_time() + MINUTE_S
        return "fall_back" if self.model.fallback else "halt" if broken else "give_up"


def backoff_s(error: CallError, failures: int) -> float:
    """A wait that the endpoint named holds for all its calls, and `take_turn` sees to it."""
    if error.wait_s is not None:
        return 0.0
    return min(FIRST_BACKOFF_S * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF_S) * random.uniform(0.5, 1)
