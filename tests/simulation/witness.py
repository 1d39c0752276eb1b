"""The log as plain SQL sees it, read after every commit with none of the product's code."""

import json
import sqlite3
from typing import NamedTuple

from simulation.clock import EPOCH_S

OUTCOMES = ("call.returned", "call.failed", "call.cancelled", "call.abandoned", "call.lost")
_EVENTS = "SELECT position, kind, item, time_us, body, hash FROM events WHERE position > ? ORDER BY position"


class Seen(NamedTuple):
    position: int
    kind: str
    item: int
    time_s: float
    body: dict
    hash: bytes


class Witness:
    def __init__(self, path):
        self._connection = sqlite3.connect(path, isolation_level=None)
        self.events = []
        self.ids = {}  # by item number
        self.calls = []
        self.outcomes = {}  # by the position of the call
        self._open = {}

    def read(self, after=0):
        return [
            Seen(position, kind, item, time_us / 1e6 - EPOCH_S, json.loads(body), hash)
            for position, kind, item, time_us, body, hash in self._connection.execute(_EVENTS, [after])
        ]

    def look(self):
        for event in self.read(len(self.events)):
            self.events.append(event)
            if event.kind == "item.opened":
                self.ids[event.item] = event.body["id"]
            elif event.kind == "call.dispatched":
                self.calls.append(event)
                self._open[event.item, event.body["task"]] = event.position
            elif event.kind in OUTCOMES:
                self.outcomes[self._open.pop((event.item, event.body["task"]), None)] = event

    def of(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    def close(self):
        self._connection.close()
