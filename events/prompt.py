"""Putting a logged prompt back together. What is sent is built by this same code."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest

from unitledger.events.codec import encode
from unitledger.events.evidence import Span
from unitledger.events.facts import Part
from unitledger.events.item import Item, Work
from unitledger.events.messages import Message
from unitledger.operators.slots import Json

PLACEHOLDER = re.compile(r"\{([^\W\d][\w -]*)\}")


def substitute(template: str, texts: Mapping[str, str]) -> str:
    """One pass, so that braces in a document or a reply are never taken for placeholders."""
    return PLACEHOLDER.sub(lambda match: texts.get(match[1], texts.get(match[1].lower(), match[0])), template)


def field_texts(id: str, fields: Mapping[str, Json]) -> dict[str, str]:
    """An item's fields by name, and by that name in lower case: {question} finds a column Question."""
    texts = {"id": id} | {name: as_text(value) for name, value in fields.items()}
    return {name.lower(): text for name, text in texts.items()} | texts


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def exact_prompt(item: Item, work: Work, fill: Mapping[str, Sequence[Part]]) -> str:
    texts = []
    for literal, name in _pieces(item.settings.roles[work.task.role].prompt):
        texts.append(literal)
        for part in fill.get(name, ()):
            texts.append(_text(item, part))
    return "".join(texts)


@lru_cache(maxsize=256)
def _pieces(template: str) -> list[tuple[str, str]]:
    """Each stretch of literal text, with the placeholder that follows it."""
    pieces = PLACEHOLDER.split(template)
    return list(zip_longest(pieces[::2], pieces[1::2], fillvalue=""))


def _text(item: Item, part: Part) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, int):
        return item.texts[part] if part >= 0 else item.header.started.texts[-part - 1]
    if isinstance(part, Span):
        return item.text(part)
    reply = item.work[part.task].reply
    return reply.text if reply else ""


def conversation(prompt: str, work: Work) -> tuple[Message, ...]:
    """The prompt, then each exchange with tools so far."""
    messages = [Message("user", prompt)]
    for call in work.calls:
        if call.tool_results and (reply := call.reply):
            messages.append(Message("assistant", reply.text, reply.tool_calls, handback=reply.handback))
            for index, result in sorted(call.tool_results.items()):
                messages.append(Message("tool", result.text, tool_call_id=reply.tool_calls[index].id))
    return tuple(messages)
