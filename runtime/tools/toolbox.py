"""Which tools each role may call, and running one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from unitledger.events.messages import ToolCall
from unitledger.events.settings import Settings
from unitledger.runtime.models.base import ToolSpec
from unitledger.runtime.user_code import UserCode


class ToolError(Exception):
    """A tool gave no result. The model is told why."""


class Toolbox:
    def specs(self, role: str) -> tuple[ToolSpec, ...]:
        return ()

    def allows(self, role: str, name: str) -> bool:
        return False

    def is_safe(self, name: str) -> bool:
        return False

    async def run(self, call: ToolCall) -> str:
        raise ToolError(f"There is no tool named {call.name!r}.")


@asynccontextmanager
async def open_toolbox(settings: Settings, code: UserCode) -> AsyncIterator[Toolbox]:
    yield Toolbox()
