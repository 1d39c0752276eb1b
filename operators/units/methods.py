"""The `methods` unit map: each method of a Python class, with its name as the entity."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.python_source import FLAGS, STRING, parse
from unitledger.operators.units.wording import sole_slot

_STRING_OR_COMMENT = re.compile(rf"{STRING}|\#[^\n]*+", FLAGS)
_DEF = re.compile(r"(?:async\s++)?def\s++(\w++)\s*+[(\[]")
_CLASS = re.compile(r"class\s++(\w++)\s*+[(:\[]")
_ADDS_TO_NAME = re.compile(r"^@(?:\w++\.(?:setter|getter|deleter)|(?:typing\.)?overload)\b", re.MULTILINE)


class _Method(NamedTuple):
    owner: str  # the class, or "" outside one
    name: str
    source: str


def read_methods(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if (target := sole_slot(slots, "code")) is None:
        return None
    classes: dict[str, dict[str, str]] = {}
    for owner, name, source in _methods(answer, cut_off or answer.count("```") == 1):
        methods = classes.setdefault(owner, {})
        # As in Python, the last definition wins; but a property's parts, and overloads, are one unit.
        earlier = methods.get(name, "")
        joins = earlier and (_ADDS_TO_NAME.search(source) or "overload\n" in earlier)
        methods[name] = f"{earlier}\n\n{source}" if joins else source
    if not classes:
        return None
    asked = set(re.findall(r"\w+", slots[target].ask))
    owner = max(classes, key=lambda c: (c in asked, "Test" not in c, bool(c), len(classes[c])))
    return [Unit(target, source, name) for name, source in classes[owner].items()]


def _methods(text: str, cut_off: bool) -> Iterator[_Method]:
    """Find methods by their indentation, so that prose, or one broken method, costs no other."""
    lines = text.split("\n")
    code = _STRING_OR_COMMENT.sub(_mask, text).split("\n")
    owners: list[tuple[int, str]] = []
    decorated_from: int | None = None
    row = 0
    while row < len(code):
        statement, indent = code[row].strip(), _indent(code[row])
        end = row + 1
        while statement and owners and indent <= owners[-1][0] and not statement.startswith((")", '"')):
            owners.pop()
        if statement.startswith("@"):
            decorated_from = row if decorated_from is None else decorated_from
            end, _ = _block_end(code, row)
        elif statement:
            if opened := _CLASS.match(statement):
                owners.append((indent, opened[1]))
            elif defined := _DEF.match(statement):
                end, followed = _block_end(code, row)
                block = lines[row if decorated_from is None else decorated_from : end]
                source = "\n".join(line.removeprefix(lines[row][:indent]) for line in block).rstrip()
                if (followed or not cut_off) and parse(source):
                    yield _Method(owners[-1][1] if owners else "", defined[1], source)
            decorated_from = None
        row = end


def _block_end(code: list[str], first: int) -> tuple[int, bool]:
    """Return the row after the block's last, and whether anything follows it."""
    end, indent = first + 1, _indent(code[first])
    for row in range(first + 1, len(code)):
        if statement := code[row].strip():
            if _indent(code[row]) <= indent and not statement.startswith((")", "]", "}", '"')):
                return end, True
            end = row + 1
    return end, False


def _mask(found: re.Match[str]) -> str:
    """Blank a comment, and leave one quote on each line of a string."""
    return "" if found[0].startswith("#") else '"' + '\n"' * found[0].count("\n")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
