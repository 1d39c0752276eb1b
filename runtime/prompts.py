"""What goes into a prompt's placeholders."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from unitledger.events.codec import Event, encode
from unitledger.events.decisions import Task
from unitledger.events.facts import Part, ReplyOf, TextStored
from unitledger.events.header import Header
from unitledger.events.item import Item, Work
from unitledger.events.prompt import PLACEHOLDER, as_text, conversation, exact_prompt, field_texts, substitute
from unitledger.events.settings import Settings
from unitledger.operators.pool import PassageId, Value
from unitledger.operators.slots import Slot
from unitledger.operators.units import FORMS
from unitledger.runtime.models.base import Request, ToolSpec
from unitledger.runtime.schemas import CRITIQUE, reply_schema

BUILT_IN = (
    "slots",
    "ask",
    "format",
    "passages",
    "bare_passages",
    "known",
    "replies",
    "fields",
    "id",
    "worker",
    "roles",
    "claim",
)
_OWN = frozenset({"passages", "bare_passages", "replies", "worker", "claim"})  # differ from worker to worker
_SHORT = 24  # a text this short is cheaper to repeat than to store

_HINTS = {
    "text": "text",
    "number": "a number",
    "date": "a date, as YYYY-MM-DD",
    "duration": 'a duration, such as "6 weeks"',
    "boolean": "true or false",
    "call": 'a function call, as {"name": …, "arguments": {…}}',
    "code": "source code",
    "json": "any JSON",
}
_JSON_FORM = (
    "Reply with one JSON object, with a key for each question above. "
    "Give null where you have no answer, and do not guess."
)
_QUOTE_FORM = ' Where a quote is asked for, give {"value": …, "quote": "the exact words that show it"}.'
_CRITIQUE_FORM = f' Under "{CRITIQUE}", say what others should watch out for, without giving your answers.'
_DUTY_FORMS = {
    "comment": "Reply in a few plain sentences.",
    "select": "Reply with the name of one role, and nothing else.",
    "check": 'Reply "yes" or "no", and nothing else.',
}


def shared_texts(settings: Settings) -> tuple[str, ...]:
    """The parts of prompts that hold nothing of any item, and so are stored once for the job."""
    slots = settings.slots.items()
    lines = (_slot_line(name, slot, slot.ask, quote=slot.support == "quote") for name, slot in slots)
    forms = (_JSON_FORM, _QUOTE_FORM, _CRITIQUE_FORM, *_DUTY_FORMS.values())
    own_forms = (FORMS.get(role.units, "") for role in settings.roles.values())
    return tuple(dict.fromkeys(text for text in (*lines, *forms, *own_forms) if text))


def gives_critique(settings: Settings, task: Task) -> bool:
    return any((task.step or task.role) in step.critiques for step in settings.graph)


class PromptKit:
    """What all of a job's prompts share."""

    def __init__(self, header: Header) -> None:
        self._settings = header.settings
        self.stored = {text: -number for number, text in enumerate(header.started.texts, 1)}
        self.placeholders = {
            name: tuple(dict.fromkeys(PLACEHOLDER.findall(role.prompt))) for name, role in self._settings.roles.items()
        }
        self.schema = lru_cache(1024)(partial(reply_schema, self._settings))
        self.placed_fields = lru_cache(1024)(self._placed_fields)

    def _placed_fields(self, role: str, slots: tuple[str, ...]) -> set[str]:
        in_asks = [name for slot in slots for name in PLACEHOLDER.findall(self._settings.slots[slot].ask)]
        return {
            name.lower() for name in (*in_asks, *self.placeholders[role]) if name in in_asks or name not in BUILT_IN
        }


class Prompter:
    """Fills in one item's prompts, storing each repeated text through `record` on its first use."""

    def __init__(self, kit: PromptKit, item: Item, record: Callable[[Event], None]) -> None:
        self._kit, self._item, self._record = kit, item, record
        self._settings = item.settings
        self._stored = {text: number for number, text in enumerate(item.texts)}
        self._fields = field_texts(item.opened.id, item.opened.fields)
        self._round = 0
        self._common: dict[object, dict[str, tuple[Part, ...]]] = {}  # to the workers of a step, in this round

    def request(
        self, work: Work, passages: Sequence[PassageId], tools: tuple[ToolSpec, ...] = ()
    ) -> tuple[dict[str, tuple[Part, ...]], Request]:
        """The prompt as it is logged, and the request that is built from that."""
        item, task, fill = self._item, work.task, self._fill(work, passages)
        return fill, Request(
            messages=conversation(exact_prompt(item, work, fill), work),
            schema=self._schema(task),
            tools=tools,
            item=item.opened.id,
            fields=item.opened.fields,
            role=task.role,
            worker=task.worker,
            round=work.round,
            slots=task.slots,
            passages=tuple([item.text(item.span(passage)) for passage in passages]),
        )

    def _fill(self, work: Work, passages: Sequence[PassageId]) -> dict[str, tuple[Part, ...]]:
        task = work.task
        if work.round != self._round:
            self._round, self._common = work.round, {}
        common = self._common.setdefault((task.role, task.step, task.slots), {})
        fill = {}
        for name in self._kit.placeholders[task.role]:
            if (parts := common.get(name)) is None:
                parts = tuple([part for part in self._parts(name, work, passages) if part != ""])
                if name not in _OWN:
                    common[name] = parts
            if parts:
                fill[name] = parts
        return fill

    def _schema(self, task: Task) -> dict[str, Any] | None:
        return self._kit.schema(task.role, task.slots, bool(self._item.passages), gives_critique(self._settings, task))

    def _parts(self, placeholder: str, work: Work, passages: Sequence[PassageId]) -> Iterable[Part]:
        task = work.task
        match placeholder:
            case "slots":
                return [part for name in task.slots for part in self._question(name)]
            case "ask":
                return [self._store("\n".join(map(self._ask, task.slots)))]
            case "format":
                return map(self._store, self._form(task))
            case "passages":
                return self._passages(passages)
            case "bare_passages":
                return [part for passage in passages for part in ("\n\n", self._item.span(passage))][1:]
            case "known":
                return [self._store(self._known_values())]
            case "replies":
                return self._replies(task)
            case "fields":
                return [self._store(self._other_fields(task))]
            case "worker":
                return [work.worker]
            case "roles":
                return [self._store(self._roles_after(task))]
            case "claim":
                return [_shown(task.claim) if task.claim else ""]
        return [self._store(self._fields.get(placeholder) or self._fields.get(placeholder.lower(), ""))]

    def _store(self, text: str) -> Part:
        if len(text) <= _SHORT:
            return text
        if text in self._kit.stored:
            return self._kit.stored[text]
        if text not in self._stored:
            self._stored[text] = len(self._item.texts)
            self._record(TextStored(text=text))
        return self._stored[text]

    def _ask(self, name: str) -> str:
        return substitute(self._settings.slots[name].ask, self._fields)

    def _other_fields(self, task: Task) -> str:
        """The item's fields that the prompt and its questions do not already place."""
        names = self._item.opened.fields or (() if self._item.passages else ["id"])
        placed = self._kit.placed_fields(task.role, task.slots)
        return _block("About the item:", (f"{n}: {self._fields[n]}" for n in names if n.lower() not in placed))

    def _needs_quote(self, name: str) -> bool:
        return self._settings.slots[name].required_support(has_documents=bool(self._item.passages)) == "quote"

    def _question(self, name: str) -> list[Part]:
        line = _slot_line(name, self._settings.slots[name], self._ask(name), quote=self._needs_quote(name))
        gap = self._item.gaps.get(name)
        note = f"  Refused before: {gap.detail}\n" if gap and gap.detail else ""
        return [self._store(line), self._store(note)]

    def _form(self, task: Task) -> list[str]:
        role = self._settings.roles[task.role]
        if form := _DUTY_FORMS.get(role.duty) or FORMS.get(role.units):
            return [form]
        quotes, critique = any(map(self._needs_quote, task.slots)), gives_critique(self._settings, task)
        return [_JSON_FORM, _QUOTE_FORM * quotes, _CRITIQUE_FORM * critique]

    def _passages(self, passages: Sequence[PassageId]) -> list[Part]:
        parts: list[Part] = []
        several_documents = len(self._item.opened.documents) + len(self._item.header.corpus) > 1
        for place, passage in enumerate(passages):
            if several_documents and (not place or passages[place - 1][0] != passage[0]):
                parts.append(self._store(f"[{self._item.document(passage[0]).name}]\n"))
            parts += [self._item.span(passage), "\n\n"]
        return ["<passages>\n", *parts[:-1], "\n</passages>\n\n"] if parts else []

    def _known_values(self) -> str:
        lines = (f"- {slot}: {'; '.join(map(_shown, values))}" for slot, values in self._item.known.items())
        return _block("Already found, so not to be given again:", lines)

    def _replies(self, task: Task) -> list[Part]:
        parts: list[Part] = []
        for number in (*task.after, *task.critiques):
            work = self._item.work[number]
            if work.read:
                whole = number in task.after or self._settings.roles[work.task.role].duty == "comment"
                said = ReplyOf(number) if whole else self._store(work.read.critique)
                parts += [f'<reply from="{work.worker}">\n', said, "\n</reply>\n\n"]
        return parts

    def _roles_after(self, task: Task) -> str:
        own = task.step or task.role
        names = [name for step in self._settings.graph if step.name == own for name in step.choices]
        names += [step.role for step in self._settings.graph if own in (*step.after, *step.critiques)]
        return "\n".join(f"- {name}: {self._settings.roles[name].description}".rstrip(": ") for name in names)


def _block(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{heading}\n{body}\n\n" if body else ""


def _shown(value: Value) -> str:
    return f"{value.label}: {as_text(value.value)}" if value.label else as_text(value.value)


def _slot_line(name: str, slot: Slot, ask: str, *, quote: bool) -> str:
    hint = _HINTS.get(slot.type) or f"one of {encode(slot.choices).decode()}"
    shape = "an object from each name to " if slot.keyed else "a list, each " if slot.many else ""
    return f"- {name} ({shape}{hint}{', with a quote' * quote}): {ask}\n"
