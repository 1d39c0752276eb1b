"""The job that replies from elsewhere would have come from: a role for each worker, and one round."""

from collections.abc import Iterable, Mapping
from typing import Any

from unitledger.errors import InputError
from unitledger.events.settings import Settings
from unitledger.operators.folding import fold
from unitledger.operators.slots import Json
from unitledger.operators.units.base import UnreadableReplyError
from unitledger.operators.units.call_shapes import as_call
from unitledger.operators.units.loose_json import find_json, is_unclosed
from unitledger.operators.units.reasoning import split_reasoning
from unitledger.runtime.jobfile.tables import Table, mistake, table
from unitledger.runtime.models.recordings import Seat
from unitledger.runtime.schemas import CRITIQUE

DEFAULT_SLOT = "answer"
MOST_INFERRED_SLOTS = 100
_EVERY_PASSAGE = 10**9


def worker_tables(seats: Mapping[str, Seat], replies: str, units: Any) -> Table:
    """Samples of one model share a vote. A reply that names no model is taken for its worker's own."""
    models: Table = {}
    roles: Table = {}
    for name, seat in seats.items():
        model = seat.model or seat.worker or name
        while models.get(model, {}).get("model", seat.model) != seat.model:  # a worker bears a model's name
            model += "'"
        models[model] = {"replies": replies, "model": seat.model}
        roles[name] = {
            "model": model,
            "prompt": "{passages}",  # all that is known of it
            "units": units,
            "count": 1,
            "evidence": "shared",
            "window": _EVERY_PASSAGE,
        }
    return {"models": models, "roles": roles, "run": {"rounds": 1, "items_in_flight": 32}}


def slot_tables(slots: Mapping[str, Any] | Iterable[str]) -> Table:
    """Nobody is asked, so a slot needs no question, and a name alone will do."""
    if not isinstance(slots, Mapping):
        slots = {name: {} for name in ([slots] if isinstance(slots, str) else slots)}
    return {name: {"ask": name} | table(keys, f"slots.{name}") for name, keys in slots.items()}


def refuse_checker(settings: Settings) -> None:
    if settings.merge.checker:
        raise mistake("merge.checker", "merging replies calls no model. Run a job for that")


def infer_slots(texts: Iterable[str]) -> Table:
    """The keys of the replies if most are JSON objects, and otherwise one set."""
    names: dict[str, str] = {}
    kinds: dict[str, set[str]] = {}
    lead = 0
    for text in filter(None, texts):
        said = _sole_object(text)
        lead += -1 if said is None else 1
        for key, value in (said or {}).items():
            if key.strip() and key != CRITIQUE and len(kinds) <= MOST_INFERRED_SLOTS:
                kinds.setdefault(names.setdefault(fold(key), key), set()).update(_kinds(value))
    if lead <= 0 or not kinds:
        return {DEFAULT_SLOT: {"many": True}}
    if len(kinds) > MOST_INFERRED_SLOTS:
        raise InputError(f"the replies have more than {MOST_INFERRED_SLOTS} different keys: name the slots")
    return {name: _slot(seen) for name, seen in kinds.items()}


def _sole_object(text: str) -> dict[str, Json] | None:
    """The last JSON object that stands on lines of its own."""
    answer = split_reasoning(text)[1] if "{" in text else ""
    try:
        found = list(find_json(answer))
    except UnreadableReplyError:
        return None
    for value, start, end in reversed(found):
        beside = answer[:start].rpartition("\n")[2] + answer[end:].partition("\n")[0]
        if is_unclosed(value):
            return {}  # it is JSON, but its last key may be cut short
        if isinstance(value, dict) and beside.strip("` \t\r\ufeff") in ("", "json"):
            return {"call": [value]} if as_call(value) and "arguments" in value else value
    return None


def _kinds(value: Json, *, nested: bool = False) -> set[str]:
    match value:
        case None | "":
            return set()
        case bool():
            return {"boolean"}
        case int() | float():
            return {"number"}
        case str():
            return {"text"}
        case {"name": str(), "arguments": _}:
            return {"call"}
        case {"value": inner} if value.keys() <= {"value", "quote", "aliases"}:
            return _kinds(inner, nested=nested)
    if nested:
        return {"json"}
    shape, members = ("keyed", value.values()) if isinstance(value, dict) else ("many", value)
    return {shape}.union(*(_kinds(member, nested=True) for member in members))


def _slot(kinds: set[str]) -> Table:
    types = kinds - {"many", "keyed"}
    kind = "json" if "json" in types else types.pop() if len(types) == 1 else "text"
    return {"type": kind, "many": "many" in kinds, "keyed": "keyed" in kinds and "many" not in kinds}
