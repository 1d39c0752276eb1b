import json
import socket

import pytest
import tomli_w

from unitledger.runtime.preflight.doctor import doctor

from helpers.endpoint import BLANK_LINES, Endpoint, Say, error
from helpers.jobs import job, questions
from helpers.tool_jobs import tool_job


def at(endpoint, **settings):
    return {"url": endpoint.url, "model": "m"} | settings


def findings(tables):
    return {finding.subject: (finding.ok, finding.detail) for finding in doctor(tables).findings}


def test_each_model_and_fallback_gets_one_small_call_and_no_log_is_written(tmp_path, cli):
    with Endpoint({"ok": True}) as endpoint:
        models = {"main": at(endpoint, fallback="spare"), "spare": at(endpoint, provider="anthropic")}
        (tmp_path / "job.toml").write_text(tomli_w.dumps(job(tmp_path, models=models)))
        outcome = cli("doctor", "job.toml")
    assert outcome.status == 0
    assert "ok   models.spare: m answered" in outcome.out
    assert [call.anthropic for call in endpoint.calls] == [False, True]
    assert not any("Alder" in call.prompt for call in endpoint.calls)
    assert not list(tmp_path.glob("*.db*"))


def test_every_mistake_shows_at_once(tmp_path, cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/v1", "model": "m"}
        tables = job(
            tmp_path,
            input={"path": "nowhere/"},
            models={"main": down | {"fallback": "spare"}, "spare": down | {"api_key_env": "NO_SUCH_KEY"}},
            roles={"reader": {"tools": ["registry"]}},
            tools={"registry": {"command": ["sh", "-c", "echo no licence >&2"]}, "idle": {"command": ["true"]}},
            constraints=[{"rule": "command", "slots": ["law"], "command": ["no-such-program"]}],
        )
        (tmp_path / "job.toml").write_text(tomli_w.dumps(tables))
        outcome = cli("doctor", "job.toml", "--json")
    wrong = {found["subject"]: found["detail"] for found in json.loads(outcome.out)["findings"] if not found["ok"]}
    assert outcome.status == 1
    assert "nowhere" in wrong["input"]
    assert "that the server is running" in wrong["models.main"]
    assert "NO_SUCH_KEY" in wrong["models.spare"]
    assert "no licence" in wrong["tools.registry"]
    assert "no role may call it" in wrong["tools.idle"]
    assert "no-such-program" in wrong["constraints"]


def test_a_wrong_job_file_is_a_finding(tmp_path, cli):
    (tmp_path / "job.toml").write_text("[imput]")
    outcome = cli("doctor", "job.toml")
    assert outcome.status == 1
    assert "Did you mean 'input'?" in outcome.out


@pytest.mark.parametrize(
    ("answers", "ok", "detail"),
    [
        ([error(401, "Bad key sk-abcdefghijklmnop")], False, "check api_key_env (HTTP 401). Bad key [key]"),
        ([error(404)], False, "check model and url"),
        ([error(429)], False, "a run would try again"),
        ([BLANK_LINES], False, "no reply within 0.3 s"),
        ([error(400, "response_format is unavailable"), "{}"], True, "refused the JSON schema"),
        ([Say("{}", tokens=None)], True, "reports no usage"),
    ],
)
def test_it_explains_what_an_endpoint_does(tmp_path, monkeypatch, answers, ok, detail):
    monkeypatch.setenv("TEST_KEY", "sk-abcdefghijklmnop")
    with Endpoint(*answers) as endpoint:
        timeout_s = 0.3 if BLANK_LINES in answers else 60
        found = findings(questions(tmp_path, at(endpoint, api_key_env="TEST_KEY", timeout_s=timeout_s)))["models.fake"]
    assert found[0] is ok
    assert detail in found[1]
    assert len(endpoint.calls) == len(answers)


def test_a_function_gets_a_real_request_and_tools_are_listed_but_not_run(tmp_path):
    seen = []
    tools = {"look": {"function": lambda: seen.append("tool")}}
    found = findings(tool_job(tmp_path, lambda request: seen.append(request.fields["question"]), tools))
    assert seen == ["Question 0?"]
    assert found["tools.look"] == (True, "look (needs approval)")


def test_an_unreadable_document_is_named(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "good.txt").write_text("law=Ohio;")
    (folder / "bad.pdf").write_text("not a PDF")
    ok, detail = findings(job(tmp_path, input={"path": str(folder)}))["input"]
    assert not ok
    assert "1 of 2 opened cannot be read" in detail
    assert "bad.pdf" in detail
