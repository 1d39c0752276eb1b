"""Driving the terminal UI, and reading what it shows."""

import asyncio
import time
from contextlib import asynccontextmanager

from unitledger.tui.app import LedgerApp


async def settle(pilot):
    """Wait until no read is under way, and what was read is drawn."""
    calm = 0
    while calm < 2:
        await pilot.pause(0.001)
        calm = 0 if any(not worker.is_finished for worker in pilot.app.workers) else calm + 1


class Operator:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        update = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in update)

    async def press(self, *keys):
        """As a terminal sends them: with no pause between. A string in a list is typed out."""
        from textual import events
        from textual.keys import _character_to_key

        for key in (part for given in keys for part in (given[0] if isinstance(given, list) else [given])):
            character = key if len(key) == 1 else None
            self.app.post_message(events.Key(_character_to_key(key) if character else key, character))
        await settle(self.pilot)

    async def sees(self, *texts, seconds=8):
        deadline = time.monotonic() + seconds
        while not all(text in self.text for text in texts):
            assert time.monotonic() < deadline, f"never saw all of {texts} in:\n{self.text}"
            await asyncio.sleep(0.02)


@asynccontextmanager
async def operating(ledger, name=None, *, size=(80, 24), read_only=False):
    async with LedgerApp(ledger, name, read_only=read_only).run_test(size=size) as pilot:
        await settle(pilot)
        yield Operator(pilot)
