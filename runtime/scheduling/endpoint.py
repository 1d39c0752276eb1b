"""One model as the scheduler sees it: its places, its deadline, and what to do when it fails."""

import random
from typing import Literal

import anyio

from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Client, Request
from unitledger.runtime.models.function import FunctionClient

FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 30.0
DOWN_FOR_S = 60.0  # how long a broken model's fallback is asked first
MOST_ITEMS_FAILING = 10  # in a row, with no reply between them: then the fault is the endpoint's
_ADAPTATIONS = 2  # attempts that a client may spend on learning which request fields the endpoint takes

NextStep = Literal["retry", "fall_back", "give_up", "halt"]


class Endpoint:
    def __init__(self, name: str, model: Model, client: Client) -> None:
        self.name, self.model, self._client = name, model, client
        self.can_stop = not isinstance(client, FunctionClient) or client.can_stop
        self.places = anyio.Semaphore(model.concurrency, fast_acquire=True)
        self.replies = 0
        self._down_until = 0.0
        self._items_failing: set[int] = set()

    @property
    def is_down(self) -> bool:
        return self._down_until > 0 and anyio.current_time() < self._down_until

    async def complete(self, request: Request) -> Reply:
        with anyio.move_on_after(self.model.timeout_s):
            reply = await self._client.complete(request)
            self._items_failing.clear()
            self.replies += 1
            return reply
        reason = f"no reply within {self.model.timeout_s:g} s (timeout_s)"
        if self.can_stop:
            raise CallError(reason, "retry", maybe_billed=True)
        raise CallError(f"{reason}: the function was abandoned, and may still be running", "skip", maybe_billed=True)

    def next_step(self, error: CallError, failures: int, item: int, alone: bool) -> NextStep:
        """`alone`: the endpoint has been seen to answer others while this request kept failing."""
        if error.remedy == "retry" and failures <= max(self.model.retries, _ADAPTATIONS * (error.wait_s == 0)):
            return "retry"
        if error.remedy == "retry" or not (self.replies or self.model.provider == "recorded"):
            self._items_failing.add(item)
        blames_endpoint = error.remedy == "halt" or error.unreachable
        if alone and (error.unreachable or error.maybe_this_request):
            blames_endpoint = False
        broken = blames_endpoint or len(self._items_failing) >= MOST_ITEMS_FAILING
        if broken and self.model.fallback:
            self._down_until = anyio.current_time() + DOWN_FOR_S
        return "fall_back" if self.model.fallback else "halt" if broken else "give_up"


def endpoint_wait_s(error: CallError) -> float:
    """How long all calls to the model wait: as it asked, and a little more."""
    return round(error.wait_s + random.uniform(0, min(error.wait_s, 4) / 4), 3) if error.wait_s else 0.0


def backoff_s(error: CallError, failures: int) -> float:
    """How long the failed call alone waits, where the endpoint named no wait."""
    if error.wait_s is not None:
        return 0.0
    return min(FIRST_BACKOFF_S * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF_S) * random.uniform(0.5, 1)
