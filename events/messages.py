"""What is said to a model and what it says back, in no provider's dialect."""

from typing import Any, Literal

from msgspec import Struct


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # JSON, exactly as the model wrote it


class Handback(Struct, frozen=True):
    """The reasoning behind tool calls, which some providers demand back with the results. Opaque to the rest."""

    model: str  # no other can use it
    fields: dict[str, Any]


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()  # of an assistant
    tool_call_id: str = ""  # of a tool
    handback: Handback | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int  # cached ones included, whatever the provider's habit
    output_tokens: int
    cached_tokens: int = 0
    raw: dict[str, Any] | None = None  # as the provider reported it


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str
    usage: Usage | None = None
    reasoning: str = ""  # logged, and never a source of proposals
    cut_off: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    model: str = ""  # the version that the endpoint says it used
    handback: Handback | None = None
