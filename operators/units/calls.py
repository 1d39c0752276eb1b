"""The `calls` unit map: function calls, in Python syntax, in JSON, or in a provider's own shape."""

import re
from collections.abc import Iterator, Mapping

from unitledger.operators.slots import Json, Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.call_shapes import Call, as_call
from unitledger.operators.units.json_object import read_object
from unitledger.operators.units.loose_json import MAX_DEPTH, find_json, is_unclosed
from unitledger.operators.units.markdown import final_part
from unitledger.operators.units.python_source import FLAGS, STRING
from unitledger.operators.units.wording import is_refusal, says_absent, sole_slot

_OPENING = re.compile(
    r"""(?<![\w.-])(?<!def )(?!print\()[^\W\d][\w.-]*+\("""
    r"""(?=\s*+(?:(?P<named>\w++\s*+=)|[\w.]++\(|[-)\d"'\[{]))"""
)
_BRACKET = re.compile(rf"{STRING}|[()\[\]{{}}]", FLAGS)
# What precedes a call that stands as code, as opposed to one that a sentence mentions.
_CODE_POSITION = re.compile(r"(?:\n[ \t]*+(?:[-*] |\d++\. |\w++ = )?`*+|\[|\A[\s,\]]*+)\s*+\Z")
_ECHO = re.compile(r"func(?:tion)?(?:_name)?\d*")
_CONTAINERS = ("choices", "candidates", "message", "content", "parts", "output", "tool_calls", "calls")


def read_calls(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if (name := sole_slot(slots, "call")) is None:
        return None
    text = final_part(answer).replace("\\_", "_")  # some models escape code as if it were Markdown
    opening, brace = _OPENING.search(text), text.find("{")
    # Either syntax may stand inside the other's arguments, so the one that starts first is tried first.
    calls = _python_calls(text) if opening and opening.start() < brace else []
    if brace >= 0 and not calls:
        values = [found.value for found in find_json(text)]
        if any(not as_call(value) and read_object(value, slots) for value in values):
            return None
        calls = [call for value in values for call in _json_calls(value)]
        if not calls and any(map(is_unclosed, values)):
            return None
    calls = calls or _python_calls(text)
    if not calls:
        return [] if text.strip() and says_absent(text) else None
    return [Unit(name, call) for call in calls]


def _json_calls(value: Json) -> Iterator[Call]:
    if isinstance(value, list):
        for member in value:
            yield from _json_calls(_named_by_key(member))
    elif isinstance(value, dict):
        if call := as_call(value):
            yield call
        else:
            for key in _CONTAINERS:
                yield from _json_calls(value.get(key))


def _named_by_key(member: Json) -> Json:
    """Read {function: arguments}, unless the key is one that providers wrap calls in."""
    if isinstance(member, dict) and len(member) == 1 and not as_call(member):
        ((name, arguments),) = member.items()
        if name not in (*_CONTAINERS, "error") and isinstance(arguments, dict) and not is_unclosed(arguments):
            return {"name": name, "arguments": arguments}
    return member


def _python_calls(text: str) -> list[Json]:
    """List the calls that stand as code or, if none does, those that sentences mention.

    A call that never closes ends the list: what follows may be its arguments, as in a reply that was cut off.
    """
    standing: list[Json] = []
    mentioned: list[Json] = []
    position = 0
    while (opening := _OPENING.search(text, position)) and (end := _closing(text, opening.end())):
        source = text[opening.start() : end]
        call = as_call(source)
        gap = text[position : opening.start()]
        stands = _CODE_POSITION.search(gap[-80:]) and (position == 0 or standing or gap.strip(", "))
        position = end
        if call and _ECHO.fullmatch(call["name"]) and "value" in source:
            continue
        if stands and (opening["named"] or (call and text[end : end + 1] in ",]`;\n")):
            standing.append(call or source)  # a broken call stays as text, for typing to refuse by name
        elif call and opening["named"]:
            mentioned.append(call)
    if any(isinstance(call, dict) for call in standing):
        return standing
    return [] if is_refusal(text) else mentioned


def _closing(text: str, start: int) -> int | None:
    depth = 1
    for token in _BRACKET.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            return token.end()
        if depth > MAX_DEPTH:
            break
    return None
