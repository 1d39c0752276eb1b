"""The tools that a job's roles may call: Python functions and MCP servers."""

from unitledger.runtime.tools.base import ToolError, UnknownOutcomeError
from unitledger.runtime.tools.toolbox import Toolbox, check_tools, open_toolbox

__all__ = ["ToolError", "Toolbox", "UnknownOutcomeError", "check_tools", "open_toolbox"]
