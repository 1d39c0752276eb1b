"""Normal forms: what a proposed value means, and when two proposals are the same value."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache

import regex
from msgspec.structs import replace

from unitledger.operators.dates import read_date
from unitledger.operators.durations import read_duration
from unitledger.operators.folding import fold
from unitledger.operators.mentions import InvalidValueError
from unitledger.operators.numerals import json_number, read_number
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json, Slot, SlotType
from unitledger.operators.structures import code_key, read_call, read_json

__all__ = ["InvalidValueError", "check_slot", "entity_key", "fold", "magnitude", "normalize", "with_size"]

MAX_SCALAR_CHARS = 400  # a number, a date or a duration
MAX_TEXT_CHARS = 20_000
MAX_STRUCTURE_CHARS = 200_000
MOST_MATCHING_S = 1  # a pattern such as (a|aa)+ can backtrack for years

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNSEEN = dict.fromkeys([*range(0x20), 0x7F], " ") | dict.fromkeys(map(ord, "\x02\xad\u200b\ufeff\ufffe"), "")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+\u2212]?\d[\d.,\s]*")


def normalize(slot: Slot, raw: Json) -> tuple[str, Json]:
    """A proposal's key and its typed value. Proposals with equal keys are the same value.

    Raises InvalidValueError if the proposal does not fit the slot.
    """
    if raw is None:
        raise InvalidValueError("no value")
    key, value = _READERS[slot.type](slot, raw)
    if slot.minimum is not None or slot.maximum is not None:
        _check_bounds(slot, value)
    if slot.pattern is not None:
        _check_pattern(slot.pattern, value if isinstance(value, str) else key)
    return key, value


def entity_key(slot: Slot, entity: str) -> str:
    """What tells the entities of a keyed slot apart. In code, case and punctuation matter."""
    return entity if slot.type == "code" else fold(entity)


def magnitude(slot: Slot, value: Json) -> float | None:
    """The size of a normalized value, if it has one. Dates and durations are measured in days."""
    if slot.type == "number":
        return float(value)
    if slot.type == "date":
        return float(date.fromisoformat(value).toordinal())
    if slot.type == "duration":
        return read_duration(value, ".").days
    if slot.type == "text" and len(value) <= MAX_SCALAR_CHARS and _NUMERIC.fullmatch(value):
        try:
            return float(read_number(value, slot.decimal))
        except InvalidValueError:
            return None
    return None


def with_size(slot: Slot, value: Value) -> Value:
    return replace(value, size=magnitude(slot, value.value))


def check_slot(slot: Slot) -> None:
    """Raise InvalidValueError if a slot's own bounds or pattern are wrong, and would refuse every value."""
    bounds = [_bound(slot.type, bound) for bound in (slot.minimum, slot.maximum) if bound is not None]
    if bounds and slot.type not in ("number", "date", "duration", "text"):
        raise InvalidValueError(f"a {slot.type} slot has no minimum or maximum")
    if bounds != sorted(bounds):
        raise InvalidValueError(f"the minimum {slot.minimum} is above the maximum {slot.maximum}")
    try:
        regex.compile(slot.pattern or "")
    except regex.error as error:
        raise InvalidValueError(f"the pattern is not a regular expression: {error}") from None


def _check_pattern(pattern: str, text: str) -> None:
    try:
        if not regex.fullmatch(pattern, text, timeout=MOST_MATCHING_S):
            raise InvalidValueError(f"does not match the pattern {pattern}")
    except TimeoutError:
        raise InvalidValueError(f"the pattern {pattern} did not match within {MOST_MATCHING_S} s") from None


def _check_bounds(slot: Slot, value: Json) -> None:
    size = value if slot.type == "number" else magnitude(slot, value)  # a float would round a large int
    if size is None:
        raise InvalidValueError("not a number")
    if slot.minimum is not None and size < _bound(slot.type, slot.minimum):
        raise InvalidValueError(f"below the minimum {slot.minimum}")
    if slot.maximum is not None and size > _bound(slot.type, slot.maximum):
        raise InvalidValueError(f"above the maximum {slot.maximum}")


@lru_cache(maxsize=256)
def _bound(kind: SlotType, bound: int | float | str) -> float:
    try:
        if kind == "date":
            return read_date(str(bound), None).toordinal()
        if kind == "duration":
            return read_duration(str(bound), ".").days
        return read_number(bound, ".") if isinstance(bound, str) else bound
    except InvalidValueError as error:
        raise InvalidValueError(f"the slot's bound {bound} is wrong: {error}") from None


def _storable(text: str, most_chars: int) -> str:
    if len(text) > most_chars:
        raise InvalidValueError(f"longer than {most_chars:,} characters")
    if not text.isascii() and _SURROGATE.search(text):
        raise InvalidValueError("not valid Unicode")
    return text


def _spelling(slot: Slot, raw: Json, most_chars: int = MAX_SCALAR_CHARS) -> str:
    """A scalar as tidy text, or the canonical spelling of which it is an alias."""
    if isinstance(raw, str):
        text = _storable(raw, most_chars)
        text = " ".join((text if text.isprintable() else text.translate(_UNSEEN)).split())
    elif isinstance(raw, bool):
        text = str(raw).lower()
    elif isinstance(raw, int | float):
        text = str(json_number(raw))
    else:
        raise InvalidValueError(f"not a single {slot.type} value")
    if not text:
        raise InvalidValueError("no value")
    return _canonical_by_key(tuple(slot.aliases.items())).get(fold(text), text) if slot.aliases else text


@lru_cache(maxsize=256)
def _canonical_by_key(aliases: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str]:
    others = {fold(other): canonical for canonical, spellings in aliases for other in spellings}
    return others | {fold(canonical): canonical for canonical, _ in aliases}


def _text(slot: Slot, raw: Json) -> tuple[str, Json]:
    text = _spelling(slot, raw, MAX_TEXT_CHARS)
    return fold(text), text


def _number(slot: Slot, raw: Json) -> tuple[str, Json]:
    is_number = isinstance(raw, int | float) and not isinstance(raw, bool)
    number = json_number(raw) if is_number else read_number(_spelling(slot, raw), slot.decimal)
    return str(number), number


def _date(slot: Slot, raw: Json) -> tuple[str, Json]:
    iso = read_date(_spelling(slot, raw), slot.date_order).isoformat()
    return iso, iso


def _duration(slot: Slot, raw: Json) -> tuple[str, Json]:
    duration = read_duration(_spelling(slot, raw), slot.decimal)
    if slot.decimal == ",":  # or "1.125 years", proposed again, would be read as 1125
        return duration.key, re.sub(r"\.\d{3}\b", r"\g<0>0", str(duration))
    return duration.key, str(duration)


def _boolean(slot: Slot, raw: Json) -> tuple[str, Json]:
    value = _BOOLEANS.get(_spelling(slot, raw).lower().strip(".!\"'*"))
    if value is None:
        raise InvalidValueError("not true or false")
    return str(value).lower(), value


def _choice(slot: Slot, raw: Json) -> tuple[str, Json]:
    key, text = _text(slot, raw)
    alike = _choices_by_key(slot.choices).get(key, [])
    if len(alike) == 1:
        return key, alike[0]
    if text in alike:  # choices that differ only in case or punctuation, such as "mW" and "MW"
        return text, text
    raise InvalidValueError(f"not one of: {', '.join(slot.choices)}")


@lru_cache(maxsize=256)
def _choices_by_key(choices: tuple[str, ...]) -> dict[str, list[str]]:
    by_key: dict[str, list[str]] = {}
    for choice in choices:
        by_key.setdefault(fold(choice), []).append(choice)
    return by_key


def _code(_: Slot, raw: Json) -> tuple[str, Json]:
    if not isinstance(raw, str) or not raw.strip():
        raise InvalidValueError("not code")
    return code_key(_storable(raw, MAX_STRUCTURE_CHARS)) or raw.strip(), raw


def _structure(slot: Slot, raw: Json) -> tuple[str, Json]:
    key, value = read_call(raw) if slot.type == "call" else read_json(raw)
    return _storable(key, MAX_STRUCTURE_CHARS), value


_READERS: dict[SlotType, Callable[[Slot, Json], tuple[str, Json]]] = {
    "text": _text,
    "number": _number,
    "date": _date,
    "duration": _duration,
    "boolean": _boolean,
    "choice": _choice,
    "code": _code,
    "call": _structure,
    "json": _structure,
}
