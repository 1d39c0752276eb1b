"""Anthropic's Messages dialect."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from yarl import URL

from unitledger.events.messages import Message, Reply, ToolCall, Usage
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import DEFAULT_URLS, CallError, Client, Request, Tokens
from unitledger.runtime.models.faults import Fault
from unitledger.runtime.models.http import decode, encode, parse_url
from unitledger.runtime.models.keys import Key
from unitledger.runtime.models.remote import Json, RemoteClient, check_extra, unusable

API_VERSION = "2023-06-01"  # Anthropic preserves it, and its successor takes no temperature


def check(model: Model, folder: Path) -> None:
    address(model)
    check_extra(model)
    Key(model.api_key_env)


@asynccontextmanager
async def connect(model: Model, folder: Path) -> AsyncIterator[Client]:
    async with aclosing(MessagesClient(model)) as client:
        yield client


def address(model: Model) -> URL:
    url = parse_url(model.url or DEFAULT_URLS["anthropic"])
    root = url.path.rstrip("/").removesuffix("/messages").removesuffix("/v1")
    return url.with_path(f"{root}/v1/messages", keep_query=True)


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class _StopDetails(Struct):
    explanation: str | None = None


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    model: str | None = None


class _Usage(Struct):
    input_tokens: Tokens
    output_tokens: Tokens
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None


class MessagesClient(RemoteClient):
    schema_path = ("output_config", "format")

    def __init__(self, model: Model) -> None:
        key = Key(model.api_key_env)
        headers = {"anthropic-version": API_VERSION} | ({"x-api-key": key.value} if key.value else {})
        super().__init__(model, address(model), key, headers)

    def write(self, request: Request, schema: Json | None) -> Json:
        body: Json = {
            "model": self.model.model,
            "max_tokens": self.model.max_tokens,
            "messages": self._write_turns(request),
            **self.model.extra,
        }
        if schema is not None:
            config = body.get("output_config", {})
            if isinstance(config, dict):  # the endpoint will say what is wrong with anything else
                body["output_config"] = config | {"format": {"type": "json_schema", "schema": schema}}
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        return body

    def explain(self, fault: Fault, body: Json, usage: Usage | None) -> CallError:
        error = super().explain(fault, body, usage)
        if fault.status == 429 and error.remedy == "retry" and error.wait_s is None:
            error.unreachable = True  # a rate limit nearly always names a wait, so this may be a spend cap
        return error

    def read_usage(self, raw: Json) -> Usage:
        counts = convert(raw, _Usage, strict=False)
        cached = counts.cache_read_input_tokens or 0
        whole_prompt = counts.input_tokens + cached + (counts.cache_creation_input_tokens or 0)
        return Usage(whole_prompt, counts.output_tokens, cached, raw)

    def read(self, data: Any, request: Request, usage: Usage | None) -> Reply:
        message = convert(data, _Message)
        if message.stop_reason == "refusal":
            why = message.stop_details and message.stop_details.explanation
            raise unusable(f"The model refused (refusal). {why or ''}", usage)
        if message.stop_reason == "schema_enforcement_failed":
            reason = "The reply did not match its schema (schema_enforcement_failed)."
            raise CallError(reason, "retry", usage=usage, maybe_billed=True)
        cut_off = message.stop_reason in ("max_tokens", "model_context_window_exceeded", "pause_turn")
        # The input of a tool call that was cut off still parses, but is not what the model meant.
        closed = message.content[:-1] if cut_off else message.content
        calls = tuple(
            ToolCall(block.id, block.name, encode(block.input or {}).decode())
            for block in closed
            if block.type == "tool_use"
        )
        wants_it_back = calls and any(block.type.endswith("thinking") for block in closed)
        return Reply(
            text="".join(block.text for block in message.content if block.type == "text"),
            usage=usage,
            reasoning="\n\n".join(block.thinking for block in message.content if block.thinking),
            cut_off=cut_off,
            tool_calls=calls,
            model=message.model or "",
            handback=self.handback({"content": data["content"][: len(closed)]}) if wants_it_back else None,
        )

    def _write_turns(self, request: Request) -> list[Json]:
        """Tools' results belong to the user, and those of one step must share a turn."""
        turns = []
        for role, run in groupby(request.messages, lambda m: "user" if m.role == "tool" else m.role):
            blocks: list[Json] = []
            for message in run:
                blocks += self.handed_back(message).get("content") or _write_blocks(message)
            plain = len(blocks) == 1 and blocks[0]["type"] == "text"
            turns.append({"role": role, "content": blocks[0]["text"] if plain else blocks})
        return turns


def _write_blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}]
    blocks: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    for call in message.tool_calls:
        arguments = decode(call.arguments.encode(errors="replace"))
        given = arguments if isinstance(arguments, dict) else {}  # another model may have written the call
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": given})
    return blocks
