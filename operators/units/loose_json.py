"""JSON as models write it: among prose, a little broken, or cut off."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from unitledger.operators.slots import Json
from unitledger.operators.units.base import UnreadableReplyError

MAX_DEPTH = 64
MAX_REPAIR_CHARS = 50_000  # repair is slow, and worse than linear on some input

# Added as a last member or key to each list or object that the reply left open.
UNCLOSED = "__unitledger_unclosed__"

_BEYOND_REPAIR = "the reply's JSON is broken beyond repair"
_DECODER = msgspec.json.Decoder(float_hook=float)  # 1e999 is read as infinity, for typing to refuse
_START = re.compile(r"""\{(?=\s*+(?:["'“}]|//|/\*|\w[\w -]{0,80}:|\Z))|\[(?=\s*+[{\["'])""")
_ANY_START = re.compile(_START.pattern + r"|\[(?=\s*+(?:[-\d]|true|false|null|\Z))")
# A quote ends its string only where JSON could go on: models leave inner quotes unescaped.
_STRING = r"""(?P<string>
      "(?:[^"\\]++|\\.|"(?!\s*+(?:[,:\]}]|\Z)|\s++["/\#]|[ \t\r]*+\n))*+"
    | (?<!\w)'(?:[^'\\]++|\\.|'(?!\s*+[,:\]}]))*+' )"""
_COMMENT = r"(?P<comment> (?<=[\s,])//[^\n]*+ )"
_TOKEN = re.compile(
    rf"""{_STRING} | {_COMMENT} | (?P<cut> " | (?<!\w)' ) | (?P<word> \b(?:true|false|null)\s*+\Z )
    | (?P<fence> \n``` ) | [{{}}\[\],:]""",
    re.VERBOSE | re.DOTALL,
)
_LAPSE = re.compile(
    rf"""{_STRING} | {_COMMENT} | (?P<comma> ,(?=\s*+[\]}}]) )
    | :\s*+(?P<bare> (?!//)[^\s"'“{{}}\[\],] (?:(?!\s//)[^"{{}}\[\],\n]|,(?=\d{{3}}))*+ )
      (?=\s*+(?:[,}}]|//))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})|(\\'|[\\"\x00-\x1f])""")
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "NaN": "null"}


class Found(NamedTuple):
    value: Json
    start: int
    end: int


class Repeated(list[Json]):
    """The values of a key that an object has more than once."""


def is_unclosed(value: Json) -> bool:
    return isinstance(value, list | dict) and UNCLOSED in value


def decode(text: str) -> Json:
    """Decode strict JSON, or raise `msgspec.DecodeError`."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise _too_deep() from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value)
    # Decoding keeps only the last of a repeated key, and then a colon is missing.
    if text.count(":") > msgspec.json.encode(value).count(b":"):
        return json.loads(text, object_pairs_hook=_keep_repeats)
    return value


def find_json(text: str, *, any_array: bool = False) -> Iterator[Found]:
    """Yield each outermost object or array. One left open holds what closed, then `UNCLOSED`."""
    position, repaired_chars = 0, 0
    while opening := (_ANY_START if any_array else _START).search(text, position):
        source, position = _delimit(text, opening.start())
        try:
            value = decode(source)
        except msgspec.DecodeError:
            repaired_chars += len(source)
            if repaired_chars > MAX_REPAIR_CHARS:
                raise UnreadableReplyError(
                    f"the reply has more than {MAX_REPAIR_CHARS:,} characters of broken JSON"
                ) from None
            value = _repair(source)
        yield Found(value, opening.start(), position)


def _delimit(text: str, start: int) -> tuple[str, int]:
    """Return the source of the value that opens at `start`, closed if need be, and where it ends."""
    closers: list[str] = []
    whole_until, previous, end = start, "", len(text)
    for token in _TOKEN.finditer(text, start):
        mark = token.lastgroup or token[0]
        if mark in ("cut", "fence"):
            end = token.start() if mark == "fence" else end
            break
        if mark == "comment":
            continue
        if mark in ("{", "["):
            closers.append("}" if mark == "{" else "]")
            if len(closers) > MAX_DEPTH:
                raise _too_deep()
        elif mark in ("}", "]"):
            closers.pop()
            if not closers:
                return text[start : token.end()], token.end()
        is_key = mark in ("string", "word") and closers[-1] == "}" and previous != ":"
        if mark != ":" and not is_key:
            whole_until = token.end()
        previous = mark
    source = text[start:whole_until].removesuffix(",")
    for closer in reversed(closers):
        comma = "" if source.endswith(("{", "[")) else ","
        source += f'{comma}"{UNCLOSED}"{":0" if closer == "}" else ""}{closer}'
    return source, end


def _repair(source: str) -> Json:
    source = _LAPSE.sub(_respell, source)
    with suppress(msgspec.DecodeError):
        return decode(source)
    import json_repair

    try:
        # Decoding it again refuses what is too deep, and what JSON cannot hold.
        value = decode(json.dumps(json_repair.loads(source, skip_json_loads=True)))
    except (ValueError, RecursionError):
        raise UnreadableReplyError(_BEYOND_REPAIR) from None
    if _open_levels(value) != source.count(UNCLOSED):  # repair lost track of what closed
        raise UnreadableReplyError(_BEYOND_REPAIR)
    return value


def _open_levels(value: Json) -> int:
    if not is_unclosed(value):
        return 0
    return 1 + sum(map(_open_levels, value.values() if isinstance(value, dict) else value))


def _respell(lapse: re.Match[str]) -> str:
    """Spell a value as strict JSON, since json-repair would change it: a bare `2 years` becomes 2."""
    if string := lapse["string"]:
        return '"' + _ESCAPE.sub(_escape, string[1:-1]) + '"'
    if bare := (lapse["bare"] or "").strip():
        return ":" + (bare if _LITERAL.fullmatch(bare) else _PYTHON_WORDS.get(bare) or json.dumps(bare))
    return ""


def _escape(found: re.Match[str]) -> str:
    return json.dumps(found[1][-1])[1:-1] if found[1] else found[0]


def _keep_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    grouped: dict[str, Repeated] = {}
    for key, value in pairs:
        grouped.setdefault(key, Repeated()).append(value)
    return {key: values if len(values) > 1 else values[0] for key, values in grouped.items()}


def _check_depth(value: Json) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, list | dict)]
        if not containers:
            return
        level = [child for container in containers for child in container]
    raise _too_deep()


def _too_deep() -> UnreadableReplyError:
    return UnreadableReplyError(f"the reply nests more than {MAX_DEPTH} levels deep")
