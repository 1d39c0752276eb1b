import anthropic as sdk
import pydantic
import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from unitledger.events.model_settings import Model
from unitledger.runtime.models.anthropic import address

from helpers.calling import SCHEMA, as_sdk_reads, ask, connect, failure, question, reply_to, use_tools
from helpers.endpoint import Endpoint, Raw, Say, error

pytestmark = pytest.mark.anyio

PARAMS = pydantic.TypeAdapter(MessageCreateParamsNonStreaming)


async def test_a_call_is_sent_and_read_as_the_sdk_does_it(monkeypatch):
    monkeypatch.setenv("KEY", "sk-ant-0123456789")
    with Endpoint(Say("Acme", reasoning="Hm.", tools=[("lookup", {})])) as endpoint:
        ours = await ask(endpoint.model("anthropic", api_key_env="KEY"))
        with sdk.Anthropic(base_url=endpoint.origin, api_key="sk-ant-0123456789") as official:
            raw = official.messages.with_raw_response.create(
                model="test-model", max_tokens=2048, messages=[{"role": "user", "content": "Who signed?"}]
            )
    thinking, text, tool = Message.model_validate_json(raw.http_response.content).content
    our_call, their_call = endpoint.calls
    assert (our_call.path, our_call.body) == (their_call.path, their_call.body)
    assert our_call.headers["x-api-key"] == "sk-ant-0123456789"
    assert our_call.headers["anthropic-version"] == "2023-06-01"
    assert (ours.reasoning, ours.text, ours.tool_calls[0].id) == (thinking.thinking, text.text, tool.id)


async def test_requests_fit_the_sdks_types():
    with Endpoint(Say("Looking.", tools=[("lookup", {"name": "Acme"})]), "Acme") as endpoint:
        async with connect(endpoint.model("anthropic", extra={"output_config": {"effort": "low"}})) as client:
            await use_tools(client)
            await client.complete(question(schema=SCHEMA))
    for call in endpoint.calls:
        assert as_sdk_reads(PARAMS, call.body) == call.body
    assert endpoint.calls[-1].body["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": SCHEMA},
    }


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/messages/"])
def test_a_url_works_as_people_paste_it(path):
    model = Model(provider="anthropic", url=f"https://a.example/claude{path}")
    assert str(address(model)) == "https://a.example/claude/v1/messages"


async def test_tool_results_share_a_turn_and_signed_thinking_goes_back_unchanged():
    wanted = [("lookup", {"name": "Acme"}), ("lookup", {"name": "Bolt"})]
    with Endpoint(Say(reasoning="Look both up.", tools=wanted), "Acme") as endpoint:
        async with connect(endpoint.model("anthropic")) as client:
            first, _ = await use_tools(client)
    assert [call.arguments for call in first.tool_calls] == ['{"name":"Acme"}', '{"name":"Bolt"}']
    _, said, results = endpoint.calls[1].body["messages"]
    thinking, *uses = said["content"]
    assert thinking == {"type": "thinking", "thinking": "Look both up.", "signature": "c2ln"}
    assert results["role"] == "user"
    assert [result["tool_use_id"] for result in results["content"]] == [use["id"] for use in uses]


async def test_a_tool_call_that_was_cut_off_is_dropped():
    reply = await reply_to(Say(tools=[("whole", {}), ("half", {})], finish="length"), "anthropic")
    assert [call.name for call in reply.tool_calls] == ["whole"]


async def test_a_full_context_cuts_the_reply_off():
    assert (await reply_to(Say("Ac", finish="model_context_window_exceeded"), "anthropic")).cut_off


async def test_a_reply_that_broke_its_schema_is_asked_for_again():
    failed = await failure(reply_to(Say("Ac", finish="schema_enforcement_failed"), "anthropic"))
    assert (failed.remedy, failed.usage.output_tokens) == ("retry", 10)


async def test_the_input_count_takes_in_cache_reads_and_writes():
    raw = {
        "input_tokens": 5,
        "output_tokens": 2,
        "cache_read_input_tokens": 70,
        "cache_creation_input_tokens": 25,
    }
    reply = await reply_to(Raw(200, {"content": [{"type": "text", "text": "A"}], "usage": raw}), "anthropic")
    assert (reply.usage.input_tokens, reply.usage.cached_tokens, reply.usage.raw) == (100, 70, raw)


@pytest.mark.parametrize(("headers", "halts_in_the_end"), [({}, True), ({"retry-after": "3"}, False)])
async def test_a_429_with_no_wait_halts_the_job_if_it_lasts(headers, halts_in_the_end):
    failed = await failure(reply_to(error(429, type="rate_limit_error", headers=headers), "anthropic"))
    assert (failed.remedy, failed.unreachable) == ("retry", halts_in_the_end)
