"""An MCP server's tools, through the official SDK. This module needs the extra `mcp`."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.events.settings import Tool
from unitledger.runtime.commands import resolve_command
from unitledger.runtime.models.base import ToolSpec
from unitledger.runtime.models.keys import Key
from unitledger.runtime.tools.base import ToolError, UnknownOutcomeError
from unitledger.runtime.user_code import describe

START_S = 60.0  # or the tool's timeout_s if that is longer: `npx` and `uvx` download first
_LAST_WORDS_BYTES = 600
_TURNED_AWAY = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)  # the errors that come before any work


class Server:
    """Each connection lives in a task of its own, so that one that breaks cancels nothing else."""

    def __init__(self, settings: Tool, folder: Path, tasks: TaskGroup) -> None:
        self._settings, self._folder, self._tasks = settings, folder, tasks
        self._client: Client | None = None
        self._listed: list[types.Tool] = []
        self._dropped = anyio.Event()
        self._starting = anyio.Lock()

    async def tools(self) -> list["ServerTool"]:
        await self.connect()
        return [ServerTool(self, tool) for tool in self._listed]

    async def connect(self) -> None:
        """Start the server, or start it again if it has gone away."""
        async with self._starting:
            if self._client is None:
                await self._tasks.start(self._serve)

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if (client := self._client) is None:
            raise ToolError("Its server had just gone away, so it was not run.")
        try:
            return await client.call_tool(name, arguments)
        except Exception as error:  # the SDK's, its HTTP client's, or pydantic's about the server's answer
            if isinstance(error, MCPError) and error.code in _TURNED_AWAY:
                raise ToolError(error.message) from error
            if not isinstance(error, MCPError) or error.code in (types.CONNECTION_CLOSED, types.INVALID_REQUEST):
                self._drop(client)  # the second is how an expired session shows
            raise UnknownOutcomeError(f"Its server gave no result: {describe(error)}") from error

    def _drop(self, client: Client | None) -> None:
        if client and client is self._client:
            self._client = None
            self._dropped.set()

    async def _serve(self, *, task_status: TaskStatus[None]) -> None:
        start_s, ready = max(START_S, self._settings.timeout_s), None
        with TemporaryFile("a+") as stderr:  # not the terminal: it may quote a document or a key
            try:
                with anyio.fail_after(start_s) as starting:
                    async with self._open(stderr) as client:
                        self._listed = await _list(client)
                        starting.deadline = float("inf")
                        self._client = ready = client
                        self._dropped = anyio.Event()
                        task_status.started()
                        await self._dropped.wait()
            except Exception as error:
                if ready is None:
                    cause = f"no answer within {start_s:g} s" if starting.cancelled_caught else describe(_leaf(error))
                    raise InputError(f"the MCP server did not start ({cause}). {self._advice(stderr)}") from None
            finally:
                self._drop(ready)

    @asynccontextmanager
    async def _open(self, stderr: TextIO) -> AsyncIterator[Client]:
        settings = self._settings
        async with AsyncExitStack() as stack:
            if settings.url:
                key = Key(settings.api_key_env).value
                http = create_mcp_http_client({"authorization": f"Bearer {key}"} if key else None)
                http.timeout = max(START_S, settings.timeout_s)
                await stack.enter_async_context(http)
                transport = streamable_http_client(settings.url, http_client=http, keep_open_on_network_error=True)
            else:
                program, *arguments = resolve_command(settings.command, self._folder)
                variables = {name: os.environ[name] for name in settings.env}
                launch = StdioServerParameters(command=program, args=arguments, env=variables, cwd=self._folder)
                transport = stdio_client(launch, stderr)
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _advice(self, stderr: TextIO) -> str:
        if self._settings.url:
            return "Check url and api_key_env. The address usually ends in /mcp"
        stderr.buffer.seek(max(0, os.fstat(stderr.fileno()).st_size - _LAST_WORDS_BYTES))
        said = stderr.buffer.read().decode(errors="replace").strip()
        return "Check command, and that env names each variable that it needs" + (f". It said:\n{said}" if said else "")


class ServerTool:
    def __init__(self, server: Server, tool: types.Tool) -> None:
        self._server = server
        # OpenAI refuses an object with no `properties`.
        self.spec = ToolSpec(
            tool.name, tool.description or "", {"type": "object", "properties": {}} | tool.input_schema
        )

    def validate(self, arguments: dict[str, Any]) -> None:
        """The protocol leaves this to the server."""

    async def make_ready(self) -> None:
        await self._server.connect()

    async def run(self, arguments: dict[str, Any]) -> str:
        result = await self._server.call(self.spec.name, arguments)
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = encode(result.structured_content).decode()
        if result.is_error:
            raise ToolError(text or "The tool failed.")
        return text


async def _list(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return sorted(tools, key=lambda tool: tool.name)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} left out]"


def _leaf(error: BaseException) -> BaseException:
    return _leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
