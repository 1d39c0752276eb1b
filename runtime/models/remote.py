"""One attempt at a remote model. A dialect supplies the request's body and reads the reply."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import msgspec
from yarl import URL

from unitledger.errors import InputError
from unitledger.events.messages import Handback, Message, Reply, Usage
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Request
from unitledger.runtime.models.faults import Fault, asked_wait_s, find_fault
from unitledger.runtime.models.http import Connection, Response, decode, encode
from unitledger.runtime.models.keys import Key

Json = dict[str, Any]

MAX_ERROR_CHARS = 600

# Set through `extra`, these would make a call differ from what was logged and reserved for it.
_RESERVED = ("model", "messages", "tools", "stream", "n", "max_tokens", "max_completion_tokens")
_ABOUT_SCHEMA = r"schema|response.?format|output.?(format|config)|structured.output|grammar"


def check_extra(model: Model) -> None:
    for field in _RESERVED:
        if field in model.extra:
            raise InputError(f"A model's extra cannot set {field!r}: logs and budgets depend on it.")


class RemoteClient(ABC):
    schema_path: ClassVar[tuple[str, ...]]  # where a body holds the schema

    def __init__(self, model: Model, url: URL, key: Key, headers: dict[str, str]) -> None:
        check_extra(model)
        self.model = model
        self._identity = f"{model.provider}/{model.model}"
        self._key = key
        self._connection = Connection(url, headers)
        self._takes_schema = model.structured and not _holds(model.extra, self.schema_path)

    @abstractmethod
    def write(self, request: Request, schema: Json | None) -> Json:
        """The request's body, with `extra` merged in and no temperature."""

    @abstractmethod
    def read_usage(self, raw: Json) -> Usage:
        """Raises msgspec.ValidationError if the counts are missing or absurd."""

    @abstractmethod
    def read(self, data: Any, request: Request, usage: Usage | None) -> Reply:
        """Raises CallError for a refusal, and msgspec.ValidationError for what is no reply at all."""

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._attempt(request)
        except CallError as error:
            error.args, error.reason = (self._fit_for_log(str(error)),), self._fit_for_log(error.reason)
            raise error from None

    async def aclose(self) -> None:
        await self._connection.aclose()

    def handback(self, fields: Json) -> Handback:
        return Handback(self._identity, fields)

    def handed_back(self, message: Message) -> Json:
        """What this model asked to have back in the message. A fallback gets none of it."""
        return message.handback.fields if message.handback and message.handback.model == self._identity else {}

    async def _attempt(self, request: Request) -> Reply:
        # Local servers enforce a schema on the whole output, which leaves no way to call a tool.
        schema = request.schema if self._takes_schema and not request.tools else None
        body = self.write(request, schema)
        if self.model.temperature is not None:
            body["temperature"] = self.model.temperature
        response = await self._connection.post(body)
        data = self._without_key(decode(response.body))
        usage = self._usage(data)
        if fault := find_fault(response, data):
            if schema is not None and self._refuses_schema(fault):
                self._takes_schema = False
                raise fault.error("The endpoint refused the JSON schema, so calls go without", "retry", usage, 0)
            raise self.explain(fault, body, usage)
        try:
            reply = self.read(data, request, usage)
        except msgspec.ValidationError as error:
            raise _not_a_reply(response, "not JSON" if data is None else str(error), usage) from None
        if reply.text.strip() or reply.tool_calls:
            return reply
        if reply.cut_off:
            advice = "Reasoning counts towards it: raise max_tokens"
            raise unusable(f"The reply is empty, as the model reached its token limit first. {advice}.", usage)
        raise unusable("The reply is empty.", usage)

    def explain(self, fault: Fault, body: Json, usage: Usage | None) -> CallError:
        """What the fault means for the call that sent this body."""
        cause, remedy = fault.diagnose()
        if remedy == "skip" and fault.status in (400, 422) and not fault.has_known_cause:
            for setting in ("temperature", "max_tokens", *self.model.extra):
                if fault.says(rf"\b{re.escape(setting)}\b(?! or model output limit)"):
                    cause, remedy = f"The endpoint rejects the model's setting {setting!r}", "halt"
        return fault.error(cause, remedy, usage, asked_wait_s(fault.response.headers))

    @staticmethod
    def _refuses_schema(fault: Fault) -> bool:
        return fault.status in (400, 422, 500, 501) and fault.says(_ABOUT_SCHEMA) and not fault.has_known_cause

    def _usage(self, data: Any) -> Usage | None:
        if not isinstance(data, dict):
            return None
        try:
            usage = self.read_usage(data.get("usage", {}))
        except msgspec.ValidationError:
            return None
        return usage if usage.input_tokens else None  # no prompt is empty, so 0 stands for "not counted"

    def _without_key(self, data: Any) -> Any:
        if not self._key.value:
            return data
        text = encode(data).decode()  # encoded afresh, so that no escape disguises the key
        hidden = self._key.hide_in_reply(text)
        return data if hidden == text else decode(hidden.encode())

    def _fit_for_log(self, reason: str) -> str:
        printable = "".join(c if c.isprintable() else " " for c in reason[: 4 * MAX_ERROR_CHARS])
        line = " ".join(self._key.hide_in_error(printable).split())
        return line if len(line) <= MAX_ERROR_CHARS else line[: MAX_ERROR_CHARS - 1] + "…"


def unusable(reason: str, usage: Usage | None) -> CallError:
    """The model ran and is paid for, and the same request would end the same way."""
    return CallError(reason, "skip", usage=usage, maybe_billed=True)


def _not_a_reply(response: Response, problem: str, usage: Usage | None) -> CallError:
    start = response.body.lstrip()[:1000].decode(errors="replace")
    return CallError(
        f"The response is not a model's reply ({problem}); check url and provider. {start}",
        "retry",
        usage=usage,
        maybe_billed=True,
        unreachable=start.startswith("<"),  # a web page stands where the endpoint should be
    )


def _holds(value: Any, path: tuple[str, ...]) -> bool:
    return not path or (isinstance(value, dict) and path[0] in value and _holds(value[path[0]], path[1:]))
