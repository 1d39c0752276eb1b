"""Values as words for people, and other people's text made harmless to a terminal or a spreadsheet."""

import re

from unitledger.events.codec import encode
from unitledger.events.prompt import as_text
from unitledger.runtime.views.table import Cell, Entry

# Control codes, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")

MARKS = {"admitted": "✓", "contested": "?", "partial": "~", "overridden": "✎", "empty": "·"}
STOPS = {
    "complete": "nothing was left to ask",
    "round_limit": "it reached the last round",
    "supply": "the last round brought little that was new",
    "repeat": "another round would only repeat earlier requests",
    "unreadable": "its file cannot be read",
    "denied": "a person refused the next round",
    "no_reply": "a reply is lacking, and the job may make no call",
}


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def harmless_json(value: object) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", encode(value).decode())


def one_line(text: str, most: int | None = None) -> str:
    line = harmless(" ".join(text.split()))
    return line if most is None or len(line) <= most else f"{line[: most - 1]}…"


def not_a_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def entry_text(entry: Entry) -> str:
    return f"{entry.entity}: {as_text(entry.value)}" if entry.entity else as_text(entry.value)


def reason_text(cell: Cell) -> str:
    return (cell.reason or "").replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.6f}".rstrip("0").ljust(5, "0")


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours} h {minute} min" if hours else f"{minute} min {second} s" if minute else f"{seconds:.1f} s"
