"""The words that every front end shares, and other people's text made harmless to a terminal or a spreadsheet."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from unitledger.events.codec import encode
from unitledger.events.prompt import as_text

if TYPE_CHECKING:
    from unitledger.events.job_events import JobHalted
    from unitledger.events.supervision import CellOverridden
    from unitledger.runtime.views.entries import LogEntry
    from unitledger.runtime.views.provenance import Contender, Evidence, Exchange, Explanation, Source
    from unitledger.runtime.views.table import Cell, Entry, Row

# Control codes, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")

MARKS = {"admitted": "✓", "contested": "?", "partial": "~", "overridden": "✎", "empty": "·"}
CHECKED = {True: "confirmed by the checker", False: "denied by the checker", None: ""}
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


def spaced(name: str) -> str:
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.6f}".rstrip("0").ljust(5, "0")


def spend(cost_usd: float, unpriced: Collection[str]) -> str:
    if not unpriced:
        return usd(cost_usd)
    return f"{usd(cost_usd)} (no price for {', '.join(unpriced)})" if cost_usd else "cost unknown"


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours} h {minute} min" if hours else f"{minute} min {second} s" if minute else f"{seconds:.1f} s"


# Jobs


def out_of(used: int, limit: int | None) -> str:
    return f"{used:,}" if limit is None else f"{used:,} of {limit:,}"


def items_and_documents(numbers: Collection[int]) -> str:
    documents = sum(number < 0 for number in numbers)
    counts = (len(numbers) - documents, "item"), (documents, "shared document")
    return " and ".join(count(*each) for each in counts if each[0]) or "nothing"


def who_and_why(halt: "JobHalted") -> str:
    return f"by {halt.by}: {halt.reason or 'no reason was given'}"


def halt_text(halt: "JobHalted") -> str:
    return f"Halted {who_and_why(halt)}"


def stop_text(stop: str | None) -> str:
    return f"The item stopped: {STOPS[stop]}." if stop else "The item has not stopped."


# Cells


def entry_text(entry: "Entry | Contender") -> str:
    return f"{entry.entity}: {as_text(entry.value)}" if entry.entity else as_text(entry.value)


def values_text(cell: "Cell") -> str:
    return "; ".join(map(entry_text, cell.entries))


def reason_text(cell: "Cell") -> str:
    return spaced(cell.reason or "")


def notes_text(row: "Row") -> str:
    """A spreadsheet's last column, which names each cell that is not simply admitted."""
    return "; ".join(f"{slot}: {reason_text(c) or c.state}" for slot, c in row.cells.items() if c.state != "admitted")


# Provenance


def override_text(override: "CellOverridden") -> str:
    values = "; ".join(as_text(value.value) for value in override.values)
    return f"{override.by}: {override.action} {values}".rstrip() + f", because {override.reason}"


def verdict_text(verdict: str, detail: str) -> str:
    return f"{spaced(verdict)}: {detail}" if detail else spaced(verdict)


def ruling_text(contender: "Contender") -> str:
    verdict = verdict_text(contender.verdict, contender.detail)
    return ", ".join(filter(None, [f"score {contender.score:g}", verdict, CHECKED[contender.checked]]))


def vote_text(source: "Source") -> str:
    return f"no vote, as {source.note}" if source.note else f"vote {source.vote:g}"


def document_text(found: "Evidence") -> str:
    return f"{found.document}, page {found.page}" if found.page else found.document


def span_text(found: "Evidence") -> str:
    return f"characters {found.start} to {found.end} ({found.match})"


def model_text(call: "Exchange") -> str:
    notes = [
        call.model_id if call.model_id != call.model else "",
        "fallback" if call.fallback else "",
        f"reused from {call.reused_from}" if call.reused_from else "",
    ]
    return f"{call.model} ({', '.join(filter(None, notes))})" if any(notes) else call.model


def charge_text(call: "Exchange | LogEntry") -> str:
    return f"{call.input_tokens:,} + {call.output_tokens:,} tokens, {usd(call.cost_usd)}"


def totals_text(why: "Explanation") -> str:
    cost = usd(sum(call.cost_usd for call in why.calls.values()))
    return f"Asked {count(len(why.calls), 'time')}, for {cost}. {stop_text(why.stop)}"
