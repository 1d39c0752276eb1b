"""The Chat Completions dialect: OpenAI, Azure, and the many servers that copy it."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, convert
from yarl import URL

from unitledger.errors import InputError
from unitledger.events.messages import Message, Reply, ToolCall, Usage
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import DEFAULT_URLS, CallError, Client, Request, Tokens
from unitledger.runtime.models.faults import Fault
from unitledger.runtime.models.http import encode, parse_url
from unitledger.runtime.models.keys import Key
from unitledger.runtime.models.remote import Json, RemoteClient, check_extra, unusable
from unitledger.runtime.models.truncation import was_cut

_PATH = "/chat/completions"
_UNKNOWN_FIELD = r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted|not allowed"


def check(model: Model, folder: Path) -> None:
    address(model)
    check_extra(model)
    Key(model.api_key_env)


@asynccontextmanager
async def connect(model: Model, folder: Path) -> AsyncIterator[Client]:
    async with aclosing(ChatClient(model)) as client:
        yield client


def address(model: Model) -> URL:
    if model.provider == "azure":
        return _azure_address(model)
    url = parse_url(model.url or DEFAULT_URLS["openai"])
    if url.path == "/" and not url.is_default_port():  # a local server, named as it prints itself on starting
        return url.with_path("/v1" + _PATH, keep_query=True)
    return url.with_path(_root(url) + _PATH, keep_query=True)


def _root(url: URL) -> str:
    return url.path.rstrip("/").removesuffix(_PATH)


def _azure_address(model: Model) -> URL:
    url = parse_url(model.url)
    path = _root(url)
    if model.api_version:
        url = url.update_query({"api-version": model.api_version})
    dated = url.query.get("api-version", "v1") not in ("v1", "preview")
    if "/deployments/" in path:
        if not dated:
            raise InputError("An Azure url that names a deployment needs api_version, such as 2024-10-21.")
    elif not path.endswith("/v1"):
        path = path.removesuffix("/openai") + (f"/openai/deployments/{model.model}" if dated else "/openai/v1")
    return url.with_path(path + _PATH, keep_query=True)


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _ToolCall(Struct):
    function: _Function
    id: str | None = None


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None


class _PromptDetails(Struct):
    cached_tokens: Tokens | None = None


class _Usage(Struct):
    prompt_tokens: Tokens
    completion_tokens: Tokens
    total_tokens: Tokens | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: Tokens | None = None  # DeepSeek


class ChatClient(RemoteClient):
    schema_path = ("response_format",)

    def __init__(self, model: Model) -> None:
        url, key = address(model), Key(model.api_key_env)
        azure = model.provider == "azure"
        headers = {"api-key": key.value} if azure else {"authorization": f"Bearer {key.value}"}
        super().__init__(model, url, key, headers if key.value else {})
        # OpenAI's reasoning models refuse the old name. Local servers may ignore the new one, and run on.
        self._cap_names = ["max_tokens", "max_completion_tokens"]
        if azure or (url.host or "").endswith((".openai.com", ".azure.com")):
            self._cap_names.reverse()

    def write(self, request: Request, schema: Json | None) -> Json:
        body: Json = {
            "model": self.model.model,
            "messages": [_write_message(m) | self.handed_back(m) for m in request.messages],
            self._cap_names[0]: self.model.max_tokens,
        }
        if schema is not None:
            json_schema = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
                }
                for t in request.tools
            ]
        return body | self.model.extra

    def explain(self, fault: Fault, body: Json, usage: Usage | None) -> CallError:
        # Judged by what this call sent, since another call may already have changed the name.
        sent = "max_tokens" if "max_tokens" in body else "max_completion_tokens"
        if fault.status not in (400, 422) or not (fault.says(sent) and fault.says(_UNKNOWN_FIELD)):
            return super().explain(fault, body, usage)
        if self._cap_names == [sent]:
            return fault.error("The endpoint accepts no limit on a reply's length", "halt", usage, None)
        self._cap_names = [name for name in self._cap_names if name != sent]
        return fault.error(f"The endpoint refused {sent}, so calls use {self._cap_names[0]}", "retry", usage, 0)

    def read_usage(self, raw: Json) -> Usage:
        counts = convert(raw, _Usage, strict=False)
        details = counts.prompt_tokens_details or _PromptDetails()
        cached = details.cached_tokens or counts.prompt_cache_hit_tokens or 0
        # Some providers bill reasoning, yet count it only in the total.
        output = max(counts.completion_tokens, (counts.total_tokens or 0) - counts.prompt_tokens)
        return Usage(counts.prompt_tokens, output, min(cached, counts.prompt_tokens), raw)

    def read(self, data: Any, request: Request, usage: Usage | None) -> Reply:
        completion = convert(data, _Completion)
        choice = completion.choices[0]
        message = choice.message or _Message()
        if choice.finish_reason == "content_filter":
            raise unusable("The provider's content filter blocked the reply (content_filter).", usage)
        if choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
            reason = f"The endpoint gave up in mid-reply ({choice.finish_reason})."
            raise CallError(reason, "retry", usage=usage, maybe_billed=True)
        if message.refusal:
            raise unusable(f"The model refused (refusal): {message.refusal}", usage)
        if usage and was_cut(request.messages, usage.input_tokens):
            raise unusable(
                f"The server cut the prompt to {usage.input_tokens} tokens, so the model missed part of it. "
                "Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or send less a call.",
                usage,
            )
        calls = tuple(
            ToolCall(
                call.id or f"call_{len(request.messages)}_{index}",
                call.function.name,
                _as_text(call.function.arguments or "{}"),
            )
            for index, call in enumerate(message.tool_calls or ())
        )
        wants_it_back = calls and message.reasoning_content is not None
        text = message.content or ""
        reasoning = message.reasoning_content or message.reasoning
        return Reply(
            text=text if isinstance(text, str) else "".join(p.text for p in text if p.type == "text"),
            usage=usage,
            reasoning=_as_text(reasoning) if reasoning else "",
            cut_off=choice.finish_reason in ("length", "model_length"),
            tool_calls=calls,
            model=completion.model or "",
            handback=self.handback({"reasoning_content": message.reasoning_content}) if wants_it_back else None,
        )


def _write_message(message: Message) -> Json:
    written: Json = {"role": message.role, "content": message.text}
    if message.role == "tool":
        written["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        written["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    return written


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value).decode()
