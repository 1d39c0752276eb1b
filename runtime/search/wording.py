"""A search's results in words, for the command line, the terminal UI and the report."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import groupby, islice
from typing import TYPE_CHECKING

from unitledger.events.search_settings import Seat
from unitledger.events.tally import NANO
from unitledger.operators.search.marks import Point
from unitledger.runtime.search.history import History
from unitledger.runtime.views.text import count, usd

if TYPE_CHECKING:
    from unitledger.runtime.search.report import Contender, PromptChange, SearchReport

HEADS = ("", "#", "design", "quality", "USD/1,000", "held back", "95% interval", "over best baseline")


def describe(history: History, candidate: int) -> str:
    space, design = history.space, history.design(candidate)

    def seat_text(seat: Seat) -> str:
        own = space.settings.roles[seat.like]
        name = seat.model if space.is_panel else f"{seat.role}={seat.model}"
        return name + f" x{seat.count}" * (seat.count != own.count) + f" (prompt {seat.prompt})" * bool(seat.prompt)

    seats = sorted((s for s in design.seats if s.like in space.roles), key=space.first_round)
    text = ", then ".join(" + ".join(map(seat_text, rung)) for _, rung in groupby(seats, space.first_round))
    if len({seat.model for seat in seats}) == 1 < len(seats) and design == space.baseline(seats[0].model):
        text = f"{seats[0].model} in every role"
    changes = [f"{key}={'none' if value is None else value}" for key, value in design.merge]
    changes += [count(design.rounds, "round")] * (design.rounds != space.given.rounds and not seats[0].rung)
    return "as given: " * (candidate == 0) + "; ".join(filter(None, [text, " ".join(changes)]))


def verdict(choice: Point | None, baseline: Point | None, pays_after: int | None, *, gain: bool) -> str:
    if choice is None or baseline is None:
        return "No candidate meets the goal."
    if not gain:
        return f"No gain: the best choice is #{choice.candidate}, which needed no search."
    cost = f"{choice.cost / baseline.cost:.1%} of its cost" if baseline.cost else f"{usd(choice.cost / NANO)} an item"
    pays = "never pays back" if pays_after is None else f"pays back after {count(pays_after, 'item')}"
    return (
        f"#{choice.candidate} scores {choice.quality - baseline.quality:+.3f} over the best baseline, "
        f"#{baseline.candidate}, at {cost}. The search {pays}."
    )


def contender_row(contender: "Contender") -> list[str]:
    """Under `HEADS`."""
    mark = "chosen" if contender.chosen else "baseline" if contender.baseline else "front" * contender.on_front
    row = [mark, str(contender.candidate), contender.design, f"{contender.quality:.3f}"]
    row.append(f"{1000 * contender.usd_per_item:,.3f}")
    if (check := contender.last_check) is None:
        return [*row, "", "", ""]
    gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(check.gain, *check.gain_interval)
    return [*row, f"{check.quality:.3f}", "{:.3f} to {:.3f}".format(*check.interval), gain]


def summary(report: "SearchReport") -> Iterator[str]:
    yield f"Quality is {report.measure} on {count(report.items, 'item')}, of which {report.held_back:,} were held back."
    fates = [f"{number:,} dropped as {why}" for why, number in report.dropped.items()]
    yield f"{', '.join([count(report.candidates, 'candidate'), *fates])}."
    if report.rejected:
        reasons = (f"{number:,} {reason.replace('_', ' ')}" for reason, number in report.rejected.items())
        yield f"Proposals rejected: {', '.join(reasons)}."
    if report.unjudged:
        yield f"The judge gave no verdict {count(report.unjudged, 'time')}. Those count as ties."
    if report.failed_calls:
        yield f"Candidates were scored with no reply from {count(report.failed_calls, 'failed call')}."
    parts = ", ".join(f"{purpose} {usd(amount)}" for purpose, amount in report.spend_usd.items() if amount)
    yield f"The search cost {usd(sum(report.spend_usd.values()))}{f': {parts}' * bool(parts)}."
    yield report.verdict
    if report.gain and (chosen := report.contender(report.chosen)):
        yield f"On the held-back items alone, its difference is {contender_row(chosen)[-1]}."


def change_title(change: "PromptChange") -> str:
    fate = "in the chosen job" if change.chosen else "accepted" if change.accepted else "rejected"
    return f"{change.role} on {change.model}, #{change.candidate}: score {change.score:+.3f}, {fate}"


def change_lines(change: "PromptChange") -> list[str]:
    """Each starts with +, - or a space."""
    if change.before is None or change.after is None:
        return [" (erased)"]
    lines = unified_diff(change.before.splitlines(), change.after.splitlines(), n=1, lineterm="")
    return [" …" if line.startswith("@@") else line for line in islice(lines, 3, None)]
