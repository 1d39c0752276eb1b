"""What waits for a person."""

from collections.abc import Iterator

from msgspec import Struct

from unitledger.events.decisions import GateReached
from unitledger.events.job_events import JOB
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import ApprovalAnswered, ApprovalRequested


class OpenRequest(Struct, frozen=True):
    id: str  # what `approve` and `deny` take
    item: str | None  # None if the whole job waits
    question: str
    number: int
    name: str


def open_requests(log: JobLog) -> Iterator[OpenRequest]:
    if gate := log.tally().asking:
        yield OpenRequest(gate.request, None, gate.question, JOB, gate.request)
    for number in log.items.in_states(["asked"]):
        questions: dict[str, str] = {}
        for record in log.records(item=number, kinds=("approval.requested", "gate.reached", "approval.answered")):
            match record.event():
                case ApprovalRequested(request, question) | GateReached(request, question):
                    questions[request] = question
                case ApprovalAnswered(request=request):
                    questions.pop(request, None)
        for request, question in questions.items():
            yield OpenRequest(f"{number}:{request}", log.items.id(number), question, number, request)
