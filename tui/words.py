"""Styled text. All text from a log passes through `say` or `quote`, so that markup and escapes in it stay text."""

from textual.content import Content

from unitledger import Cell
from unitledger.runtime.views.status import MOST_REQUESTS, State, Status
from unitledger.runtime.views.text import MARKS, entry_text, harmless, one_line, reason_text, spend, usd
from unitledger.runtime.views.timeline import Moment

GOOD, DOUBT, BAD = "$text-success", "$text-warning", "$text-error"
PERSON, NOTE, FAINT = "$text-secondary", "$text-primary", "$foreground 65%"
TITLE = f"bold {NOTE}"
HIGHLIGHT = "bold underline $text-warning on $warning-muted"

BLANK = Content()
_LONGEST_LINE = 500
_MOST_MEMBERS = 20
_CELLS = {"admitted": GOOD, "contested": DOUBT, "partial": DOUBT, "overridden": PERSON, "empty": FAINT}
_FAULTS = {"unreadable_file", "call_failed", "cut_off", "unreadable_reply", "no_reply"}
_KINDS = {  # by kind, or its first half
    "value.admitted": GOOD,
    **dict.fromkeys(("value.rejected", "value.displaced", "gate", "approval"), DOUBT),
    **dict.fromkeys(("call.failed", "call.lost", "job.halted"), BAD),
    **dict.fromkeys(("round", "residual", "item", "job", "runner"), NOTE),
    "cell": PERSON,
}
_STATES: dict[State, tuple[str, str]] = {
    "created": ("○", FAINT),
    "running": ("●", GOOD),
    "waiting": ("⚑", DOUBT),
    "halting": ("◐", DOUBT),
    "halted": ("■", BAD),
    "dead": ("✗", BAD),
    "finished": ("✓", GOOD),
}


def say(text: str, style: str = "") -> Content:
    """On one line."""
    return quote(one_line(text[: 4 * _LONGEST_LINE], _LONGEST_LINE), style)


def quote(text: str, style: str = "") -> Content:
    """Whole, with its line breaks."""
    return Content.styled(harmless(text), style)


def line(*parts: Content | str, gap: str = "  ") -> Content:
    return Content(gap).join([quote(part) if isinstance(part, str) else part for part in parts if part])


def fit(content: Content, width: int) -> Content:
    return content.truncate(max(width, 1), ellipsis=True, pad=True)


def fit_id(id: str, width: int) -> Content:
    """Shortened in the middle, as long ids often differ only at their ends."""
    whole = say(id)
    if whole.cell_length <= width:
        return fit(whole, width)
    end = Content(whole.plain[::-1]).truncate(width * 2 // 3).plain[::-1].lstrip()
    return fit(whole, width - Content(end).cell_length) + end


def cell_text(cell: Cell) -> Content:
    style = BAD if cell.reason in _FAULTS else _CELLS[cell.state]
    if not cell.entries:
        return say(f"{MARKS[cell.state]} {reason_text(cell)}", f"italic {style}")
    size = f"({len(cell.entries):,})" * (len(cell.entries) > 2)
    values = "; ".join(map(entry_text, cell.entries[:_MOST_MEMBERS])) + "; …" * (len(cell.entries) > _MOST_MEMBERS)
    plain = cell.state == "admitted"
    return line(say(MARKS[cell.state], f"bold {style}"), say(size, FAINT), say(values, "" if plain else style), gap=" ")


def state_text(state: State) -> Content:
    mark, style = _STATES[state]
    return say(f"{mark} {state}", f"bold {style}")


def rounded_usd(amount: float) -> str:
    return usd(_rounded(amount))


def _rounded(amount: float) -> float:
    return round(amount, 4) or amount


def spend_text(figures: Status | Moment) -> str:
    budget = figures.limits.cost
    return spend(_rounded(figures.cost_usd), figures.unpriced) + ("" if budget is None else f" of {usd(budget)}")


def waiting_text(status: Status) -> Content:
    size = len(status.waiting)
    return say(f"⚑ {size}{'+' * (size == MOST_REQUESTS)} waiting", f"bold {DOUBT}") if size else BLANK


def bar(share: float, width: int, style: str = NOTE) -> Content:
    """Anything above nothing shows."""
    filled = min(width, max(round(share * width), share > 0))
    return quote("━" * filled, style) + quote("─" * (width - filled), "$foreground 25%")


def kind_text(kind: str) -> Content:
    return say(kind, _KINDS.get(kind) or _KINDS.get(kind.partition(".")[0], ""))
