"""Replies that were made elsewhere, and who made them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from unitledger.events.messages import Reply, Usage
from unitledger.events.prompt import as_text
from unitledger.operators.slots import Json
from unitledger.runtime.inputs import read_records
from unitledger.runtime.inputs.entries import item_id
from unitledger.runtime.inputs.records import error_at
from unitledger.runtime.models.base import Tokens


class Recording(msgspec.Struct, frozen=True, kw_only=True):
    item: str = ""
    worker: str = ""
    model: str = ""
    text: str
    passages: tuple[str, ...] | str | None = None  # what the worker was shown
    cut_off: bool = False
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0

    @classmethod
    def of(cls, record: Mapping[str, Json]) -> "Recording":
        """Raises ValueError."""
        keys = {str(key).strip().lower(): value for key, value in record.items()}
        if "text" not in keys:
            raise ValueError(f"the reply has no `text`, only: {', '.join(keys)}")
        if not isinstance(keys["text"], str | int | float | list | dict | None):
            raise ValueError(f"the reply is of type {type(keys['text']).__name__}: give its text")
        given = {key: value for key, value in keys.items() if value not in (None, "")}
        try:
            names = {key: item_id(given[key]) for key in ("item", "worker", "model") if key in given}
        except ValueError:
            raise ValueError("`item`, `worker` and `model` must each be a text or a number") from None
        try:
            return msgspec.convert(given | names | {"text": as_text(given.get("text", ""))}, cls, strict=False)
        except (msgspec.ValidationError, TypeError) as error:
            raise ValueError(str(error)) from None

    @property
    def reply(self) -> Reply:
        # It always has a usage: a live call with none is charged at its worst case, and this one was never sent.
        return Reply(self.text, Usage(self.input_tokens, self.output_tokens), cut_off=self.cut_off, model=self.model)


class Seat(NamedTuple):
    """Where a reply stands among its item's: the nth, from 0, by this worker and model."""

    worker: str
    model: str
    nth: int


def read_recordings(path: Path) -> Iterator[Recording]:
    for line, record in read_records(path):
        try:
            recording = Recording.of(record)
        except ValueError as error:
            raise error_at(path, line, str(error)) from None
        if not recording.item:
            raise error_at(path, line, "the reply has no `item`")
        yield recording


def name_seats(seats: Iterable[Seat]) -> dict[str, Seat]:
    """Give each seat a name of its own: its worker's, where that is enough."""
    seats = list(seats)
    models_of = Counter(seat.worker for seat in seats if not seat.nth)
    repeated = {(seat.worker, seat.model) for seat in seats if seat.nth}
    named: dict[str, Seat] = {}
    for seat in seats:
        worker, model, nth = seat
        name = f"{model}/{worker}" if worker and model and models_of[worker] > 1 else worker or model or "reply"
        if nth or (not worker and (worker, model) in repeated):
            name += f"#{nth + 1}"
        while name in named:
            name += "'"
        named[name] = seat
    return named
