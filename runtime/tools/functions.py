"""A Python function as a tool: its signature is the schema, and its docstring the description."""

import inspect
from typing import Any

import msgspec

from unitledger.errors import InputError
from unitledger.runtime.models.base import ToolSpec
from unitledger.runtime.tools.base import ToolError
from unitledger.runtime.user_code import Function, awaitable, describe


class FunctionTool:
    def __init__(self, name: str, function: Function) -> None:
        self._function = awaitable(function)
        try:
            self._arguments = _arguments_type(function)
            self.spec = ToolSpec(name, inspect.getdoc(function) or "", _schema(self._arguments))
        except (TypeError, NameError, ValueError) as error:
            raise InputError(f"its parameters need names, and types that JSON can hold: {error}") from error

    def validate(self, arguments: dict[str, Any]) -> None:
        self._typed(arguments)

    async def make_ready(self) -> None:
        pass

    async def run(self, arguments: dict[str, Any]) -> str:
        typed = self._typed(arguments)
        try:
            result = await self._function(**typed)
            return result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode()
        except (Exception, SystemExit) as error:
            raise ToolError(describe(error)) from error

    def _typed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            converted = msgspec.convert(arguments, self._arguments)
        except msgspec.ValidationError as error:
            raise ToolError(f"The arguments are wrong: {error}") from None
        return {name: getattr(converted, name) for name in arguments}


def _arguments_type(function: Function) -> type[msgspec.Struct]:
    fields: list[tuple[str, Any] | tuple[str, Any, Any]] = []
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{name} is positional-only")
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            kind = Any if parameter.annotation is parameter.empty else parameter.annotation
            # The default stays with the function: it may be no JSON, or not meant for a model's eyes.
            fields.append((name, kind) if parameter.default is parameter.empty else (name, kind, msgspec.UNSET))
    return msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _schema(arguments: type[msgspec.Struct]) -> dict[str, Any]:
    """Providers want an object at the root, not a reference to one."""
    definitions = msgspec.json.schema(arguments)["$defs"]
    root: dict[str, Any] = definitions.pop(arguments.__name__)
    del root["title"]
    return root | ({"$defs": definitions} if definitions else {})
