"""Which tools each role may call, and running one."""

import os
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from hashlib import sha256
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import anyio
import msgspec
from anyio.abc import TaskGroup
from msgspec.structs import replace

from unitledger.errors import InputError, did_you_mean, missing_extra
from unitledger.events.messages import ToolCall
from unitledger.events.settings import Settings, Tool
from unitledger.runtime.commands import resolve_command
from unitledger.runtime.jobfile.models import holds_credential
from unitledger.runtime.models.base import ToolSpec
from unitledger.runtime.models.keys import Key
from unitledger.runtime.tools.base import Runnable, ToolError, UnknownOutcomeError
from unitledger.runtime.tools.functions import FunctionTool
from unitledger.runtime.tools.secrets import Secrets
from unitledger.runtime.user_code import UserCode

LONGEST_RESULT = 20_000  # characters
MOST_TOOLS = 128  # OpenAI's limit for one call
_LONGEST_NAME = 64


class _Offer(NamedTuple):
    table: str  # its name under [tools]
    tool: Runnable
    safe: bool


class Toolbox:
    def __init__(self, settings: Settings, offers: Sequence[_Offer]) -> None:
        self._settings, self._secrets = settings, Secrets(settings)
        self._offers: dict[str, _Offer] = {}
        for offer in offers:
            name = _name_for_models(offer, settings.tools[offer.table])
            if (other := self._offers.setdefault(name, offer)) is not offer:
                raise InputError(f"tools.{other.table} and tools.{offer.table} both offer {name!r}. Rename one table")
        self._specs = {
            role: tuple(replace(o.tool.spec, name=name) for name, o in self._offers.items() if o.table in given.tools)
            for role, given in settings.roles.items()
        }
        for role, specs in self._specs.items():
            if len(specs) > MOST_TOOLS:
                raise InputError(f"roles.{role}.tools: {len(specs)} tools are over {MOST_TOOLS}. Name fewer in allow")

    def specs(self, role: str) -> tuple[ToolSpec, ...]:
        return self._specs.get(role, ())  # a search adds roles, which have no tools

    def is_safe(self, name: str) -> bool:
        return self._offers[name].safe

    def arguments(self, role: str, call: ToolCall) -> dict[str, Any]:
        """Raises ToolError unless the role may make this call."""
        if all(spec.name != call.name for spec in self._specs[role]):
            raise ToolError(f"There is no tool named {call.name[:100]!r}.")
        try:
            arguments = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments are not a JSON object: {error}") from None
        self._offers[call.name].tool.validate(arguments)
        return arguments

    async def make_ready(self, name: str) -> None:
        with _blaming(self._offers[name].table, self._secrets):
            await self._offers[name].tool.make_ready()

    async def run(self, name: str, arguments: dict[str, Any]) -> str:
        offer = self._offers[name]
        timeout_s = self._settings.tools[offer.table].timeout_s
        try:
            with anyio.move_on_after(timeout_s):
                return self._fit_for_log(await offer.tool.run(arguments)) or "(no output)"
        except ToolError as error:
            raise type(error)(self._fit_for_log(str(error))) from None
        raise UnknownOutcomeError(f"It gave no result within {timeout_s:g} s.")

    def _fit_for_log(self, text: str) -> str:
        text = self._secrets.hide(text)
        cut = len(text) - LONGEST_RESULT
        return text if cut <= 0 else f"{text[:LONGEST_RESULT]}\n[{cut:,} more characters were cut]"


def check_tools(settings: Settings, code: UserCode) -> None:
    """Raise InputError for what can be seen to be wrong without starting a server."""
    for name, tool in settings.tools.items():  # the unused too: their settings are logged
        with _blaming(name, Secrets(settings)):
            if tool.function:
                _check_function(name, tool, code)
            else:
                _check_server(tool, code)


@asynccontextmanager
async def open_toolbox(settings: Settings, code: UserCode) -> AsyncIterator[Toolbox]:
    check_tools(replace(settings, tools=_in_use(settings)), code)  # so that `doctor` can try one at a time
    try:
        async with anyio.create_task_group() as connections:
            offers = []
            for name, tool in _in_use(settings).items():
                with _blaming(name, Secrets(settings)):
                    offers += await _offers(name, tool, code, connections)
            yield Toolbox(settings, offers)
            connections.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from group.exceptions[0].__cause__


def _in_use(settings: Settings) -> dict[str, Tool]:
    named = {name for role in settings.roles.values() for name in role.tools}
    return {name: tool for name, tool in settings.tools.items() if name in named}


@contextmanager
def _blaming(table: str, secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(secrets.hide(f"tools.{table}: {error}")) from error.__cause__


def _check_function(name: str, tool: Tool, code: UserCode) -> None:
    if tool.allow or tool.env or tool.api_key_env or not isinstance(tool.safe, bool):
        raise InputError("a function takes only timeout_s, and safe = true or false")
    FunctionTool(name, code.load(tool.function))


def _check_server(tool: Tool, code: UserCode) -> None:
    if find_spec("mcp") is None:
        raise missing_extra("An MCP server", "mcp")
    if (tool.url and tool.env) or (tool.api_key_env and not tool.url):
        raise InputError("env goes with command, and api_key_env with url")
    if tool.url:
        _check_url(tool.url)
        Key(tool.api_key_env)
        return
    resolve_command(tool.command, code.folder)
    for variable in tool.env:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable):
            raise InputError("env lists the names of variables, never their values")
        if variable not in os.environ:
            raise InputError(f"the variable {variable}, which env names, is unset")


def _check_url(text: str) -> None:
    if not re.fullmatch(r"https?://(\[[\da-fA-F:.]+\])?[^\s\[\]]+", text):
        raise InputError("url must be an address such as http://localhost:8000/mcp")
    if holds_credential(urlsplit(text)):
        raise InputError("url would put a credential in the log. Name its variable in api_key_env")


async def _offers(name: str, tool: Tool, code: UserCode, connections: TaskGroup) -> list[_Offer]:
    if tool.function:
        return [_Offer(name, FunctionTool(name, code.load(tool.function)), tool.safe is True)]
    from unitledger.runtime.tools.servers import Server

    listed = {found.spec.name: found for found in await Server(tool, code.folder, connections).tools()}
    safe = () if isinstance(tool.safe, bool) else tool.safe
    for wanted in (*tool.allow, *safe):
        if wanted not in listed:
            raise InputError(f"the server has no tool {wanted!r}. {did_you_mean(wanted, listed)}")
    if not listed:
        raise InputError("the server offers no tools")
    return [_Offer(name, listed[own], tool.safe is True or own in safe) for own in dict.fromkeys(tool.allow or listed)]


def _name_for_models(offer: _Offer, settings: Tool) -> str:
    """A name that providers accept. It depends on no other tool, so an approval keeps its meaning on resume."""
    name = offer.table if settings.function else f"{offer.table}__{offer.tool.spec.name}"
    plain = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{plain[: _LONGEST_NAME - 7]}_{sha256(ascii(name).encode()).hexdigest()[:6]}"
