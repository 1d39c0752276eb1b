import pytest

from unitledger.runtime.models.faults import asked_wait_s

from helpers.calling import failure, reply_to
from helpers.endpoint import Raw, error

pytestmark = pytest.mark.anyio

SPEND_CAP = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
ECHO = {"detail": [{"msg": "Field required", "input": "Our credit balance is too low."}]}


@pytest.mark.parametrize(
    ("answer", "remedy", "cause"),
    [
        (error(401, "Your account was flagged."), "halt", "key"),
        (error(403), "halt", "denied"),
        (error(404), "halt", "model"),
        (error(400, "x/y is not a valid model ID"), "halt", "does not know the model"),
        (Raw(400, {"error": 'model "qwen" not found, try pulling it first'}), "halt", "does not know"),
        (error(402, "Insufficient Balance"), "halt", "no credit"),
        (error(429, code="insufficient_quota"), "halt", "no credit"),
        (error(429, code="project_spend_limit_exceeded"), "halt", "spending limit"),
        (error(429, **SPEND_CAP), "halt", "spending limit"),
        (error(400, "Your credit balance is too low to access the API."), "halt", "no credit"),
        (error(400, "You have reached your specified API usage limits."), "halt", "spending limit"),
        (error(402, http=200), "halt", "no credit"),
        (error(429, headers={"retry-after": "1e30"}), "halt", "more than a day"),
        (error(429, headers={"x-should-retry": "false"}), "halt", "rate limit"),
        (error(408), "retry", "timed out"),
        (error(429, "You exceeded your current quota of requests a minute."), "retry", "rate limit"),
        (error(529, type="overloaded_error"), "retry", "overloaded"),
        (Raw(502, b"<html>Bad gateway</html>"), "retry", "Bad gateway"),
        (error(429, http=200), "retry", "rate limit"),
        (Raw(200, {"type": "error", "error": {"type": "overloaded_error"}}), "retry", "overloaded"),
        (Raw(200, {"choices": [{"message": {"content": "Ac"}, "error": {"code": 502}}]}), "retry", "502"),
        (error(400, headers={"x-should-retry": "true"}), "retry", "rejected"),
        (error(500, headers={"x-should-retry": "false"}), "skip", "failed"),
        (error(400, code="context_length_exceeded"), "skip", "too long"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "skip", "too long"),
        (error(400, "'max_tokens' is too large. The maximum context length is 4096"), "skip", "too long"),
        (error(400, type="exceed_context_size_error"), "skip", "too long"),
        (error(500, "Context size has been exceeded."), "skip", "too long"),
        (error(413), "skip", "too large"),
        (error(429, "Request too large for gpt-4o on tokens per min"), "skip", "larger than"),
        (error(400, code="content_filter"), "skip", "content filter"),
        (error(403, "Your input was flagged for violence"), "skip", "content filter"),
        (error(400, "Could not finish because max_tokens or model output limit was reached"), "skip", "400"),
        (Raw(200, {"error": "Something odd"}), "skip", "Something odd"),
        (Raw(422, ECHO), "skip", "Field required"),
    ],
)
async def test_each_error_gets_its_remedy_and_names_its_cause(answer, remedy, cause):
    failed = await failure(reply_to(answer))
    assert failed.remedy == remedy
    assert cause in str(failed)


@pytest.mark.parametrize(
    ("answer", "maybe_billed", "unreachable"),
    [
        (error(400), False, False),
        (error(429), False, False),
        (error(500), True, False),
        (error(500, "Context size has been exceeded."), False, False),
        (error(503), False, True),
        (error(504), True, False),
        (error(529), False, False),
        (error(400, http=200), True, False),
    ],
)
async def test_an_error_says_whether_work_began_and_whether_the_server_is_down(answer, maybe_billed, unreachable):
    failed = await failure(reply_to(answer))
    assert (failed.maybe_billed, failed.unreachable) == (maybe_billed, unreachable)


async def test_an_error_carries_its_wait_and_its_usage():
    body = {"error": {"code": 503}, "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    failed = await failure(reply_to(Raw(200, body, {"Retry-After": "1.5"})))
    assert (failed.wait_s, failed.usage.input_tokens) == (1.5, 9)


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "nan", "retry-after": "0.5"}, 0.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 30),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT"}, 0),
        ({"retry-after": "Wed, 21 Oct 99999999999 07:28:30 GMT"}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_a_wait_is_read_in_every_form(headers, wait_s):
    assert asked_wait_s(headers) == wait_s
