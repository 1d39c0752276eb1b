"""An item's state: all that its events have said so far. `fold.evolve` alone changes it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from typing import Literal

from unitledger.events.decisions import CheckRequested, Decision, ItemStopped, RoleSelected, Task
from unitledger.events.evidence import Document, Span
from unitledger.events.facts import (
    CallEnded,
    CallFailed,
    CallMade,
    CallReturned,
    CallReused,
    FailureReused,
    ItemOpened,
    ReplyRead,
    ToolReturned,
    ValueProposed,
)
from unitledger.events.header import Header
from unitledger.events.messages import Reply
from unitledger.events.supervision import ApprovalAnswered, Mail, Override
from unitledger.operators.constraints import Question
from unitledger.operators.pool import PassageId, Pool, ValueId
from unitledger.operators.residual import Gap
from unitledger.operators.stop import Supply
from unitledger.operators.table import Column, Standing

MOST_SHOWN = 40  # admitted values of one slot in a prompt, so that prompts do not grow with the job

# planning -round.opened-> asking -round.merged-> merged -residual.found-> planning -item.stopped-> stopped
Phase = Literal["planning", "asking", "merged", "stopped"]
Coverage = dict[PassageId, frozenset[str]]  # for which slots each passage was given out, or read


@dataclass(slots=True)
class Call:
    made: CallMade
    ended: CallEnded | None = None
    tool_starts: dict[int, int] = field(default_factory=dict)  # by the tool call's index
    tool_results: dict[int, ToolReturned] = field(default_factory=dict)

    @property
    def reply(self) -> Reply | None:
        holder = self.ended or self.made
        return holder.reply if isinstance(holder, (CallReturned, CallReused)) else None

    @property
    def in_flight(self) -> bool:
        return self.ended is None and not isinstance(self.made, CallReused)


@dataclass(slots=True)
class Work:
    """A task, and what has come of it."""

    task: Task
    round: int
    worker: str
    voting_round: int  # a retry votes beside the workers of the task that failed
    calls: list[Call] = field(default_factory=list)
    tool_passages: list[PassageId] = field(default_factory=list)
    proposals: list[ValueProposed] = field(default_factory=list)
    read: ReplyRead | None = None
    failure: CallFailed | FailureReused | None = None
    skipped: str = ""  # why a fork left it out
    missing: bool = False  # a fork had no reply for it
    retried: bool = False

    @property
    def reply(self) -> Reply | None:
        return self.calls[-1].reply if self.calls else None

    @property
    def needs_retry(self) -> bool:
        spoiled = (self.reply and self.reply.cut_off) or (self.read and self.read.unreadable)
        return bool(self.failure or self.missing or spoiled) and not self.retried


class Item:
    def __init__(self, header: Header, opened: ItemOpened) -> None:
        self.header = header = header.variant(opened.variant) if opened.variant else header
        self.settings = settings = header.settings
        self.opened = opened
        self.documents = list(opened.documents)  # then the results of tools
        self.passages: list[PassageId] = [
            (number, index)
            for number, document in enumerate(opened.documents, 1)
            for index in range(len(document.passages))
        ] + header.passages
        self.texts: list[str] = []

        self.phase: Phase = "planning"
        self.round = 0
        self.last_round = settings.run.rounds
        self.work: list[Work] = []  # by task number
        self.round_start = 0  # the number of this round's first task
        self.pending: set[int] = set()
        self.selections: list[RoleSelected] = []  # in this round
        self.check: CheckRequested | None = None  # not yet answered
        self.check_answers: dict[Question, str] = {}

        self.pools = {name: Pool() for name in settings.slots}
        self.table = {name: Column() for name in settings.slots}
        self.staged: list[Decision] = []  # of a merge that has not taken effect yet
        self.supply: Supply | None = None
        self.gaps = dict.fromkeys(settings.slots, Gap("unfilled"))  # the first residual is the whole request
        self.known: dict[str, list[Standing]] = {}  # what the next round's workers are shown
        self.known_ids: dict[str, frozenset[ValueId]] = {}
        self.stop: ItemStopped | None = None

        self.requests: set[object] = set()
        self.tried: dict[str, set[str]] = {}  # slots by role
        self.dealt: dict[str, Coverage] = {}  # by team
        self.read: Coverage = {}

        self.inbox: list[Mail] = []
        self.heard = 0  # how much of the inbox the decider knows of
        self.questions: dict[str, str] = {}  # put to a person, by request
        self.answers: dict[str, ApprovalAnswered] = {}
        self.overrides: dict[str, Override] = {}
        self.reopened: dict[str, Gap] = {}
        self.retry_wanted = False

    def document(self, number: int) -> Document:
        return self.documents[number - 1] if number > 0 else self.header.corpus[number]

    def span(self, passage: PassageId) -> Span:
        number, index = passage
        return Span(number, *self.document(number).passages[index])

    def text(self, span: Span) -> str:
        return self.document(span.document).text[span.start : span.end]

    @property
    def is_fresh(self) -> bool:
        """No round has been merged since it was opened or reopened."""
        return self.supply is None

    @property
    def unanswered(self) -> dict[str, str]:
        answered = {mail.request for mail in self.inbox if isinstance(mail, ApprovalAnswered)}
        return {request: question for request, question in self.questions.items() if request not in answered}

    def is_pinned(self, slot: str) -> bool:
        return slot in self.overrides and self.overrides[slot].pinned is not None

    def has_unread(self, slot: str) -> bool:
        return any(slot not in self.read.get(passage, ()) for passage in self.passages)

    def settled(self, slot: str) -> list[Standing]:
        """The latest admitted values. A doubtful one is never shown: it would sway the vote on it."""
        column = self.table[slot]
        vetoed: Collection[object] = self.overrides[slot].vetoed if slot in self.overrides else ()
        sure = (s for s in reversed(column.admitted.values()) if s.verdict == "admitted" and s.id not in vetoed)
        return [] if self.is_pinned(slot) else list(islice(sure, MOST_SHOWN))[::-1]

    def requests_of(self, tasks: Collection[Task]) -> Iterator[object]:
        """Stand-ins for the tasks' prompts: where two are equal, the later asks nothing new."""
        known = frozenset(self.known_ids.items())
        for (name, slots), alike in groupby(tasks, key=attrgetter("role", "slots")):
            role = self.settings.roles[name]
            notes = tuple([self.gaps[slot].detail for slot in slots if slot in self.gaps and role.shows("slots")])
            shown = known if role.shows("known") else None
            yield from [(name, slots, task.passages, notes, shown) for task in alike]
