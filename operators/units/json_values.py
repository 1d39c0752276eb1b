"""The units in the JSON value that a reply gives for one slot."""

from collections.abc import Iterator

from unitledger.operators.slots import Json, Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.call_shapes import as_call
from unitledger.operators.units.loose_json import UNCLOSED, Repeated, is_unclosed
from unitledger.operators.units.wording import says_absent

# What may stand beside "value" in the richer form. Any other key could change the value's meaning.
_NOTES = frozenset(
    {"value", "quote", "aliases", "unit", "confidence", "evidence", "source", "page", "reason", "reasoning"}
    | {"explanation", "reading", "question", UNCLOSED}
)
_ENTITY_KEYS = ("entity", "name", "key")


def units_in(name: str, slot: Slot, value: Json) -> Iterator[Unit]:
    return _entries(name, slot, value, "") if slot.keyed else _members(name, slot, value, "", "", slot.many)


def _members(name: str, slot: Slot, value: Json, entity: str, quote: str, many: bool) -> Iterator[Unit]:
    if slot.type == "call" and (call := as_call(value)):
        yield Unit(name, call, entity, quote)
        return
    if isinstance(value, str):
        if value != UNCLOSED and not says_absent(value, slot):
            yield Unit(name, value, entity, quote)
        return
    structured = slot.type in ("json", "call")
    if isinstance(value, dict) and not structured and "value" not in value:
        value = _with_value_key(name, value)
    if isinstance(value, Repeated):
        for repeat in value:
            yield from _members(name, slot, repeat, entity, quote, many)
    elif isinstance(value, list) and (many or not structured):
        for member in value:
            yield from _members(name, slot, member, entity, quote, False)
    elif value is None or value in ([], {}) or is_unclosed(value):
        return
    elif _is_rich(value) and (not structured or value.keys() == {"value", "quote"}):
        for unit in _members(name, slot, value["value"], entity, _quote(value) or quote, many):
            stated = f"{unit.value} {value['unit']}" if value.get("unit") else unit.value
            yield Unit(name, stated, entity, unit.quote, unit.aliases or _aliases(value))
    else:
        yield Unit(name, value, entity, quote)


def _entries(name: str, slot: Slot, value: Json, quote: str) -> Iterator[Unit]:
    if isinstance(value, list):
        for row in value:
            if isinstance(value, Repeated):
                yield from _entries(name, slot, row, quote)
            elif not is_unclosed(row):
                yield from _entries(name, slot, _row_as_entry(row), quote)
    elif not isinstance(value, dict):
        yield from _members(name, slot, value, "", quote, False)
    elif is_unclosed(value) and value.keys() <= _NOTES.union(_ENTITY_KEYS):
        return
    elif _is_rich(value) and (value["value"] is None or isinstance(value["value"], list | dict)):
        yield from _entries(name, slot, value["value"], _quote(value))
    else:
        for entity, cell in (_row_as_entry(value) if "value" in value else value).items():
            if entity != UNCLOSED:
                yield from _members(name, slot, cell, entity, quote, slot.many)


def _row_as_entry(row: Json) -> Json:
    """Turn a pair, or a record such as {"name": …, "value": …}, into {entity: value}."""
    if isinstance(row, list) and len(row) == 2 and isinstance(row[0], str | int):
        return {str(row[0]): row[1]}
    if not isinstance(row, dict) or len(row) < 2:
        return row
    key = next((key for key in _ENTITY_KEYS if key in row), next(iter(row)))
    rest = {other: cell for other, cell in row.items() if other != key}
    if key in _NOTES or not isinstance(row[key], str | int):
        return row
    if _is_rich(rest):
        return {str(row[key]): rest if len(rest) > 1 else rest["value"]}
    if len(rest) == 1:
        return {str(row[key]): rest.popitem()[1]}
    return {str(row[key]): rest} if key in _ENTITY_KEYS else row


def _with_value_key(name: str, member: dict[str, Json]) -> dict[str, Json]:
    """Read {"name": …, "quote": …} and the like as the richer form."""
    others = member.keys() - _NOTES
    if len(others) != 1 or not others <= {"answer", "name", "text", "claim", name}:
        return member
    return {"value" if key in others else key: part for key, part in member.items()}


def _is_rich(value: Json) -> bool:
    return isinstance(value, dict) and "value" in value and value.keys() <= _NOTES


def _aliases(rich: dict[str, Json]) -> tuple[str, ...]:
    aliases = rich.get("aliases")
    if not isinstance(aliases, list):
        return ()
    return tuple(alias for alias in aliases if isinstance(alias, str) and alias != UNCLOSED)


def _quote(rich: dict[str, Json]) -> str:
    quote = rich.get("quote")
    return quote if isinstance(quote, str) else ""
