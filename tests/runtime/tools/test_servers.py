import socket
import sys

import pytest

from unitledger.errors import InputError

from helpers import mcp_server
from helpers.jobs import assert_sound
from helpers.tool_jobs import asking_for, calls, next_request, results, running, tool_job

COMMAND = [sys.executable, mcp_server.__file__]
PERU = {"country": "Peru"}


@pytest.fixture(scope="module")
def served():
    with mcp_server.serving() as url_and_tokens:
        yield url_and_tokens


def test_a_command_sees_only_its_variables_and_is_started_again_if_it_dies(tmp_path, ledger, monkeypatch):
    for name in ("REGION", "REGISTRY_TOKEN", "OTHER_KEY"):
        monkeypatch.setenv(name, f"value of {name}")

    def model(request):
        show = next(spec.name for spec in request.tools if spec.name.startswith("registry__show_variable"))
        shown = [(show, {"name": name}) for name in ("REGION", "REGISTRY_TOKEN", "OTHER_KEY")]
        return {} if request.messages[1:] else calls(*shown, ("registry__crash", {}), ("registry__capital", PERU))

    server = {"command": COMMAND, "env": ["REGION", "REGISTRY_TOKEN"], "safe": ["capital", "show.variable"]}
    job = ledger.create(tool_job(tmp_path, model, {"registry": server}))
    with running(job):
        request = next_request(job)
        assert request.question == "Run registry__crash({})?"
        job.approve(request.id)
        request = next_request(job)
        assert "outcome is unknown. Its server gave no result" in request.question
        job.deny(request.id)
    texts = [text for text, _ in results(job)]
    assert texts[:3] == ["value of REGION", "[key]", "unset"]
    assert texts[4] == "The capital is Lima."
    assert_sound(job)


def test_a_url_gets_its_token_and_offers_only_what_is_allowed(tmp_path, ledger, monkeypatch, served):
    monkeypatch.setenv("REGISTRY_TOKEN", "t0ken-for-the-registry")
    (url, tokens), offered = served, set()
    tokens.clear()

    def model(request):
        offered.update((spec.name, spec.description) for spec in request.tools)
        wanted = (
            ("a__wipe", {}),
            ("a__capital", {"country": 5}),
            ("a__capital", {"country": "Mu"}),
            ("b__capital", PERU),
        )
        return asking_for(*wanted)(request)

    server = {"url": url, "api_key_env": "REGISTRY_TOKEN", "allow": ["capital"], "safe": True}
    job = ledger.run(tool_job(tmp_path, model, {"a": server, "b": server}))
    assert offered == {(name, "Find a country's capital.") for name in ("a__capital", "b__capital")}
    assert [failed for _, failed in results(job)] == [True, True, True, False]
    assert tokens == {b"Bearer t0ken-for-the-registry"}


def refusal(tmp_path, ledger, tools):
    asked = []
    with pytest.raises(InputError) as caught:
        ledger.run(tool_job(tmp_path, asked.append, tools))
    assert not asked
    return str(caught.value)


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"command": ["no-such-program"]}, "there is no program"),
        ({"command": ["sh", "-c", "echo needs a licence >&2"]}, "It said:\nneeds a licence"),
        ({"command": COMMAND, "env": ["NO_SUCH_VARIABLE"]}, "NO_SUCH_VARIABLE, which env names, is unset"),
        ({"command": COMMAND, "env": ["TOKEN=abc"]}, "never their values"),
        ({"url": "http://hush@127.0.0.1:9/mcp"}, "credential"),
        ({"command": COMMAND, "api_key_env": "HOME"}, "api_key_env with url"),
        ({"url": "ftp://127.0.0.1/mcp"}, "url must be an address"),
    ],
)
def test_a_server_that_cannot_start_is_refused_before_any_call(tmp_path, ledger, server, message):
    said = refusal(tmp_path, ledger, {"registry": server})
    assert said.startswith("tools.registry: ")
    assert message in said


def test_a_server_that_is_down_or_silent_is_refused(tmp_path, ledger, monkeypatch):
    monkeypatch.setattr("unitledger.runtime.tools.servers.START_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"}
        assert "Check url" in refusal(tmp_path, ledger, {"registry": down})
    silent = {"command": ["sh", "-c", "cat >/dev/null; true"], "timeout_s": 0.1}
    assert "no answer within 0.2 s" in refusal(tmp_path, ledger, {"registry": silent})


def test_a_misspelt_tool_and_a_clash_of_names_are_refused(tmp_path, ledger, served):
    url, _ = served
    assert "Did you mean 'capital'?" in refusal(tmp_path, ledger, {"a": {"url": url, "safe": ["capitol"]}})
    assert "both offer 'a__wipe'" in refusal(tmp_path, ledger, {"a": {"url": url}, "a__wipe": {"function": lambda: 1}})


def test_a_missing_extra_says_how_to_install_it(tmp_path, ledger, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert 'pip install ".[mcp]"' in refusal(tmp_path, ledger, {"registry": {"command": COMMAND}})


def test_a_job_that_may_make_no_call_starts_no_server(tmp_path, ledger):
    tools = {"registry": {"command": ["touch", str(tmp_path / "started")]}}
    job = ledger.run(tool_job(tmp_path, asking_for(), tools, reuse={"live": False}))
    assert job.row("q0")["answer"].reason == "no_reply"
    assert not (tmp_path / "started").exists()
