import anyio
import openai as sdk
import pydantic
import pytest
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

from unitledger.errors import InputError
from unitledger.events.model_settings import Model
from unitledger.runtime.models.openai import address

from helpers.calling import SCHEMA, as_sdk_reads, ask, connect, failure, question, reply_to, use_tools
from helpers.endpoint import Endpoint, Raw, Say, error

pytestmark = pytest.mark.anyio

PARAMS = pydantic.TypeAdapter(CompletionCreateParamsNonStreaming)
AZURE = "https://firm.openai.azure.com"


def completion(message, finish="stop", **fields):
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish}], **fields})


async def test_a_plain_call_sends_only_the_model_the_prompt_and_the_cap():
    with Endpoint("Acme") as endpoint:
        await ask(endpoint.model(max_tokens=50))
    [call] = endpoint.calls
    assert call.path == "/v1/chat/completions"
    assert "authorization" not in call.headers
    assert call.body == {
        "model": "test-model",
        "messages": [{"role": "user", "content": "Who signed?"}],
        "max_tokens": 50,
    }


async def test_requests_fit_the_sdks_types():
    with Endpoint(Say(tools=[("lookup", {"name": "Acme"})]), "Acme") as endpoint:
        async with connect(endpoint.model(temperature=0, extra={"seed": 7})) as client:
            await use_tools(client)
            await client.complete(question(schema=SCHEMA))
    for call in endpoint.calls:
        assert as_sdk_reads(PARAMS, call.body) == call.body
    body = endpoint.calls[-1].body
    assert (body["temperature"], body["seed"]) == (0, 7)
    assert body["response_format"]["json_schema"] == {"name": "reply", "strict": True, "schema": SCHEMA}


@pytest.mark.parametrize("api_version", ["2024-10-21", ""])
async def test_azure_is_addressed_and_read_as_the_sdk_does_it(monkeypatch, api_version):
    monkeypatch.setenv("KEY", "0123456789abcdef")
    with Endpoint(Say("Acme", tools=[("lookup", {})], tokens=(30, 4), cached=8)) as endpoint:
        ours = await ask(endpoint.model("azure", url=endpoint.origin, api_version=api_version, api_key_env="KEY"))
        official = (
            sdk.AzureOpenAI(azure_endpoint=endpoint.origin, api_version=api_version, api_key="k")
            if api_version
            else sdk.OpenAI(base_url=f"{endpoint.origin}/openai/v1/", api_key="k")
        )
        with official:
            raw = official.chat.completions.with_raw_response.create(**endpoint.calls[0].body)
    theirs = ChatCompletion.model_validate_json(raw.text)
    our_call, their_call = endpoint.calls
    assert our_call.path == their_call.path
    assert our_call.headers["api-key"] == "0123456789abcdef"
    assert "authorization" not in our_call.headers
    assert "max_completion_tokens" in our_call.body
    assert ours.text == theirs.choices[0].message.content
    assert ours.tool_calls[0].id == theirs.choices[0].message.tool_calls[0].id
    assert ours.usage.cached_tokens == theirs.usage.prompt_tokens_details.cached_tokens == 8


@pytest.mark.parametrize(
    ("provider", "url", "expected"),
    [
        ("openai", "", "https://api.openai.com/v1/chat/completions"),
        ("openai", "http://localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("openai", "http://localhost:8080/v1/ ", "http://localhost:8080/v1/chat/completions"),
        ("openai", "https://api.deepseek.com", "https://api.deepseek.com/chat/completions"),
        ("openai", "https://a.example/x/chat/completions?t=1", "https://a.example/x/chat/completions?t=1"),
        ("azure", f"{AZURE}/openai/v1/", f"{AZURE}/openai/v1/chat/completions"),
        (
            "azure",
            f"{AZURE}/openai/deployments/d/chat/completions?api-version=2024-10-21",
            f"{AZURE}/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
    ],
)
def test_a_url_works_as_people_paste_it(provider, url, expected):
    assert str(address(Model(provider=provider, url=url, model="m"))) == expected


def test_an_azure_deployment_needs_a_version():
    with pytest.raises(InputError, match="api_version"):
        address(Model(provider="azure", url=f"{AZURE}/openai/deployments/d"))


async def test_tool_results_go_back_with_their_calls_and_the_reasoning_behind_them():
    wanted = [("lookup", {"name": "Acme"}), ("lookup", {"name": "Bolt"})]
    with Endpoint(Say(None, reasoning="Look both up.", tools=wanted), "Acme") as endpoint:
        async with connect(endpoint.model()) as client:
            first, second = await use_tools(client)
    assert [call.arguments for call in first.tool_calls] == ['{"name": "Acme"}', '{"name": "Bolt"}']
    assert second.text == "Acme"
    assert "response_format" not in endpoint.calls[0].body
    _, said, *results = endpoint.calls[1].body["messages"]
    assert said["reasoning_content"] == "Look both up."
    assert [r["tool_call_id"] for r in results] == [call["id"] for call in said["tool_calls"]]


async def test_a_tool_call_with_no_id_and_parsed_arguments_is_understood():
    reply = await reply_to(completion({"tool_calls": [{"function": {"name": "f", "arguments": {"a": 1}}}]}))
    [call] = reply.tool_calls
    assert call.id
    assert call.arguments == '{"a":1}'


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_reasoning_is_kept_apart_and_inline_thinking_is_left_in_the_text(field):
    reply = await reply_to(completion({"content": "hm</think>Acme", field: "Perhaps Bolt."}))
    assert (reply.text, reply.reasoning) == ("hm</think>Acme", "Perhaps Bolt.")


async def test_content_in_parts_is_joined():
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Ac"}, {"text": "me"}]
    assert (await reply_to(completion({"content": parts}))).text == "Acme"


async def test_a_refusal_is_a_failed_call_with_its_reason():
    failed = await failure(reply_to(completion({"content": None, "refusal": "I cannot help."})))
    assert (failed.remedy, failed.maybe_billed) == ("skip", True)
    assert "I cannot help." in str(failed)


async def test_half_a_reply_from_a_provider_that_gave_up_is_asked_for_again():
    failed = await failure(reply_to(Say('{"party": "Ac', finish="insufficient_system_resource")))
    assert (failed.remedy, failed.usage.input_tokens) == ("retry", 100)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}, (9, 2, 4)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 50}, (9, 41, 0)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}, (9, 2, 0)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": 9, "completion_tokens": -1}, None),
        ({"total_tokens": 9}, None),
        (None, None),
    ],
)
async def test_usage_is_counted_in_full_or_left_unknown(usage, expected):
    counted = (await reply_to(completion({"content": "Acme"}, usage=usage))).usage
    assert (counted and (counted.input_tokens, counted.output_tokens, counted.cached_tokens)) == expected


async def test_calls_refused_together_change_the_caps_name_once():
    async def answer(call):
        if "max_tokens" not in call.body:
            return "Acme"
        while len(endpoint.calls) < 4:  # noqa: ASYNC110
            await anyio.sleep(0.001)
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")

    async def refused_then_answered():
        failed = await failure(client.complete(question()))
        assert (failed.remedy, failed.wait_s, failed.maybe_billed) == ("retry", 0, False)
        assert (await client.complete(question())).text == "Acme"

    with Endpoint(answer) as endpoint:
        async with connect(endpoint.model()) as client, anyio.create_task_group() as tasks:
            for _ in range(4):
                tasks.start_soon(refused_then_answered)
    assert [call.body.get("max_completion_tokens") for call in endpoint.calls] == [None] * 4 + [2048] * 4


async def test_an_endpoint_that_takes_no_cap_halts_the_job():
    refusals = [error(400, f"Unrecognized argument: {n}") for n in ("max_completion_tokens", "max_tokens")]
    with Endpoint(*refusals) as endpoint:
        async with connect(endpoint.model("azure")) as client:
            assert [(await failure(client.complete(question()))).remedy for _ in refusals] == [
                "retry",
                "halt",
            ]


PROSE = "The parties agree to keep it secret. " * 700  # 4,900 words


@pytest.mark.parametrize(
    ("prompt", "counted"),
    [(PROSE, 2048), (PROSE, 2051), (PROSE, 4096), (PROSE, 2502), ("双方同意保守秘密" * 2000, 2050)],
    ids=range(5),
)
async def test_a_prompt_that_the_server_cut_is_not_taken_as_read(prompt, counted):
    failed = await failure(reply_to(Say("Acme", tokens=(counted, 5)), request=question(prompt)))
    assert (failed.remedy, failed.usage.input_tokens) == ("skip", counted)
    assert "OLLAMA_CONTEXT_LENGTH" in str(failed)


@pytest.mark.parametrize(
    ("prompt", "counted"),
    [
        (PROSE, 10),
        (PROSE, 1000),
        (PROSE, 5120),
        (PROSE, 6144),
        (("word" + " " * 80) * 1000, 2048),
        (("total " + "-" * 80 + " . . . . . . . .\n") * 300, 2048),
    ],
    ids=range(6),
)
async def test_a_low_count_alone_is_no_sign_of_a_cut(prompt, counted):
    assert (await reply_to(Say("Acme", tokens=(counted, 5)), request=question(prompt))).text == "Acme"
