"""A cell's provenance in words: in brief beside the table, and in full on its own tab."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from textual.content import Content

from unitledger import Job
from unitledger.errors import LogUnavailableError, UnitledgerError
from unitledger.events.job_events import JOB
from unitledger.runtime.views.playhead import Playhead, changed
from unitledger.runtime.views.provenance import Contender, Evidence, Exchange, Explanation, Source, explain
from unitledger.runtime.views.table import find_item, standings
from unitledger.runtime.views.text import (
    CHECKED,
    MARKS,
    document_text,
    entry_text,
    model_text,
    override_text,
    span_text,
    totals_text,
    usd,
    verdict_text,
    vote_text,
)
from unitledger.tui.lines import Block
from unitledger.tui.session import Place
from unitledger.tui.words import (
    BAD,
    BLANK,
    DOUBT,
    FAINT,
    GOOD,
    HIGHLIGHT,
    PERSON,
    TITLE,
    cell_text,
    line,
    quote,
    say,
)

Text = Iterator[Content | Block]

BRIEF_CONTENDERS, _BRIEF_SOURCES, _BRIEF_CONTEXT = 12, 3, 70


class Explained(NamedTuple):
    place: Place | None
    why: Explanation | None
    problem: str = ""
    left_out: int = 0  # contenders

    @property
    def title(self) -> Content:
        return say(f"{self.place.item} › {self.place.slot}" if self.place else "Provenance")  # noqa: RUF001


_NO_CELL = Explained(None, None, "No cell is selected.")


class Explainer:
    """Gives the same object again for as long as the cell's item has had no event."""

    def __init__(self, playhead: Playhead, most: int | None = None) -> None:
        self._playhead, self._most = playhead, most
        self._last, self._position = _NO_CELL, 0

    def explain(self, job: Job, place: Place | None, position: int) -> Explained:
        if place != self._last.place or (place and self._is_stale(job, place, position)):
            self._last = self._explain(job, place, position) if place else _NO_CELL
        self._position = position
        return self._last

    def _is_stale(self, job: Job, place: Place, position: int) -> bool:
        number = job.log.items.number(place.item)  # None once it is erased
        return number is None or any(changed(job.log, item, self._position, position) for item in (JOB, number))

    def _explain(self, job: Job, place: Place, position: int) -> Explained:
        log = job.log
        try:
            context = self._playhead.context(log, position)
            number = log.items.number(place.item) or find_item(log, *place, position)[0]
            with self._playhead.track(log, number, position, context) as track:
                item = track.item or find_item(log, *place, position)[1]  # which says why there is none
                why = explain(item, place.slot, context.halt, self._most)
                return Explained(place, why, left_out=len(standings(item, place.slot)) - len(why.contenders))
        except LogUnavailableError:
            raise
        except UnitledgerError as error:  # the item is yet to be opened, or is erased or damaged
            return Explained(place, None, str(error))


def summary(explained: Explained, _width: int) -> Text:
    if (why := explained.why) is None:
        yield say(explained.problem, FAINT)
        return
    yield from verdict(why)
    for contender in why.contenders:
        yield BLANK
        yield contender_line(contender)
        voters = [source for source in contender.sources if source.vote][:_BRIEF_SOURCES] or contender.sources[:1]
        more = len(contender.sources) - len(voters)
        for source in voters:
            others = f"(+{more:,} more)" if more and source is voters[-1] else ""
            yield Block(line(source_line(source, why), say(others, FAINT)), "  ")
        if found := next((source.evidence for source in contender.sources if source.evidence), None):
            yield Block(_excerpt(found), "  │ ")
    if explained.left_out:
        yield from (BLANK, say(f"and {explained.left_out:,} more", FAINT))
    yield from (BLANK, say(f"{totals_text(why)} Enter shows each prompt and reply.", FAINT))


def verdict(why: Explanation) -> Text:
    cell = why.cell
    yield say(why.ask, FAINT)
    if cell.state in ("contested", "partial"):
        yield say(f"{MARKS[cell.state]} {cell.state}: {cell.detail}", DOUBT)
    elif cell.state != "admitted":
        yield line(cell_text(cell), say(cell.detail * (cell.state == "empty"), FAINT))
    yield from (say(override_text(override), PERSON) for override in why.overrides)


def contender_line(contender: Contender) -> Content:
    mark, style = (
        ("✗", BAD) if not contender.admitted else ("✓", GOOD) if contender.verdict == "admitted" else ("?", DOUBT)
    )
    value = line(say(mark, f"bold {style}"), say(entry_text(contender), "bold"), gap=" ")
    ruling = say(verdict_text(contender.verdict, contender.detail), style)
    return line(value, f"score {contender.score:g}", ruling, say(CHECKED[contender.checked], FAINT))


def source_line(source: Source, why: Explanation) -> Content:
    model = why.calls[source.task].model
    return line(say(source.worker), say(f"{model}, round {source.round}, {vote_text(source)}", FAINT))


def call_line(call: Exchange) -> Content:
    style = FAINT if call.outcome in ("returned", "in flight") else BAD
    return line(say(call.worker), say(f"{call.model}, round {call.round}", FAINT), say(call.outcome, style))


def _excerpt(found: Evidence) -> Content:
    before, text, after = (re.sub(r"\s+", " ", part) for part in (found.before, found.text, found.after))
    if len(before) > _BRIEF_CONTEXT:
        before = "…" + before[-_BRIEF_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _BRIEF_CONTEXT:
        after = after[:_BRIEF_CONTEXT].rsplit(" ", 1)[0] + "…"
    return quote(before) + quote(text, HIGHLIGHT) + quote(after)


def passage(found: Evidence) -> Text:
    yield line(say("Passage", TITLE), say(f"{document_text(found)}, {span_text(found)}", FAINT))
    yield Block(quote(found.before) + quote(found.text, HIGHLIGHT) + quote(found.after), "│ ")
    yield BLANK


def exchange(call: Exchange) -> Text:
    facts = {
        "Worker": f"{call.worker}, in round {call.round}: {call.outcome}",
        "Model": model_text(call),
        "Cost": f"{usd(call.cost_usd)}, for {call.input_tokens:,} tokens in and {call.output_tokens:,} out",
    }
    yield from (line(quote(f"{name:<6}", TITLE), say(fact)) for name, fact in facts.items())
    texts: list[tuple[str, str | None]] = [("Prompt", call.prompt), *(("Failed", reason) for reason in call.failures)]
    texts += [
        *(("Tool", tool) for tool in call.tools),
        ("Reasoning", call.reasoning or None),
        ("Raw reply", call.reply),
    ]
    for title, text in texts:
        if text is not None:
            yield from (BLANK, say(title, TITLE), Block(quote(text), "│ "))
