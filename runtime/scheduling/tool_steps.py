"""Running the tools that a reply asked for. None runs unapproved, and none twice unasked."""

from typing import Any

from unitledger.events.codec import encode
from unitledger.events.facts import ToolReturned, ToolStarted
from unitledger.events.item import Item, Work
from unitledger.events.messages import ToolCall
from unitledger.events.supervision import ApprovalRequested
from unitledger.runtime.scheduling.scribe import Scribe
from unitledger.runtime.tools import Toolbox, ToolError, UnknownOutcomeError

_DOUBT = "It was started before, and its outcome is unknown."


def wants_tools(item: Item, work: Work) -> bool:
    """Whether the task's last reply asks for tools, and may have them."""
    role = item.settings.roles[work.task.role]
    steps = sum(bool(call.reply and call.reply.tool_calls) for call in work.calls) if role.tools else 0
    return bool(work.reply and work.reply.tool_calls) and 0 < steps <= role.tool_steps


class ToolSteps:
    def __init__(self, toolbox: Toolbox, scribe: Scribe) -> None:
        self._toolbox, self._scribe, self._item = toolbox, scribe, scribe.item

    async def run(self, work: Work) -> bool:
        """Answer the last reply's tool calls, in order. False if one waits for a person."""
        call = work.calls[-1]
        assert call.reply is not None
        for index, tool_call in enumerate(call.reply.tool_calls):
            if index in call.tool_results:
                continue
            place: dict[str, Any] = {"task": work.task.number, "call": len(work.calls) - 1, "index": index}
            try:
                text = await self._result(work, tool_call, ToolStarted(**place, name=tool_call.name))
            except ToolError as error:
                self._scribe.record(ToolReturned(**place, name=tool_call.name, text=str(error), failed=True))
                continue
            if text is None:
                return False
            self._scribe.record(ToolReturned(**place, name=tool_call.name, text=text))
        return True

    async def _result(self, work: Work, call: ToolCall, start: ToolStarted) -> str | None:
        """None while it waits for a person."""
        arguments, safe = self._toolbox.arguments(work.task.role, call), self._toolbox.is_safe(call.name)
        # As parsed, so that a person approves what will run, however the model spelled it.
        question = f"Run {call.name}({encode(arguments).decode()})?"
        starts = work.calls[-1].tool_starts.get(start.index, 0)
        if (starts or not safe) and not self._is_approved(start, starts, question):
            return None
        await self._toolbox.make_ready(call.name)
        await self._scribe.dispatch(start)
        try:
            return await self._toolbox.run(call.name, arguments)
        except UnknownOutcomeError as error:
            if safe:
                raise
            self._ask(_request(start, starts + 1), f"{question} {_DOUBT} {error}")
            return None

    def _is_approved(self, start: ToolStarted, starts: int, question: str) -> bool:
        """Raises ToolError if it was denied."""
        request = _request(start, starts)
        if (answer := self._item.answers.get(request)) is None:
            self._ask(request, f"{question} {_DOUBT}" if starts else question)
            return False
        if not answer.approved:
            denial = f"{_DOUBT} A person chose not to run it again." if starts else "A person denied this call."
            raise ToolError(f"{denial} {answer.reason}".strip())
        return True

    def _ask(self, request: str, question: str) -> None:
        if request not in self._item.questions:
            self._scribe.record(ApprovalRequested(request, question))


def _request(start: ToolStarted, starts: int) -> str:
    return f"tool-{start.task}.{start.call}.{start.index}" + (f"-again-{starts}" if starts else "")
