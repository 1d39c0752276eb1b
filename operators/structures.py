"""The identity of values that have a structure: JSON, function calls and code."""

import ast
import json
import textwrap
import warnings
from collections.abc import Callable

from unitledger.operators.mentions import InvalidValueError
from unitledger.operators.numerals import json_number
from unitledger.operators.slots import Json

MAX_DEPTH = 64


def read_json(raw: Json) -> tuple[str, Json]:
    value = _canonical(raw, str)
    return _dumps(value), value


def read_call(raw: Json) -> tuple[str, Json]:
    name = raw.get("name") if isinstance(raw, dict) else None
    if not isinstance(name, str) or not name.strip() or raw.keys() - {"name", "arguments"}:
        raise InvalidValueError('not a call: give {"name": ..., "arguments": {...}}')
    arguments = raw.get("arguments", {})
    if not isinstance(arguments, dict):
        raise InvalidValueError("a call's arguments must be an object")
    # Providers that allow no dot in a function's name write an underscore.
    key = f"{name.strip().replace('.', '_')}({_dumps(_canonical(arguments, _loosely))})"
    return key, {"name": name, "arguments": arguments}


def code_key(code: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a bad escape in the model's code
            return ast.unparse(ast.parse(textwrap.dedent(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two: nested too deeply
        return "\n".join(line.rstrip() for line in code.rstrip().split("\n"))


def _loosely(text: str) -> str:
    """Without case or spacing, but for the space between two numbers."""
    joined = ""
    for word in text.casefold().split():
        joined += " " + word if joined[-1:].isdigit() and word[0].isdigit() else word
    return joined


def _canonical(value: Json, spell: Callable[[str], str], depth: int = 0) -> Json:
    if depth > MAX_DEPTH:
        raise InvalidValueError(f"nested more than {MAX_DEPTH} deep")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return spell(value)
    if isinstance(value, int | float):
        return json_number(value)
    if isinstance(value, list | tuple):
        return [_canonical(member, spell, depth + 1) for member in value]
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return {name: _canonical(value[name], spell, depth + 1) for name in sorted(value)}
    raise InvalidValueError("not JSON")


def _dumps(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
