"""A Python function as a model. It takes a Request, and returns text, JSON data or a Reply."""

from unitledger.events.codec import encode
from unitledger.events.messages import Reply
from unitledger.runtime.models.base import CallError, Request
from unitledger.runtime.user_code import Function, awaitable, describe, is_async


class FunctionClient:
    def __init__(self, function: Function) -> None:
        self.can_stop = is_async(function)
        self._function = awaitable(function)

    async def complete(self, request: Request) -> Reply:
        try:
            answer = await self._function(request)
            if isinstance(answer, Reply):
                return answer
            return Reply(answer if isinstance(answer, str) else encode({} if answer is None else answer).decode())
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            raise CallError(describe(error), "skip", maybe_billed=True) from error
