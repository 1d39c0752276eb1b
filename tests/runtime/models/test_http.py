import asyncio
import gzip
import os
import socket
import ssl
from contextlib import asynccontextmanager

import anyio
import pytest
import trustme

from unitledger.errors import InputError
from unitledger.events.model_settings import Model
from unitledger.runtime.models.http import MAX_RESPONSE_BYTES, _proxy_for, parse_url

from helpers.calling import ask, connect, failure, question, reply_to
from helpers.endpoint import BLANK_LINES, DROP, DROP_MIDWAY, Endpoint, Raw

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def private_tls(tmp_path):
    """A server's context, and the file of the authority that signed its certificate."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    return context, str(tmp_path / "authority.pem")


@asynccontextmanager
async def tunnel_to(endpoint):
    """A proxy that joins any CONNECT to the endpoint. Gives its port and the requests that it saw."""
    seen = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        seen.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", endpoint.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], seen


async def test_a_server_that_is_down_is_unreachable_and_bills_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        failed = await failure(ask(Model(provider="openai", url=f"http://127.0.0.1:{deaf.getsockname()[1]}")))
    assert (failed.remedy, failed.unreachable, failed.maybe_billed) == ("retry", True, False)


@pytest.mark.parametrize("fault", [DROP, DROP_MIDWAY, Raw(200, b"{}", {"content-encoding": "gzip"})])
async def test_a_broken_connection_may_be_billed_and_is_never_sent_again_unlogged(fault):
    with Endpoint("warm", fault, "Acme") as endpoint:
        async with connect(endpoint.model()) as client:
            await client.complete(question())
            failed = await failure(client.complete(question()))
            assert len(endpoint.calls) == 2
            assert (await client.complete(question())).text == "Acme"
    assert (failed.remedy, failed.unreachable, failed.maybe_billed) == ("retry", False, True)


async def test_cancelling_a_call_that_gets_blank_lines_closes_its_connection():
    with Endpoint(BLANK_LINES, "Acme") as endpoint:
        async with connect(endpoint.model()) as client:
            with anyio.fail_after(20):
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(client.complete, question())
                    await until(lambda: endpoint.in_flight)
                    await anyio.sleep(0.05)
                    tasks.cancel_scope.cancel()
                await until(lambda: not endpoint.in_flight)
            assert (await client.complete(question())).text == "Acme"


async def until(condition):
    while not condition():  # noqa: ASYNC110 (it is another thread that changes it)
        await anyio.sleep(0.005)


async def test_the_pool_puts_no_limit_on_calls_in_flight():
    calls = 110  # past the transport's default, and within macOS's limit on open files
    everyone = asyncio.Barrier(calls)

    async def answer(call):
        await everyone.wait()
        return call.prompt

    with Endpoint(answer) as endpoint, anyio.fail_after(20):
        async with connect(endpoint.model()) as client:
            replies = await asyncio.gather(*(client.complete(question(str(n))) for n in range(calls)))
    assert [reply.text for reply in replies] == [str(n) for n in range(calls)]


async def test_a_redirect_is_not_followed():
    with Endpoint() as elsewhere:
        failed = await failure(reply_to(Raw(307, headers={"location": elsewhere.url})))
    assert not elsewhere.calls
    assert failed.remedy == "halt"
    assert elsewhere.url in str(failed)


async def test_a_response_is_capped_by_its_unpacked_size():
    packed = gzip.compress(b" " * (MAX_RESPONSE_BYTES + 1), 1)
    failed = await failure(reply_to(Raw(200, packed, {"content-encoding": "gzip"})))
    assert (str(failed), failed.remedy) == ("The response is over 16 MiB.", "skip")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_prompt_with_a_lone_surrogate_or_nul_is_sent(provider):
    reply = await reply_to(lambda call: call.prompt, provider, question("é\ud83d\0😀"))
    assert reply.text == "é?\0😀"


@pytest.mark.parametrize(("content", "text"), [(rb"a\ud83d\u0000", "a?\0"), (b"a\xe2\x82", "a\ufffd")])
async def test_a_reply_that_ends_in_half_a_character_is_kept(content, text):
    body = b'\n\n{"choices": [{"message": {"content": "%s"}}], "speed": NaN}' % content
    assert (await reply_to(Raw(200, body))).text == text


@pytest.mark.parametrize(
    "url", ["localhost:11434", "ftp://a.example", "http://", "http://a:99999", "http://u:hush@a", "http://127.0.0.01"]
)
async def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="url") as caught:
        async with connect(Model(provider="openai", url=url)):
            pass
    assert "hush" not in str(caught.value)


async def test_http_proxy_and_no_proxy_apply(monkeypatch):
    with Endpoint("direct") as endpoint, Endpoint("proxied") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        assert (await ask(endpoint.model())).text == "proxied"
        monkeypatch.setenv("NO_PROXY", "a.example, 127.0.0.1")
        assert (await ask(endpoint.model())).text == "direct"


@pytest.mark.parametrize("spelling", ["::1", "[::1]"])
def test_no_proxy_covers_an_ipv6_address(monkeypatch, spelling):
    monkeypatch.setenv("NO_PROXY", f"localhost,{spelling}")
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example")
    assert _proxy_for(parse_url("http://[::1]:8080/v1")) is None
    assert _proxy_for(parse_url("http://[::2]:8080/v1")) is not None


async def test_https_proxy_tunnels_and_never_sees_the_key(monkeypatch, private_tls):
    context, authority = private_tls
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    monkeypatch.setenv("KEY", "hush")
    with Endpoint("Acme", tls=context) as endpoint:
        async with tunnel_to(endpoint) as (port, seen):
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{port}")
            assert (await ask(endpoint.model(api_key_env="KEY"))).text == "Acme"
    [request] = seen
    assert request.startswith(f"CONNECT 127.0.0.1:{endpoint.port} ")
    assert "Basic bWU6cHc=" in request
    assert "hush" not in request


async def test_a_proxys_password_reaches_the_proxy_and_no_error(monkeypatch):
    with Endpoint("proxied") as proxy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.origin.replace("//", "//me:hush@"))
        await ask(proxy.model())
        assert proxy.calls[0].headers["proxy-authorization"] == "Basic bWU6aHVzaA=="
        failed = await failure(ask(Model(provider="openai", url=proxy.url.replace("http:", "https:"))))
    assert "through the proxy" in str(failed)
    assert "hush" not in str(failed)


async def test_a_private_authority_is_trusted_only_through_ssl_cert_file(monkeypatch, private_tls):
    context, authority = private_tls
    with Endpoint("Acme", tls=context) as endpoint:
        failed = await failure(ask(endpoint.model()))
        assert (failed.remedy, endpoint.calls) == ("halt", [])
        assert "SSL_CERT_FILE" in str(failed)
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        assert (await ask(endpoint.model())).text == "Acme"


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [("SSL_CERT_FILE", "no-such.pem", "SSL_CERT_FILE"), ("ALL_PROXY", "socks5://a.example", "HTTPS_PROXY")],
)
async def test_an_unusable_setting_is_named_before_any_call(monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=advice):
        async with connect(Model(provider="openai")):
            pass
