"""The contract between the scheduler and a model client."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Protocol

from msgspec import Meta, Struct

from unitledger.events.messages import Message, Reply, Usage

DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}

Tokens = Annotated[int, Meta(ge=0, le=10**9)]  # a count that comes from outside


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


class Request(Struct, frozen=True, kw_only=True):
    """One call. Endpoints get the first three fields; the rest serve functions and recordings."""

    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    tools: tuple[ToolSpec, ...] = ()

    item: str = ""
    fields: Mapping[str, Any] = {}
    role: str = ""
    worker: int = 0  # counts from 0 within the role
    round: int = 1
    slots: tuple[str, ...] = ()
    passages: tuple[str, ...] = ()

    @property
    def prompt(self) -> str:
        return self.messages[0].text


Remedy = Literal[
    "retry",  # the same request may work later
    "skip",  # this request will never work, but others may
    "halt",  # no request will work until a person acts
]


class CallError(Exception):
    """A call gave no usable reply. The message is logged, so it never holds a credential."""

    def __init__(
        self,
        reason: str,
        remedy: Remedy,
        *,
        said: str = "",
        wait_s: float | None = None,
        usage: Usage | None = None,
        maybe_billed: bool = False,
        unreachable: bool = False,
        maybe_this_request: bool = False,
    ) -> None:
        super().__init__(f"{reason} {said}".rstrip())
        self.reason = reason  # without what the endpoint `said`, which may quote the prompt
        self.remedy = remedy
        self.wait_s = wait_s  # how long the endpoint asked all its callers to wait
        self.usage = usage
        self.maybe_billed = maybe_billed  # with no usage, the call is charged at its reservation
        self.unreachable = unreachable  # the endpoint is at fault: halt once retries run out
        self.maybe_this_request = maybe_this_request  # the reason to halt may hold for it alone


class Client(Protocol):
    """Makes one attempt a call. Retries, deadlines, limits and logging are the scheduler's."""

    async def complete(self, request: Request) -> Reply:
        """Return the reply or raise CallError. Ends at once when cancelled."""
