"""One function call, from any of the ways to write it, as {"name": …, "arguments": {…}}."""

import ast
import keyword
import re

import msgspec

from unitledger.operators.slots import Json
from unitledger.operators.units.loose_json import decode, is_unclosed
from unitledger.operators.units.python_source import FLAGS, STRING, parse

Call = dict[str, Json]

_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
_ENVELOPES = ("function", "function_call", "functionCall", "toolUse")
_CALL = re.compile(r"([^\W\d][\w.-]*+)(\(.*\))", re.DOTALL)
_RESERVED = re.compile(rf"{STRING}|\b(?P<name>{'|'.join(keyword.kwlist)})(?=\s*+=)", FLAGS)
_ESCAPED = "_reserved_word_"
_WORDS = {"true": True, "false": False, "null": None}


def as_call(value: Json) -> Call | None:
    if isinstance(value, str):
        return _from_python(value.strip())
    if not isinstance(value, dict) or is_unclosed(value):
        return None
    for envelope in _ENVELOPES:
        if isinstance(value.get(envelope), dict):
            return as_call(value[envelope])
    name = value.get("name", value.get("function"))
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    if not isinstance(name, str) or "description" in value:  # a description marks a function's definition
        return None
    if key is None and not value.keys() <= {"name", "type", "id"}:
        return None
    arguments = value.get(key) or {}
    if isinstance(arguments, str):
        try:
            arguments = decode(arguments)
        except msgspec.DecodeError:
            return None
    return {"name": name, "arguments": arguments} if isinstance(arguments, dict) else None


def _from_python(source: str) -> Call | None:
    written = _CALL.fullmatch(source)
    if not written:
        return None
    # An API may name an argument `from`, which Python cannot.
    code = "f" + _RESERVED.sub(lambda found: found[0] + (_ESCAPED if found["name"] else ""), written[2])
    match parse(code):
        case ast.Expr(ast.Call(ast.Name(), positional, named)) if all(argument.arg for argument in named):
            nodes = {str(position): node for position, node in enumerate(positional)}
            nodes |= {str(argument.arg).removesuffix(_ESCAPED): argument.value for argument in named}
            lines = code.encode().splitlines(keepends=True)
            return {
                "name": written[1],
                "arguments": {key: _value(node, lines) for key, node in nodes.items()},
            }
    return None


def _value(node: ast.expr, lines: list[bytes]) -> Json:
    """Turn a literal into JSON. Any other expression stays as its source text."""
    match node:
        case ast.Constant(None | bool() as value):
            return value
        case ast.Constant(str(text)) if not re.search("[\ud800-\udfff]", text):
            return text
        case ast.Constant(int(number) | float(number)) if abs(number) < 1e308:
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))) if abs(number) < 1e308:
            return -number
        case ast.Name(word) if word in _WORDS:
            return _WORDS[word]
        case ast.List(members) | ast.Tuple(members) | ast.Set(members):
            return [_value(member, lines) for member in members]
        case ast.Dict(keys, values) if None not in keys:
            return {str(_value(k, lines)): _value(v, lines) for k, v in zip(keys, values, strict=True) if k}
    spanned = lines[node.lineno - 1 : node.end_lineno]
    spanned[-1] = spanned[-1][: node.end_col_offset]
    return b"".join(spanned)[node.col_offset :].decode()
