"""What waits for a person."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from unitledger.events.chain import Record
from unitledger.events.decisions import GateReached
from unitledger.events.job_events import JOB
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import ApprovalAnswered, ApprovalRequested

_KINDS = (ApprovalRequested.kind, GateReached.kind, ApprovalAnswered.kind)


class OpenRequest(Struct, frozen=True):
    id: str  # what `approve` and `deny` take
    item: str | None  # None if the whole job waits
    question: str
    number: int
    name: str


def open_requests(log: JobLog) -> Iterator[OpenRequest]:
    tally = log.tally()
    if gate := tally.asking:
        yield _request(log, JOB, gate.request, gate.question)
    # An item that an override settled at a gate waits there again if it is reopened, without asking again.
    for number in log.items.in_states(["asked", "open"] if tally.count("item.reopened") else ["asked"]):
        for (_, name), question in _unanswered(log.records(item=number, kinds=_KINDS)).items():
            yield _request(log, number, name, question)


def requests_at(log: JobLog, position: int) -> list[OpenRequest]:
    """What was waiting then. The caches know only the present, so this reads all that was asked."""
    questions = _unanswered(log.records(until=position, kinds=_KINDS))
    return [_request(log, number, name, question) for (number, name), question in sorted(questions.items())]


def _unanswered(records: Iterable[Record]) -> dict[tuple[int, str], str]:
    questions = {}
    for record in records:
        match record.event():
            case ApprovalRequested(request, question) | GateReached(request, question):
                questions[record.item, request] = question
            case ApprovalAnswered(request=request):
                questions.pop((record.item, request), None)
    return questions


def _request(log: JobLog, number: int, name: str, question: str) -> OpenRequest:
    if number == JOB:
        return OpenRequest(name, None, question, JOB, name)
    return OpenRequest(f"{number}:{name}", log.items.id(number), question, number, name)
