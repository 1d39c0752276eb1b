"""Whole jobs against a local server that plays each fault of real endpoints."""

import asyncio
import socket
import time
from email.utils import formatdate

import pytest

from helpers.endpoint import BLANK_LINES, DROP, DROP_MIDWAY, Endpoint, Raw, Say, error
from helpers.jobs import assert_sound, bodies, job, questions, values

pytestmark = pytest.mark.usefixtures("quick_retries")

GOOD = {"answer": "Lima"}
FILLED = {("q0", "answer"): ["Lima"]}
PRICE = {"input": 1, "output": 10, "cached_input": 0.1}
ONE_REPLY = 200_000  # nano-USD for the server's usual 100 tokens in and 10 out
KEY = "sk-test-0123456789abcdefXYZ"


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture
def run(tmp_path, ledger):
    def run(endpoint, provider, count=1, tables=(), **settings):
        model = {"provider": provider, "url": endpoint.url, "model": "m", "price": PRICE} | settings
        return ledger.run(questions(tmp_path, model, count, **dict(tables)))

    return run


def outcomes(job):
    return [event.kind.removeprefix("call.") for event in bodies(job, "call.returned", "call.failed")]


def charges(job):
    """Each call's cost, or "reserved" if it was charged at its reservation."""
    ended = bodies(job, "call.returned", "call.failed", "call.cancelled")
    reserved = [call.reserved for call in bodies(job, "call.dispatched")]
    return ["reserved" if end.charge in reserved else end.charge.cost_nano_usd for end in ended]


def test_passing_faults_are_retried_and_each_attempt_is_logged_and_charged(run, provider):
    faults = [
        (error(408), "reserved"),
        (error(429), 0),
        (error(500), "reserved"),
        (error(503), 0),
        (error(529), 0),
        (error(400, headers={"x-should-retry": "true"}), 0),
        (error(502, http=200), "reserved"),
        (Raw(200, b"not JSON"), "reserved"),
        (DROP, "reserved"),
        (DROP_MIDWAY, "reserved"),
    ]
    with pytest.MonkeyPatch.context() as patch, Endpoint(*(fault for fault, _ in faults), GOOD) as endpoint:
        patch.setattr("unitledger.runtime.scheduling.endpoint.LONGEST_BACKOFF_S", 0.001)
        done = run(endpoint, provider, retries=len(faults))
    assert values(done) == FILLED
    assert outcomes(done) == ["failed"] * len(faults) + ["returned"]
    assert charges(done) == [*(charge for _, charge in faults), ONE_REPLY]
    assert done.status().calls == len(endpoint.calls)
    assert_sound(done)


def test_retries_are_bounded_and_the_failed_call_can_be_asked_again(run, provider):
    with Endpoint(error(500), error(500), error(500), GOOD) as endpoint:
        done = run(endpoint, provider, retries=2)
        assert (done.status().state, done.row("q0")["answer"].reason) == ("finished", "call_failed")
        assert len(endpoint.calls) == 3
        done.resume(retry_failed=True)
    assert values(done) == FILLED


@pytest.mark.parametrize(
    ("provider", "headers"),
    [
        ("openai", {"retry-after-ms": "150"}),
        ("anthropic", {"retry-after": "0.15"}),
        ("openai", {"date": formatdate(1000, usegmt=True), "retry-after": formatdate(1001, usegmt=True)}),
    ],
)
def test_a_wait_holds_for_every_call_to_the_endpoint(run, provider, headers):
    arrivals = []

    def answer(call):
        arrivals.append(time.monotonic())
        return GOOD if arrivals[1:] else error(429, headers=headers)

    with Endpoint(answer) as endpoint:
        done = run(endpoint, provider, 3, concurrency=1)
    assert len(values(done)) == 3
    assert arrivals[1] - arrivals[0] >= (1 if "date" in headers else 0.15)
    assert_sound(done)


@pytest.mark.parametrize(
    ("fault", "attempts", "cause"),
    [
        (error(429, code="insufficient_quota"), 1, "no credit"),
        (error(402), 1, "no credit"),
        (error(401), 1, "check api_key_env"),
        (error(403), 1, "denied access"),
        (error(404), 1, "does not know the model"),
        (error(400, "temperature is not supported"), 1, "rejects the model's setting 'temperature'"),
        (error(503), 2, "HTTP 503"),
    ],
)
def test_a_fault_that_needs_a_person_halts_the_job_and_it_resumes(run, provider, fault, attempts, cause):
    with Endpoint(GOOD, *[fault] * attempts, GOOD) as endpoint:
        halted = run(endpoint, provider, 3, {"run": {"rounds": 1, "items_in_flight": 1}}, retries=1)
        assert (halted.status().halt.cause, len(endpoint.calls)) == ("endpoint", 1 + attempts)
        assert cause in halted.status().halt.reason
        assert halted.row("q1")["answer"].reason == "halted"
        assert halted.resume().state == "finished"
    assert len(values(halted)) == 3
    assert len(endpoint.calls) == 3 + attempts
    assert_sound(halted)


def test_anthropics_429_with_no_wait_halts_as_a_spend_cap(run):
    with Endpoint(error(429)) as endpoint:
        assert run(endpoint, "anthropic", retries=1).status().state == "halted"


def test_an_endpoint_that_fails_item_after_item_halts_the_job(run, provider):
    with Endpoint(error(500)) as endpoint:
        halted = run(endpoint, provider, 30, retries=0, concurrency=1)
    assert (halted.status().state, len(endpoint.calls)) == ("halted", 10)


def test_a_server_that_stays_down_costs_nothing_and_resume_can_point_elsewhere(run, provider):
    with socket.socket() as closed, Endpoint(GOOD) as endpoint:
        closed.bind(("127.0.0.1", 0))
        halted = run(endpoint, provider, url=f"http://127.0.0.1:{closed.getsockname()[1]}", retries=1)
        assert "Cannot connect" in halted.status().halt.reason
        assert charges(halted) == [0, 0]
        halted.resume(changes={"models.fake.url": endpoint.url})
    assert values(halted) == FILLED


@pytest.mark.parametrize(
    ("fault", "cause", "charge"),
    [
        (error(400, "Bad input", http=200), "Bad input", "reserved"),
        (Say("", finish="filtered"), "content_filter|refusal", ONE_REPLY),
        (error(400, code="content_filter"), "content filter", 0),
        (Say(None, finish="length", reasoning="Hmm"), "raise max_tokens", ONE_REPLY),
        (error(400, "the request exceeds the available context size"), "too long", 0),
        (error(500, "Context size has been exceeded."), "too long", 0),
        (error(500, headers={"x-should-retry": "false"}), "HTTP 500", "reserved"),
    ],
)
def test_a_hopeless_call_is_not_repeated_and_costs_only_its_item(run, provider, fault, cause, charge):
    with Endpoint(lambda call: fault if "Question 1" in call.prompt else GOOD) as endpoint:
        done = run(endpoint, provider, 2, {"run": {"rounds": 3}}, concurrency=1)
    assert values(done) == FILLED
    assert done.row("q1")["answer"].reason == "call_failed"
    assert any(words in done.why("q1", "answer").calls[0].failures[0] for words in cause.split("|"))
    assert sorted(charges(done), key=str) == sorted([ONE_REPLY, charge], key=str)
    assert len(endpoint.calls) == 2


@pytest.mark.parametrize(
    ("provider", "finish"),
    [("openai", "length"), ("anthropic", "length"), ("anthropic", "model_context_window_exceeded")],
)
def test_a_reply_that_was_cut_off_keeps_only_what_closed(run, provider, finish):
    with Endpoint(Say('{"answer": ["Lima", "New Yo', finish=finish)) as endpoint:
        done = run(endpoint, provider, tables={"slots": {"answer": {"ask": "Which?", "many": True}}})
    assert values(done) == FILLED
    assert done.why("q0", "answer").calls[0].outcome == "cut off"


def test_reasoning_is_logged_and_proposes_nothing(run, provider):
    wrong, right = '{"answer": "Quito"}', '{"answer": "Lima"}'
    answers = [Say(right, reasoning=wrong), f"<think>{wrong}</think>{right}", f"{wrong}</think>{right}"]
    if provider == "openai":
        answers.append(Raw(200, {"choices": [{"message": {"content": right, "reasoning": wrong}}]}))
    with Endpoint(*answers) as endpoint:
        done = run(endpoint, provider, len(answers))
    assert [proposal.value for proposal in bodies(done, "value.proposed")] == ["Lima"] * len(answers)
    assert all(wrong in end.reply.reasoning + end.reply.text for end in bodies(done, "call.returned"))


def test_a_refused_name_for_the_token_limit_is_changed_for_good(run):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with Endpoint(lambda call: refusal if "max_tokens" in call.body else GOOD) as endpoint:
        done = run(endpoint, "openai", 2, concurrency=1, retries=0)
    assert outcomes(done) == ["failed", "returned", "returned"]
    assert endpoint.calls[-1].body["max_completion_tokens"] == 2048


def test_temperature_is_sent_only_if_set(run, provider):
    with Endpoint(GOOD) as endpoint:
        run(endpoint, provider)
        run(endpoint, provider, temperature=0)
    assert [call.body.get("temperature") for call in endpoint.calls] == [None, 0]


def test_a_refused_schema_is_dropped_and_replies_are_validated_without_it(run, provider):
    def answer(call):
        if {"response_format", "output_config"} & call.body.keys():
            return error(400, "This json_schema is not supported")
        return {"answer": "many" if "Question 1" in call.prompt else 7}

    with Endpoint(answer) as endpoint:
        slots = {"answer": {"ask": "{question}", "type": "number"}}
        done = run(endpoint, provider, 2, {"slots": slots}, concurrency=1)
    assert outcomes(done) == ["failed", "returned", "returned"]
    assert values(done) == {("q0", "answer"): [7]}
    assert done.why("q1", "answer").contenders[0].verdict == "invalid"


def test_a_prompt_that_the_server_cut_is_not_counted_as_read(tmp_path, ledger):
    with Endpoint(Say("{}", tokens=(2048, 10))) as endpoint:
        items, source = {"long": ["word " * 3000]}, {"roles": {"reader": {"count": 1, "window": 99}}}
        done = ledger.run(job(tmp_path, {"url": endpoint.url, "model": "m"}, items=items, **source))
    assert done.row("long")["law"].reason == "call_failed"  # not "absent"
    assert "cut the prompt to 2048 tokens" in done.why("long", "law").calls[0].failures[0]


def test_cached_tokens_cost_the_same_in_both_dialects_and_missing_usage_is_never_free(run, provider):
    with Endpoint(Say("{}", tokens=(100, 10), cached=80), Say("{}", tokens=None)) as endpoint:
        done = run(endpoint, provider, 2, concurrency=1)
    assert charges(done) == [20_000 + 8_000 + 100_000, "reserved"]
    raw = bodies(done, "call.returned")[0].reply.usage.raw
    assert raw["prompt_tokens"] == 100 if provider == "openai" else raw["input_tokens"] == 20
    assert bodies(done, "call.dispatched")[0].price.cached_input == 0.1


def test_a_cancelled_call_is_charged_at_its_reservation(run, provider, ledger):
    async def hang(call):
        await asyncio.to_thread(ledger.jobs()[0].halt)
        await asyncio.sleep(60)

    with Endpoint(hang) as endpoint:
        halted = run(endpoint, provider)
    assert len(bodies(halted, "call.cancelled")) == 1
    assert charges(halted) == ["reserved"]


def test_the_deadline_ends_a_call_that_never_falls_silent(run, provider):
    with Endpoint(BLANK_LINES) as endpoint:
        done = run(endpoint, provider, timeout_s=0.1, retries=0)
    assert "timeout_s" in bodies(done, "call.failed")[0].reason
    assert charges(done) == ["reserved"]


def test_a_local_server_gets_two_calls_at_a_time(run, provider):
    async def slow(call):
        await asyncio.sleep(0.03)
        return GOOD

    with Endpoint(slow) as endpoint:
        run(endpoint, provider, 2, {"roles": {"reader": {"count": 3}}})
    assert endpoint.most_in_flight == 2


def test_a_key_that_is_echoed_reaches_neither_the_log_nor_the_terminal(run, provider, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("TEST_KEY", KEY)
    echoes = error(500, f"Cannot use {KEY}"), error(400, f"Bad {KEY}"), {"answer": KEY}, error(401, f"Wrong: {KEY}.")
    with Endpoint(*echoes) as endpoint:
        halted = run(endpoint, provider, 3, api_key_env="TEST_KEY", concurrency=1)
    assert KEY in str(endpoint.calls[0].headers)
    assert "HTTP 401" in halted.status().halt.reason
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("unitledger.db*") if path.is_file())
    assert b"Wrong: [key]" in stored
    assert KEY[8:].encode() not in stored
    assert KEY[8:] not in "".join(capfd.readouterr())


def test_a_fallback_answers_for_a_broken_model_and_why_names_it(tmp_path, ledger, provider):
    with Endpoint(error(402)) as broken, Endpoint(GOOD) as spare:
        models = {
            "main": {"url": broken.url, "model": "first", "fallback": "spare", "price": PRICE},
            "spare": {"provider": provider, "url": spare.url, "model": "second", "price": {"input": 2, "output": 20}},
        }
        done = ledger.run(questions(tmp_path, {}, 3, models=models, run={"rounds": 1, "items_in_flight": 1}))
    call = done.why("q0", "answer").calls[0]
    assert (call.model, call.model_id, call.fallback) == ("spare", "second", True)
    assert "no credit" in call.failures[0]
    assert charges(done) == [0, *[2 * ONE_REPLY] * 3]  # the broken one is not asked again at once
    assert_sound(done)
