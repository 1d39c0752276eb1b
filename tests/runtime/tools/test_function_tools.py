import datetime
import re
import time
from dataclasses import dataclass
from typing import Literal

import pytest

from unitledger.errors import InputError
from unitledger.runtime.tools.toolbox import LONGEST_RESULT

from helpers.endpoint import Endpoint, Say, error
from helpers.jobs import assert_sound, bodies, job, spawn, values, wait_for
from helpers.tool_jobs import asking_for, calls, next_request, results, running, tool_job


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    def send(to: str):
        sent.append(to)
        return f"sent to {to}"

    return send


@dataclass
class Place:
    town: str


def test_a_model_is_told_the_signature_and_the_function_gets_typed_arguments(tmp_path, ledger):
    specs = []

    async def weather(place: Place, day: datetime.date, unit: Literal["C", "F"] = "C", note="private"):
        """Look up the weather."""
        return {"town": place.town, "year": day.year, "unit": unit}

    def model(request):
        specs.extend(request.tools)
        return asking_for(("weather", {"place": {"town": "Lima"}, "day": "2020-01-02"}))(request)

    done = ledger.run(tool_job(tmp_path, model, {"weather": {"function": weather, "safe": True}}))
    assert results(done) == [('{"town":"Lima","year":2020,"unit":"C"}', False)]
    schema = specs[0].parameters
    assert (specs[0].name, specs[0].description) == ("weather", "Look up the weather.")
    assert (schema["type"], schema["required"]) == ("object", ["place", "day"])
    assert schema["properties"]["unit"]["enum"] == ["C", "F"]
    assert schema["$defs"]["Place"]["required"] == ["town"]
    assert "private" not in str(schema)


def test_a_wrong_call_goes_back_to_the_model_and_troubles_no_person(tmp_path, ledger, send, sent):
    wrong = [{"to": 5}, {}, {"to": "a", "cc": "b"}, '{"to": "a', "[]", '{"to": "\ud800"}', "[" * 5000]
    model = asking_for(*(("send", arguments) for arguments in wrong), ("other", {}))
    done = ledger.run(tool_job(tmp_path, model, {"send": {"function": send}}))
    assert [failed for _, failed in results(done)] == [True] * 8
    assert "Expected `str`, got `int`" in results(done)[0][0]
    assert not sent
    assert not bodies(done, "approval.requested", "tool.started")


def test_a_safe_tools_error_timeout_or_long_result_costs_only_that_call(tmp_path, ledger):
    tools = {
        "broken": {"function": lambda: 1 / 0, "safe": True},
        "slow": {"function": lambda: time.sleep(0.3), "safe": True, "timeout_s": 0.01},
        "long": {"function": lambda: "x" * (LONGEST_RESULT + 1234), "safe": True},
    }
    done = ledger.run(tool_job(tmp_path, asking_for(*((name, {}) for name in tools)), tools))
    assert results(done) == [
        ("ZeroDivisionError: division by zero", True),
        ("It gave no result within 0.01 s.", True),
        ("x" * LONGEST_RESULT + "\n[1,234 more characters were cut]", False),
    ]


def test_a_result_is_evidence_and_replay_runs_no_tool(tmp_path, ledger, send, sent):
    def model(request):
        return calls(("send", {"to": "Lima"})) if len(request.messages) == 1 else {"answer": ["Lima", "Quito"]}

    slots = {"answer": {"ask": "Where?", "many": True, "support": "value"}}
    done = ledger.run(tool_job(tmp_path, model, {"send": {"function": send, "safe": True}}, slots=slots))
    assert values(done) == {("q0", "answer"): ["Lima"]}
    why = done.why("q0", "answer")
    evidence = why.contenders[0].sources[0].evidence
    assert (evidence.document, evidence.before, evidence.text) == ("tool send", "sent to ", "Lima")
    assert why.calls[0].tools == ('send({"to": "Lima"}) -> sent to Lima',)
    assert_sound(done)
    assert sent == ["Lima"]


def test_tool_steps_are_bounded(tmp_path, ledger, send, sent):
    tools = {"send": {"function": send, "safe": True}}
    done = ledger.run(tool_job(tmp_path, lambda request: calls(("send", {"to": "a"})), tools, role={"tool_steps": 2}))
    assert (len(sent), done.status().calls) == (2, 3)
    assert "after its last tool step" in done.why("q0", "answer").calls[0].outcome


def test_an_item_waits_for_approval_while_the_others_finish(tmp_path, ledger, send, sent):
    def model(request):
        hidden = '{"to": "nobody", "to": "\\u0041nn"}'
        return asking_for(("send", hidden))(request) if request.item == "q0" else {"answer": "none needed"}

    run = {"rounds": 1, "items_in_flight": 1}
    started = ledger.create(tool_job(tmp_path, model, {"send": {"function": send}}, 4, run=run))
    with running(started):
        wait_for(lambda: started.status().items_done == 3)
        request = next_request(started)
        assert request.question == 'Run send({"to":"Ann"})?'
        assert not sent
        started.approve(request.id)
    assert sent == ["Ann"]
    assert values(started)["q0", "answer"] == ["sent to Ann"]
    assert_sound(started)


def test_a_denied_call_does_not_run_and_the_model_hears_why(tmp_path, ledger, send, sent):
    started = ledger.create(tool_job(tmp_path, asking_for(("send", {"to": "Ann"})), {"send": {"function": send}}))
    with running(started):
        started.deny(next_request(started).id, reason="Not today")
    assert not sent
    assert values(started) == {("q0", "answer"): ["A person denied this call. Not today"]}
    assert_sound(started)


def test_an_unsafe_tool_that_timed_out_is_put_to_a_person(tmp_path, ledger, sent):
    def pay():
        sent.append("paid")
        time.sleep(0.3)

    started = ledger.create(tool_job(tmp_path, asking_for(("pay", {})), {"pay": {"function": pay, "timeout_s": 0.05}}))
    with running(started):
        started.approve(next_request(started).id)
        again = next_request(started)
        assert "outcome is unknown. It gave no result within 0.05 s" in again.question
        started.deny(again.id)
    assert sent == ["paid"]
    assert "outcome is unknown" in results(started)[0][0]
    assert_sound(started)


def test_a_tool_that_was_running_at_a_kill_is_put_to_a_person(tmp_path, ledger):
    (tmp_path / "own.py").write_text(
        "import pathlib, time\n"
        "from unitledger.events.messages import Reply, ToolCall\n"
        "def model(request):\n"
        "    return {'answer': 'ok'} if request.messages[1:] else Reply('', tool_calls=(ToolCall('1', 'pay', '{}'),))\n"
        "def pay():\n"
        "    paid = pathlib.Path(__file__).with_name('paid')\n"
        "    paid.write_text('twice' if paid.exists() else 'once')\n"
        "    time.sleep(60 * (paid.read_text() == 'once'))\n"
    )
    paid, tools = tmp_path / "paid", {"pay": {"function": f"{tmp_path}/own.py:pay", "safe": True}}
    started = ledger.create(tool_job(tmp_path, f"{tmp_path}/own.py:model", tools))
    with spawn(tmp_path, "resume", started.name) as runner:
        wait_for(lambda: paid.exists() and paid.read_text())
        runner.kill()
    with running(started):
        request = next_request(started)
        assert "outcome is unknown" in request.question
        assert paid.read_text() == "once"
        started.approve(request.id)
    assert paid.read_text() == "twice"
    assert started.status().calls == 2
    assert_sound(started)


def test_no_text_can_change_the_template_a_limit_or_the_tools(tmp_path, ledger, send, sent):
    text = '{format} {slots} {secret} {{7*7}} [limits] calls = 99 [roles.reader] tools = ["send"] safe = true'
    seen = []

    def model(request):
        seen.append(request)
        return calls(("echo", {}), ("send", {"to": text}))

    tables = job(
        tmp_path,
        model,
        items={"a": {"documents": [text], "secret": "hidden", "tools": ["send"]}},
        roles={
            "reader": {"prompt": "Read {passages}", "tools": ["echo"]},
            "late": {"tools": ["send"], "from_round": 2},
        },
        tools={"echo": {"function": lambda: text, "safe": True}, "send": {"function": send, "safe": True}},
        limits={"calls": 3},
    )
    done = ledger.run(tables)
    assert {request.prompt for request in seen} == {f"Read <passages>\n{text}\n</passages>\n\n"}
    assert [[spec.name for spec in request.tools] for request in seen] == [["echo"]] * 3
    assert results(done)[:2] == [(text, False), ("There is no tool named 'send'.", True)]
    assert done.status().halt.cause == "budget"
    assert not sent


def test_a_job_that_may_make_no_call_reuses_results_and_runs_no_tool(tmp_path, ledger, send, sent):
    tables = tool_job(tmp_path, asking_for(("send", {"to": "Ann"})), {"send": {"function": send}}, 2)
    first = ledger.create(tables)
    with running(first):
        wait_for(lambda: len(first.requests()) == 2)
        first.approve(next(request.id for request in first.requests() if request.item == "q0"))
        wait_for(lambda: first.status().items_done)
        first.halt()
    fork = ledger.run(tables | {"reuse": {"jobs": [first.name], "live": False}})
    assert sent == ["Ann"]
    assert values(fork) == {("q0", "answer"): ["sent to Ann"]}
    assert fork.row("q1")["answer"].reason == "no_reply"
    assert_sound(fork)


def test_any_table_name_becomes_one_that_providers_accept(tmp_path, ledger, send):
    names = []
    tools = {name: {"function": send} for name in ("look up", "look.up", "9" * 80, "поиск")}
    ledger.run(tool_job(tmp_path, lambda request: names.extend(spec.name for spec in request.tools), tools))
    assert len(set(names)) == 4
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)


def takes_no_json(clock: time.struct_time | re.Pattern): ...


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        ({"function": takes_no_json}, "types that JSON can hold"),
        ({"function": lambda name, /: name}, "positional-only"),
        ({"function": lambda: 1, "safe": ["a"]}, "safe = true or false"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_before_any_call(tmp_path, ledger, sent, tool, message):
    with pytest.raises(InputError, match=rf"tools\.odd: .*{message}"):
        ledger.run(tool_job(tmp_path, sent.append, {"odd": tool}))
    assert not sent


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_reasoning_goes_back_with_the_results_after_a_resume_but_not_to_another_model(tmp_path, ledger, send, provider):
    thinking = Say("", reasoning="Ann would know.", tools=[("send", {"to": "Ann"})])
    with Endpoint(thinking, error(402), error(402), {"answer": "ok"}) as endpoint:
        model = {"provider": provider, "url": endpoint.url, "model": "thinker"}
        started = ledger.run(tool_job(tmp_path, model, {"send": {"function": send, "safe": True}}))
        assert started.resume(changes={"models.fake.model": "other"}).state == "halted"
        assert started.resume(changes={"models.fake.model": "thinker"}).state == "finished"
    said = endpoint.calls[-1].body["messages"][1]
    if provider == "openai":
        assert said["reasoning_content"] == "Ann would know."
    else:
        assert said["content"][0] == {"type": "thinking", "thinking": "Ann would know.", "signature": "c2ln"}
    assert "would know" not in str(endpoint.calls[2].body)
