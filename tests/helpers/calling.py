"""Calling a remote model's client directly, with no scheduler."""

from pathlib import Path

import pydantic
import pytest

from unitledger.events.messages import Message
from unitledger.runtime.models import anthropic, openai
from unitledger.runtime.models.base import CallError, Request, ToolSpec

from helpers.endpoint import Endpoint

SCHEMA = {
    "type": "object",
    "properties": {"party": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
    "required": ["party"],
    "additionalProperties": False,
}
LOOKUP = ToolSpec("lookup", "Find a firm.", {"type": "object", "properties": {"name": {"type": "string"}}})


def connect(model):
    return (anthropic if model.provider == "anthropic" else openai).connect(model, Path())


def question(prompt="Who signed?", *later, **fields):
    return Request(messages=(Message("user", prompt), *later), **fields)


async def ask(model, request=None):
    async with connect(model) as client:
        return await client.complete(request or question())


async def failure(call):
    with pytest.raises(CallError) as caught:
        await call
    return caught.value


async def reply_to(answer, provider="openai", request=None, **settings):
    """What the client makes of one answer from a server of its own."""
    with Endpoint(answer) as endpoint:
        try:
            return await ask(endpoint.model(provider, **settings), request)
        finally:
            assert len(endpoint.calls) == 1


async def use_tools(client):
    """Offer a tool, answer each call to it, and return both replies."""
    first = await client.complete(question(tools=(LOOKUP,), schema=SCHEMA))
    said = Message("assistant", first.text, first.tool_calls, handback=first.handback)
    results = [Message("tool", f"found {call.id}", tool_call_id=call.id) for call in first.tool_calls]
    return first, await client.complete(question("Who signed?", said, *results, tools=(LOOKUP,)))


def as_sdk_reads(adapter: pydantic.TypeAdapter, body):
    """The body, validated by an SDK's request type. Fields that the SDK does not know are dropped."""

    def unroll(value):  # pydantic checks an Iterable only when it is read
        if isinstance(value, dict):
            return {key: unroll(part) for key, part in value.items()}
        if isinstance(value, str) or not hasattr(value, "__iter__"):
            return value
        return [unroll(part) for part in value]

    return unroll(adapter.validate_python(body))
