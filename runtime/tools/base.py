"""The contract between the toolbox and one tool."""

from typing import Any, Protocol

from unitledger.runtime.models.base import ToolSpec


class ToolError(Exception):
    """A tool gave no result. The model is told why."""


class UnknownOutcomeError(ToolError):
    """It timed out or its server went away, so it may have done its work all the same."""


class Runnable(Protocol):
    spec: ToolSpec  # under its own name, which a provider may not accept

    def validate(self, arguments: dict[str, Any]) -> None:
        """Raise ToolError if they do not fit."""

    async def make_ready(self) -> None:
        """Raise InputError if no call could work."""

    async def run(self, arguments: dict[str, Any]) -> str:
        """Return the result or raise ToolError."""
