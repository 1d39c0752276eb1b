"""The tools that a job's roles may call: Python functions and MCP servers."""

from unitledger.runtime.tools.toolbox import Toolbox, ToolError, open_toolbox

__all__ = ["ToolError", "Toolbox", "open_toolbox"]
