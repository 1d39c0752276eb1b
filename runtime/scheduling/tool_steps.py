"""Running the tools that a reply asked for. None runs unapproved, and none twice unasked."""

from collections.abc import Callable

from unitledger.events.codec import Event
from unitledger.events.facts import ToolReturned, ToolStarted
from unitledger.events.fold import evolve
from unitledger.events.item import Item, Work
from unitledger.events.messages import ToolCall
from unitledger.events.supervision import ApprovalRequested
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.tools import Toolbox, ToolError


def wants_tools(item: Item, work: Work) -> bool:
    """Whether the task's last reply asks for tools, and may have them."""
    role = item.settings.roles[work.task.role]
    steps = sum(bool(call.reply and call.reply.tool_calls) for call in work.calls) if role.tools else 0
    return bool(work.reply and work.reply.tool_calls) and 0 < steps <= role.tool_steps


class ToolSteps:
    def __init__(
        self, toolbox: Toolbox, journal: Journal, number: int, item: Item, record: Callable[[Event], None]
    ) -> None:
        self._toolbox, self._journal, self._record = toolbox, journal, record
        self._number, self._item = number, item

    async def run(self, work: Work) -> bool:
        """Answer the last reply's tool calls, in order. False if one waits for a person."""
        call = work.calls[-1]
        assert call.reply is not None
        for index, tool_call in enumerate(call.reply.tool_calls):
            if index not in call.tool_results and not await self._answer(work, index, tool_call):
                return False
        return True

    async def _answer(self, work: Work, index: int, tool_call: ToolCall) -> bool:
        task, call = work.task, len(work.calls) - 1

        def returned(text: str, *, failed: bool) -> bool:
            self._record(
                ToolReturned(task=task.number, call=call, index=index, name=tool_call.name, text=text, failed=failed)
            )
            return True

        if not self._toolbox.allows(task.role, tool_call.name):
            return returned(f"There is no tool named {tool_call.name!r}.", failed=True)
        starts = work.calls[call].tool_starts.get(index, 0)
        if starts or not self._toolbox.is_safe(tool_call.name):
            request = f"tool-{task.number}.{call}.{index}" + (f"-again-{starts}" if starts else "")
            if (answer := self._item.answers.get(request)) is None:
                if request not in self._item.questions:
                    doubt = " It was started before, and its outcome is unknown." if starts else ""
                    self._record(ApprovalRequested(request, f"Run {tool_call.name}({tool_call.arguments})?{doubt}"))
                return False
            if not answer.approved:
                return returned(f"A person denied this call. {answer.reason}".strip(), failed=True)

        started = ToolStarted(task=task.number, call=call, index=index, name=tool_call.name)
        await self._journal.dispatch(self._number, started)
        evolve(self._item, started)
        try:
            return returned(await self._toolbox.run(tool_call), failed=False)
        except ToolError as error:
            return returned(str(error), failed=True)
