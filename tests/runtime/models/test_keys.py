import logging
import traceback

import pytest

from unitledger.errors import InputError
from unitledger.runtime.models.keys import Key

from helpers.calling import ask, failure, reply_to
from helpers.endpoint import Endpoint, Raw, Say, error

pytestmark = pytest.mark.anyio

KEY = "sk-proj-Qm7Zt2/Lw9Xc4Vb8Rn5Hd3Jf6"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("KEY", f" {KEY}\r\n")


async def test_a_key_is_sent_without_stray_whitespace():
    with Endpoint() as endpoint:
        await ask(endpoint.model(api_key_env="KEY"))
    assert endpoint.calls[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("value", ["", " ", "hush hush", "hush\nX-Other: 1", "hush…", '"hush"'])
def test_an_unfit_key_is_refused_by_the_variables_name(monkeypatch, value):
    monkeypatch.setenv("KEY", value)
    with pytest.raises(InputError, match="KEY") as caught:
        Key("KEY")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("pasted", [KEY, "gsk_Qm7Zt2Lw9Xc4Vb8Rn5Hd3Jf6", "abcdef0123456789abcdef0123456789"])
def test_a_key_given_in_place_of_a_name_is_not_repeated(pasted):
    with pytest.raises(InputError, match="must name") as caught:
        Key(pasted)
    assert pasted not in str(caught.value)


@pytest.mark.parametrize(
    "echo", [KEY, "sk-proj-Qm7Z********3Jf6", "****3Jf6", "sk-...3Jf6", KEY[:20], KEY.replace("/", "%2F")]
)
@pytest.mark.parametrize("form", [lambda text: error(401, text), lambda text: Raw(200, text.encode())])
async def test_an_echoed_key_is_kept_out_of_errors_and_logs(caplog, echo, form):
    caplog.set_level(logging.DEBUG)
    failed = await failure(reply_to(form(f"Incorrect key: {echo}. Try another."), api_key_env="KEY"))
    shown = "".join(traceback.format_exception(failed)) + caplog.text
    assert "Incorrect key: [key]" in shown
    assert "Qm7Z" not in shown
    assert "3Jf6" not in shown


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_an_echoed_key_is_kept_out_of_replies(provider):
    answer = Say(f"It is {KEY}.", reasoning="Or sk-proj-****3Jf6", tools=[("send", {"key": KEY})])
    reply = await reply_to(answer, provider, api_key_env="KEY")
    assert (reply.text, reply.reasoning) == ("It is [key].", "Or [key]")
    assert "3Jf6" not in repr(reply)


@pytest.mark.parametrize("stand_in", ["none", "sk-no-key-required"])
async def test_a_stand_in_for_a_key_does_not_damage_replies(monkeypatch, stand_in):
    monkeypatch.setenv("KEY", stand_in)
    assert (await reply_to("none is **required**", api_key_env="KEY")).text == "none is **required**"
