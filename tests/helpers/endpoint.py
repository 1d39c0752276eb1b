"""A real HTTP server on loopback that stands in for a model, in OpenAI's and Anthropic's dialects.

    with Endpoint(lambda call: {"party": "Acme"} if "Acme" in call.prompt else {}) as endpoint:
        ...  # point a model at endpoint.url, or take endpoint.model()
    assert len(endpoint.calls) == 3

Give it answers to play in order, the last of them for ever: `Endpoint(error(429), DROP, "hello")`.
An answer is text, a dict (sent as JSON text), `Say`, `Raw`, `error(...)`, `DROP`, `DROP_MIDWAY` or
`BLANK_LINES`, or a function from the `Call` to one of those. A function that waits must be async.
"""

import asyncio
import inspect
import json
import socket
import threading
from dataclasses import dataclass, field

from aiohttp import web

from unitledger.events.model_settings import Model

DROP = object()  # read the request, then close the connection
DROP_MIDWAY = object()  # close it in the middle of the body
BLANK_LINES = object()  # answer 200, then send blank lines for ever


@dataclass
class Call:
    path: str  # with the query
    headers: dict  # names in lower case
    body: dict

    @property
    def anthropic(self):
        return self.path.endswith("/messages")

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]


@dataclass
class Say:
    """A model's reply, in the dialect of the call."""

    text: str | None = ""
    finish: str = "stop"  # "length" and "filtered" are translated; anything else is sent as it is
    reasoning: str = ""
    tools: list = field(default_factory=list)  # (name, arguments as a dict)
    tokens: tuple | None = (100, 10)  # in, with the cached ones, and out; None sends no usage
    cached: int = 0


@dataclass
class Raw:
    """An exact response. A body that is not bytes is sent as JSON."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


def error(status, message="Something went wrong.", *, headers=None, http=None, **fields):
    """An error that both dialects read. `http=200` sends it under that status, as OpenRouter does."""
    detail = {"message": message, "type": "invalid_request_error" if status < 500 else "api_error"}
    if http:
        detail["code"] = status
    return Raw(http or status, {"type": "error", "error": detail | fields}, headers or {})


class Endpoint:
    def __init__(self, *answers, tls=None):
        self.calls = []
        self.in_flight = 0
        self.most_in_flight = 0
        self._answers = answers or ("{}",)
        self._tls = tls
        self._bugs = []
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.port = self._socket.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"

    def model(self, provider="openai", **settings):
        return Model(**{"provider": provider, "url": self.url, "model": "test-model"} | settings)

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        if self._bugs:
            raise self._bugs[0]

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket, ssl_context=self._tls, backlog=2048).start()
        ready.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.raw_path, headers, json.loads(await request.content.read()))
        answer = self._answers[min(len(self.calls), len(self._answers) - 1)]
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return await _play(await self._resolve(answer, call), call, request)
        finally:
            self.in_flight -= 1

    async def _resolve(self, answer, call):
        try:
            answer = answer(call) if callable(answer) else answer
            return await answer if inspect.isawaitable(answer) else answer
        except Exception as bug:  # in the test's own function: raised again when the server closes
            self._bugs.append(bug)
            return error(400, repr(bug))


async def _play(answer, call, request):
    if answer is DROP:
        request.transport.abort()
        return web.Response()
    if answer is DROP_MIDWAY or answer is BLANK_LINES:
        response = web.StreamResponse()
        await response.prepare(request)
        while answer is BLANK_LINES:
            await response.write(b"\n")
            await asyncio.sleep(0.02)
        await response.write(b'{"id": ')
        request.transport.close()
        return response
    if isinstance(answer, dict):
        answer = json.dumps(answer)
    if isinstance(answer, str):
        answer = Say(answer)
    if isinstance(answer, Say):
        answer = Raw(200, (_message if call.anthropic else _completion)(answer, call))
    body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
    headers = {"content-type": "application/json"} | answer.headers
    return web.Response(status=answer.status, body=body, headers=headers)


def _call_id(call, index):
    return f"call_{len(call.body['messages'])}_{index}"


def _completion(say, call):
    message = {"role": "assistant", "content": say.text}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    if say.tools:
        message["tool_calls"] = [
            {"id": _call_id(call, i), "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
            for i, (n, a) in enumerate(say.tools)
        ]
    finishes = {"stop": "tool_calls" if say.tools else "stop", "filtered": "content_filter"}
    choice = {"index": 0, "message": message, "finish_reason": finishes.get(say.finish, say.finish)}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "choices": [choice]}
    if say.tokens:
        body["usage"] = {
            "prompt_tokens": say.tokens[0],
            "completion_tokens": say.tokens[1],
            "total_tokens": sum(say.tokens),
            "prompt_tokens_details": {"cached_tokens": say.cached},
        }
    return body | {"model": call.body["model"]}


def _message(say, call):
    content = [{"type": "thinking", "thinking": say.reasoning, "signature": "c2ln"}] if say.reasoning else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [
        {"type": "tool_use", "id": _call_id(call, i), "name": name, "input": arguments}
        for i, (name, arguments) in enumerate(say.tools)
    ]
    stops = {"stop": "tool_use" if say.tools else "end_turn", "length": "max_tokens", "filtered": "refusal"}
    body = {"id": "msg_1", "type": "message", "role": "assistant", "content": content}
    if say.tokens:
        body["usage"] = {
            "input_tokens": say.tokens[0] - say.cached,
            "output_tokens": say.tokens[1],
            "cache_read_input_tokens": say.cached,
        }
    return body | {"model": call.body["model"], "stop_reason": stops.get(say.finish, say.finish)}
