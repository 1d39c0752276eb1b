"""Virtual time. The loop jumps to its next timer, and threads run inline, so that a seed repeats exactly."""

import asyncio
import random
from contextlib import ExitStack, contextmanager
from itertools import count
from unittest.mock import patch

import anyio
from anyio._backends._asyncio import CancelScope

EPOCH_S = 1_800_000_000
MOST_STEPS = 300_000  # of the loop: more is a busy wait


class HangError(Exception):
    pass


class Clock(asyncio.BaseEventLoop):
    def __init__(self, rng, thread_s):
        super().__init__()
        self._rng, self._thread_s = rng, thread_s
        self._selector, self._clock_resolution = self, 1e-6
        self._now = self._blocked_s = 0.0
        self._steps = 0

    def time(self):
        return self._now

    def select(self, timeout):
        self._steps += 1
        if timeout is None or self._steps > MOST_STEPS:
            self._steps = 0
            raise HangError("every task waits for another" if timeout is None else "the loop is busy for ever")
        self._now += timeout

    def _process_events(self, _):
        pass

    def _write_to_self(self):
        pass

    def block(self, seconds):
        """For code in a thread, in place of `time.sleep`."""
        self._blocked_s += seconds

    async def run_in_thread(self, function, *arguments, abandon_on_cancel=False, limiter=None):
        """Other tasks run before the function starts, and again before its caller hears of it."""
        await anyio.lowlevel.checkpoint()
        with anyio.CancelScope(shield=True):
            await asyncio.sleep(self._delay())
        try:
            return function(*arguments)
        finally:
            blocked_s, self._blocked_s = self._blocked_s, 0.0
            with anyio.CancelScope(shield=not abandon_on_cancel):
                await asyncio.sleep(blocked_s + self._delay())

    def _delay(self):
        return self._thread_s * self._rng.random() ** 3

    @contextmanager
    def in_charge(self):
        """Stand in for every source of time and chance."""
        # anyio cancels a set of tasks in the order of their hashes, which are addresses.
        numbers, serial = {}, count()

        def numbered(thing):
            if id(thing) not in numbers:
                numbers[id(thing)] = next(serial), thing  # kept, so that its address is not used again
            return numbers[id(thing)][0]

        task = type("Task", (asyncio.Task,), {"__hash__": numbered})
        self.set_task_factory(lambda loop, coroutine, **options: task(coroutine, loop=loop, **options))
        chance = random.Random(self._rng.random())
        with ExitStack() as stack:
            stack.enter_context(patch.object(CancelScope, "__hash__", numbered))
            for name, stand_in in {
                "anyio.to_thread.run_sync": self.run_in_thread,
                "time.time_ns": lambda: EPOCH_S * 10**9 + round(self._now * 1e9),
                "secrets.token_bytes": chance.randbytes,
                "random.uniform": chance.uniform,
            }.items():
                stack.enter_context(patch(name, stand_in))
            stack.callback(self.close)
            yield
