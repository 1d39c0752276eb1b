"""Reading a reply: its units become typed proposals, each with the span that supports it.

The result is recorded as fact, so all of this can improve without changing an old job.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from unitledger.events.codec import Event, encode
from unitledger.events.facts import ReplyRead, ValueProposed
from unitledger.events.item import Item, Work
from unitledger.events.messages import Reply
from unitledger.events.settings import Settings
from unitledger.operators.pool import PassageId
from unitledger.operators.slots import Json, Slot
from unitledger.operators.support import find_quote, find_value
from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.units.base import Unit, UnitMap, UnreadableReplyError
from unitledger.operators.units.reasoning import split_reasoning
from unitledger.operators.values import InvalidValueError, entity_key, fold, magnitude, normalize
from unitledger.runtime.prompts import gives_critique
from unitledger.runtime.schemas import CRITIQUE
from unitledger.runtime.user_code import Function, UserCode, describe

# Workers mostly propose the same few values, so each text is typed once: by slot, entity and text.
Met: TypeAlias = dict[tuple[str, str, str], Mapping[str, Any]]

_CRITIQUE_SLOT = Slot(ask="critique")


def unit_map(name: str, code: UserCode) -> UnitMap:
    return UNIT_MAPS.get(name) or _users_map(code.load(name))


def _users_map(function: Function) -> UnitMap:
    """The function takes a reply's text, and returns what a JSON reply would have said."""

    def read(reply: str, slots: Mapping[str, Slot], *, cut_off: bool) -> list[Unit]:
        if cut_off:
            raise UnreadableReplyError("it was cut off, and a user's unit map cannot tell which units closed")
        try:
            said = encode(function(split_reasoning(reply)[1]) or {}).decode()
        except Exception as error:
            raise UnreadableReplyError(f"the unit map raised {describe(error)}") from error
        return UNIT_MAPS["json"](said, slots, cut_off=False)

    return read


def read_reply(item: Item, work: Work, reply: Reply, read_units: UnitMap, met: Met | None = None) -> list[Event]:
    """The task's proposals, and then the event that ends it. An item's replies may share what they have `met`."""
    settings, task = item.settings, work.task
    duty = settings.roles[task.role].duty
    if reply.tool_calls and settings.roles[task.role].tools:
        return [ReplyRead(task=task.number, unreadable="it asked for tools after its last tool step")]
    if duty != "propose":
        options = ("yes", "no") if duty == "check" else settings.graph[0].choices if duty == "select" else ()
        choice = _choice(reply.text, options)
        unclear = "the checker said neither yes nor no" if duty == "check" and not choice else ""
        return [ReplyRead(task=task.number, choice=choice, unreadable=unclear)]

    slots = {name: settings.slots[name] for name in task.slots}
    if gives_critique(settings, task):
        slots[CRITIQUE] = _CRITIQUE_SLOT
    try:
        units = read_units(reply.text or _calls_as_text(reply), slots, cut_off=reply.cut_off)
    except UnreadableReplyError as error:
        return [ReplyRead(task=task.number, unreadable="" if _answers_other_slots(settings, reply) else str(error))]

    reader = _Reader(item, task.number, [*task.passages, *work.tool_passages], {} if met is None else met)
    proposals: dict[tuple[str, str, str], ValueProposed] = {}
    critiques = []
    for unit in units:
        if unit.slot == CRITIQUE:
            critiques.append(str(unit.value))
            continue
        proposal = reader.propose(unit)
        identity = proposal.slot, proposal.entity, proposal.key
        if identity not in proposals or (proposals[identity].fault and not proposal.fault):
            proposals[identity] = proposal
    return [*proposals.values(), ReplyRead(task=task.number, critique=" ".join(critiques))]


def _answers_other_slots(settings: Settings, reply: Reply) -> bool:
    """A JSON object that leaves out every slot asked says "not here" of each."""
    try:
        UNIT_MAPS["json"](reply.text, settings.slots, cut_off=reply.cut_off)
    except UnreadableReplyError:
        return False
    return True


def typed(settings: Settings, name: str, raw: Json, entity: str = "") -> dict[str, Any]:
    """The fields of a `Value`. Raises InvalidValueError."""
    slot = settings.slots[name]
    key, value = normalize(slot, raw)
    fields = {"slot": name, "value": value, "key": key}
    if slot.keyed:
        if not entity.strip():
            raise InvalidValueError("it names no entity")
        fields.update(entity=entity_key(slot, entity), label=entity)
    if slot.tolerance or (settings.constraints and any(name in c.coupled_slots for c in settings.constraints)):
        fields["size"] = magnitude(slot, value)
    return fields


class _Reader:
    def __init__(self, item: Item, task: int, passages: Sequence[PassageId], met: Met) -> None:
        self._item, self._task, self._passages, self._met = item, task, passages, met
        self._spans = [item.span(passage) for passage in passages]
        self._texts = [item.text(span) for span in self._spans]

    def propose(self, unit: Unit) -> ValueProposed:
        try:
            fields = self._typed(unit)
        except InvalidValueError as error:
            written = (unit.value if isinstance(unit.value, str) else repr(unit.value))[:200]
            # The mark keeps it apart from any normalized value.
            return ValueProposed(
                task=self._task, slot=unit.slot, value=written, key=f"?{written}", fault="invalid", detail=str(error)
            )
        slot = self._item.settings.slots[unit.slot]
        if unit.aliases:
            aliases = {fold(alias) for alias in unit.aliases} - {"", fields["key"]}
            fields = {**fields, "aliases": tuple(sorted(aliases))}
        if self._texts or slot.required_support(has_documents=bool(self._item.passages)) != "none":
            fields = {**fields, **self._support(slot, unit, fields["value"])}
        return ValueProposed(task=self._task, **fields)

    def _typed(self, unit: Unit) -> Mapping[str, Any]:
        if not isinstance(unit.value, str):
            return typed(self._item.settings, unit.slot, unit.value, unit.entity)
        if (fields := self._met.get(key := (unit.slot, unit.entity, unit.value))) is None:
            fields = self._met[key] = typed(self._item.settings, unit.slot, unit.value, unit.entity)
        return fields

    def _support(self, slot: Slot, unit: Unit, value: Json) -> dict[str, Any]:
        required = slot.required_support(has_documents=bool(self._item.passages))
        match = find_quote(unit.quote, self._texts) if required == "quote" else find_value(slot, value, self._texts)
        if match:
            start = self._spans[match.passage].start
            span = start + match.start, start + match.end
            return {"passage": self._passages[match.passage], "span": span, "match": match.quality}
        if required == "none":
            return {}
        missing = "the value is" if required == "value" else "its quote is" if unit.quote else ""
        return {"fault": "unsupported", "detail": f"{missing} not in the passages" if missing else "it has no quote"}


def _calls_as_text(reply: Reply) -> str:
    """A model that was given tools through `extra` answers with native calls, and no text."""
    calls = (f'{{"name": {encode(call.name).decode()}, "arguments": {call.arguments}}}' for call in reply.tool_calls)
    return f"[{', '.join(calls)}]" if reply.tool_calls else ""


def _choice(text: str, options: Iterable[str]) -> str:
    """The option that the reply opens with, or else the only one that it names."""
    answer = split_reasoning(text)[1].strip(" \n\"'*`.")
    found = {option: re.search(rf"(?<!\w){re.escape(option)}(?!\w)", answer, re.IGNORECASE) for option in options}
    starts = {option: match.start() for option, match in found.items() if match}
    opening = [option for option, start in starts.items() if start == 0]
    return max(opening, key=len) if opening else next(iter(starts)) if len(starts) == 1 else ""
