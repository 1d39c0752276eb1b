import anyio
import pytest

from unitledger.errors import InputError
from unitledger.events.model_settings import Model
from unitledger.runtime.models.remote import MAX_ERROR_CHARS

from helpers.calling import SCHEMA, ask, connect, failure, question, reply_to
from helpers.endpoint import Endpoint, Raw, Say, error

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("provider", ["openai", "anthropic"])]


def has_schema(call):
    return "response_format" in call.body or "output_config" in call.body


async def test_a_reply_is_the_same_in_either_dialect(provider):
    reply = await reply_to(Say("Ac", finish="length", reasoning="Hm.", tokens=(90, 7), cached=40), provider)
    assert (reply.text, reply.reasoning, reply.cut_off, reply.model) == ("Ac", "Hm.", True, "test-model")
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cached_tokens) == (90, 7, 40)


async def test_missing_usage_stays_unknown(provider):
    assert (await reply_to(Say("Acme", tokens=None), provider)).usage is None


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Say("Ac", finish="filtered"), "content_filter|refusal"),
        (Say(None, finish="length", reasoning="Let me think"), "raise max_tokens"),
        (Say(" \n"), "empty"),
    ],
)
async def test_an_unusable_reply_is_a_failed_call_whose_cost_counts(provider, answer, reason):
    failed = await failure(reply_to(answer, provider))
    assert (failed.remedy, failed.usage.output_tokens) == ("skip", 10)
    assert any(words in str(failed) for words in reason.split("|"))


@pytest.mark.parametrize("body", [b"\n\n", b"[]", b'{"choices": []}', b'{"content": 3', b"[" * 100_000], ids=range(5))
async def test_a_200_that_is_no_reply_is_retried_and_may_be_billed(provider, body):
    failed = await failure(reply_to(Raw(200, body), provider))
    assert (failed.remedy, failed.maybe_billed, failed.unreachable) == ("retry", True, False)


async def test_a_web_page_in_the_endpoints_place_halts_the_job_if_it_lasts(provider):
    assert (await failure(reply_to(Raw(200, b"<html>Sign in</html>"), provider))).unreachable


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This response_format type is unavailable now"),
        error(400, "The compiled grammar is too large"),
        error(500, "JSON schema conversion failed"),
        Raw(422, {"detail": [{"loc": ["body", "response_format"], "msg": "Extra inputs are not permitted"}]}),
    ],
)
async def test_a_refused_schema_is_dropped_for_every_call(provider, refusal):
    async def refused_then_answered():
        failed = await failure(client.complete(question(schema=SCHEMA)))
        assert (failed.remedy, failed.wait_s) == ("retry", 0)
        assert (await client.complete(question(schema=SCHEMA))).text == "Acme"

    with Endpoint(lambda call: refusal if has_schema(call) else "Acme") as endpoint:
        async with connect(endpoint.model(provider)) as client, anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(refused_then_answered)
    assert sum(map(has_schema, endpoint.calls)) == 3


async def test_a_complaint_about_a_schema_that_was_not_sent_is_not_retried(provider):
    with Endpoint(error(400, "Invalid schema")) as endpoint:
        failed = await failure(ask(endpoint.model(provider, structured=False), question(schema=SCHEMA)))
    assert failed.remedy == "skip"
    assert not has_schema(endpoint.calls[0])


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        ("Unsupported value: 'temperature' does not support 0.2", {"temperature": 0.2}),
        ("Unrecognized request argument supplied: top_kk", {"extra": {"top_kk": 3}}),
        ("max_tokens is too large: 900000", {"max_tokens": 900_000}),
    ],
)
async def test_a_setting_that_would_fail_every_call_halts_the_job(provider, message, settings):
    assert (await failure(reply_to(error(400, message), provider, **settings))).remedy == "halt"


@pytest.mark.parametrize("field", ["max_tokens", "n", "stream", "messages"])
async def test_extra_cannot_get_round_the_log_or_the_budget(provider, field):
    with pytest.raises(InputError, match=field):
        async with connect(Model(provider=provider, extra={field: 9})):
            pass


async def test_error_text_is_one_short_printable_line(provider):
    reason = str(await failure(reply_to(error(400, "bad\x1b[2J\0\n\ud800" * 5000), provider)))
    assert reason.isprintable()
    assert len(reason) == MAX_ERROR_CHARS
