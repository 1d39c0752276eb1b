"""A Python function as a model. It takes a Request, and returns text, JSON data or a Reply."""

import msgspec

from unitledger.events.codec import encode
from unitledger.events.messages import Reply
from unitledger.runtime.models.base import CallError, Request, Tokens
from unitledger.runtime.user_code import Function, awaitable, describe, is_async


class FunctionClient:
    def __init__(self, function: Function) -> None:
        self.can_stop = is_async(function)
        self._function = awaitable(function)

    async def complete(self, request: Request) -> Reply:
        try:
            answer = await self._function(request)
            if isinstance(answer, Reply):
                return _checked(answer)
            return Reply(answer if isinstance(answer, str) else encode({} if answer is None else answer).decode())
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            raise CallError(describe(error), "skip", maybe_billed=True) from error


def _checked(reply: Reply) -> Reply:
    """Nothing checks a struct that code builds, and a wrong type would be logged for good."""
    try:
        reply = msgspec.convert(msgspec.to_builtins(reply), Reply)
        if usage := reply.usage:
            msgspec.convert((usage.input_tokens, usage.output_tokens, usage.cached_tokens), list[Tokens])
            if usage.cached_tokens > usage.input_tokens:
                raise msgspec.ValidationError("input_tokens must include cached_tokens")
    except (msgspec.ValidationError, TypeError) as error:
        raise CallError(f"The function's Reply or its Usage is not valid: {error}", "skip", maybe_billed=True) from None
    return reply
