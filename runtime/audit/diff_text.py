"""Two jobs' differences, in words."""

from collections.abc import Iterable, Iterator

from unitledger.events.codec import encode
from unitledger.events.decisions import ItemStopped, ResidualFound, RoundMerged, RoundOpened
from unitledger.events.prompt import as_text
from unitledger.operators.rules import ONE
from unitledger.operators.table import Standing
from unitledger.runtime.audit.diff import (
    Decided,
    Difference,
    ItemDifference,
    LoneItem,
    SettingDifference,
    Spend,
    Totals,
)
from unitledger.runtime.views.table import Cell
from unitledger.runtime.views.text import (
    count,
    one_line,
    reason_text,
    spaced,
    usd,
    values_text,
    verdict_text,
)

_MOST = 200  # characters of a setting or a decision


def diff_lines(a: str, b: str, differences: Iterable[Difference]) -> Iterator[str]:
    """Items that came to the same cells and stop by another way, or at another cost, show in the totals alone."""
    yield f"{a} → {b}"
    for difference in differences:
        match difference:
            case SettingDifference(key, before, after):
                yield f"  {one_line(key)}: {' → '.join(_settings(before, after))}"
            case LoneItem(item, side):
                yield f"\n{one_line(item)}: only in {a if side == 'a' else b}"
            case ItemDifference() if difference.cells or difference.stops.a != difference.stops.b:
                yield from _item_lines(difference)
            case Totals():
                yield from _total_lines(a, b, difference)


def _settings(*values: object) -> list[str]:
    """Long texts, such as prompts, are shown from just before where they differ."""
    a, b = ("unset" if value is None else encode(value).decode() for value in values)
    same = next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    start = max(0, same - 40) if max(len(a), len(b)) > _MOST else 0
    return [one_line("…" * bool(start) + text[start:], _MOST) for text in (a, b)]


def _item_lines(item: ItemDifference) -> Iterator[str]:
    yield f"\n{one_line(item.item)}"
    for slot, cells in item.cells.items():
        yield f"  {one_line(slot)}: {_cell(cells.a)} → {_cell(cells.b)}"
    if item.stops.a != item.stops.b:
        yield spaced(f"  stopped: {item.stops.a or 'not yet'} → {item.stops.b or 'not yet'}")
    if item.full_cost_usd.a != item.full_cost_usd.b:
        yield f"  full cost: {usd(item.full_cost_usd.a)} → {usd(item.full_cost_usd.b)}"
    if item.parting:
        yield f"  parted at {_decision(item.parting.a)}\n          → {_decision(item.parting.b)}"


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "(no such slot)"
    if not cell.entries:
        return f"({reason_text(cell)})"
    return one_line(values_text(cell)) + f" ({cell.state})" * (cell.state != "admitted")


def _decision(decided: Decided | None) -> str:
    if decided is None:
        return "no further decision"
    match body := decided.body:
        case Standing():
            verdict = verdict_text(body.verdict, body.detail)
            said = f"{body.slot} = {as_text(body.value)}, score {body.score / ONE:g}, {verdict}"
        case RoundOpened(round, tasks):
            slots = dict.fromkeys(slot for task in tasks for slot in task.slots)
            said = f"round {round}, {count(len(tasks), 'task')} on {', '.join(slots)}"
        case RoundMerged(round, supply):
            said = f"round {round}, {supply.new} of {count(supply.values, 'value')} new"
        case ResidualFound(_, gaps):
            said = ", ".join(f"{slot} {gap.reason}" for slot, gap in gaps.items()) or "nothing is left"
        case ItemStopped(reason):
            said = spaced(reason)
        case _:
            said = encode(body).decode()
    return f"position {decided.position}, {decided.kind}: {one_line(said, _MOST)}"


def _total_lines(a: str, b: str, totals: Totals) -> Iterator[str]:
    lone = f", and {count(totals.lone_items, 'item')} in one job only" * bool(totals.lone_items)
    differ = f"{count(totals.cells, 'cell')} and {count(totals.stops, 'stop')}"
    yield f"\nDifferences over {count(totals.items, 'shared item')}: {differ}{lone}."
    yield f"{a}: {_spend(totals.spend.a)}"
    yield f"{b}: {_spend(totals.spend.b)}"
    if first := totals.first_parting:
        yield f"They first parted on {one_line(first.item)}:\n  {a}: {_decision(first.a)}\n  {b}: {_decision(first.b)}"
    else:
        yield "Every decision is the same."


def _spend(spend: Spend) -> str:
    paid = f"{count(spend.calls, 'call')}, {count(spend.tokens, 'token')}, {usd(spend.cost_usd)}"
    if not spend.calls_reused:
        return paid
    return f"{paid}; {spend.calls_reused:,} reused, for a full cost of {usd(spend.full_cost_usd)}"
