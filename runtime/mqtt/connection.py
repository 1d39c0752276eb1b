"""A connection to the broker, on which a publish has succeeded only if the broker took the message."""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, NoReturn

import anyio

from unitledger.errors import LogUnavailableError, UnitledgerError, missing_extra
from unitledger.runtime.mqtt.broker import PASSWORD_VARIABLE, Broker
from unitledger.runtime.notices import warn

try:
    import aiomqtt
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
    from paho.mqtt.reasoncodes import ReasonCode
    from paho.mqtt.subscribeoptions import SubscribeOptions
except ImportError as error:
    raise missing_extra("MQTT", "mqtt") from error

WINDOW = 20  # publishes that await their acknowledgement; fewer if the broker says so
FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 5.0
_KEEPALIVE_S = 10  # the broker sends the will after one and a half of these in silence
_MOST_QUEUED = 1000
_LARGEST_PACKET = 2**28 - 1
_PASSING_REFUSALS = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")


class BrokerError(UnitledgerError):
    """The broker refuses us, and trying again will not help."""


class BrokerAwayError(BrokerError):
    """The broker may come back."""


class Connection(aiomqtt.Client):
    """aiomqtt drops what the broker says in CONNACK and PUBACK, so a forbidden publish would pass for a success."""

    def __init__(self, broker: Broker, **options: Any) -> None:
        super().__init__(
            broker.host,
            broker.port,
            username=broker.user,
            password=broker.password,
            tls_context=broker.tls,
            protocol=aiomqtt.ProtocolVersion.V5,
            keepalive=_KEEPALIVE_S,
            max_queued_incoming_messages=_MOST_QUEUED,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **options,
        )
        self._client.disable_logger()  # paho would print each error that we also raise
        self.broker = broker
        self.largest_packet = _LARGEST_PACKET
        self.unheard = False  # the broker said that nobody subscribes to the last message
        self.pending_calls_threshold = 2 * WINDOW
        self._window = WINDOW
        self._refusal: ReasonCode | None = None
        self._turn = anyio.Lock()

    def _on_connect(self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None) -> None:
        self._window = min(WINDOW, getattr(properties, "ReceiveMaximum", WINDOW))
        self.largest_packet = getattr(properties, "MaximumPacketSize", _LARGEST_PACKET)
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: ReasonCode, properties: Any) -> None:
        self.unheard = reason_code == "No matching subscribers"
        if reason_code.is_failure:
            self._refusal = reason_code
        super()._on_publish(client, userdata, mid, reason_code, properties)

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        def register() -> None:
            if sock.fileno() >= 0:  # aiomqtt's own prints a traceback if the socket has closed meanwhile
                self._loop.add_writer(sock.fileno(), client.loop_write)

        self._loop.call_soon_threadsafe(register)

    async def send(self, topic: str, *payloads: bytes, retain: bool = False) -> None:
        """Publish in order at QoS 1, and return when the broker has accepted them all."""
        unsent, flying = deque(payloads), deque[asyncio.Task[None]]()
        async with self._turn:
            self._refusal = None
            try:
                while (unsent or flying) and self._refusal is None:
                    while unsent and len(flying) < self._window:  # tasks start in the order of their making
                        flying.append(asyncio.create_task(self.publish(topic, unsent.popleft(), 1, retain)))
                    await flying.popleft()
            finally:
                for task in flying:
                    task.cancel()
            if self._refusal is not None:
                raise _refused(self._refusal, f"{self.broker} refused a message to {topic}: {self._refusal}")

    async def listen(self, topics: Iterable[str]) -> None:
        for topic in topics:
            # Without this option, a message that is retained while we listen would not be marked so.
            (answer,) = await self.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
            if isinstance(answer, ReasonCode) and answer.is_failure:
                raise _refused(answer, f"{self.broker} refused a subscription to {topic}: {answer}")


def _refused(reason: object, message: str) -> BrokerError:
    return (BrokerAwayError if str(reason) in _PASSING_REFUSALS else BrokerError)(message)


@asynccontextmanager
async def connect(
    broker: Broker, *, identifier: str = "", will: tuple[str, bytes] | None = None, most_bytes: int = _LARGEST_PACKET
) -> AsyncIterator[Connection]:
    """`will` is a topic and what to retain there if we vanish. The broker sends us no packet over `most_bytes`."""
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.MaximumPacketSize = most_bytes
    last_will = aiomqtt.Will(*will, qos=1, retain=True) if will else None
    with _explained(broker):
        async with Connection(broker, identifier=identifier, will=last_will, properties=properties) as connection:
            try:
                yield connection
            except ExceptionGroup as group:  # when a connection drops, all its tasks fail alike
                raise group.exceptions[0] from None
            finally:
                if will:  # an orderly goodbye cancels the will
                    await _leave(connection, *will)


async def _leave(connection: Connection, topic: str, payload: bytes) -> None:
    with anyio.move_on_after(2, shield=True), suppress(aiomqtt.MqttError):
        await connection.publish(topic, payload, qos=1, retain=True)


@contextmanager
def _explained(broker: Broker) -> Iterator[None]:
    try:
        yield
    except aiomqtt.exceptions.MqttConnectError as error:
        advice = f"The user goes in the URL, and the password in {PASSWORD_VARIABLE}"
        raise _refused(error.rc, f"{broker} refused the connection: {error.rc}. {advice}") from None
    except aiomqtt.MqttError as error:
        if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
            advice = "To trust a private CA, end the URL with ?ca=FILE"
            raise BrokerError(f"{broker} is not trusted: {cause.verify_message.rstrip('.')}. {advice}") from None
        silent = isinstance(cause, TimeoutError) and not broker.tls
        advice = ". If it expects TLS, write mqtts://" * silent
        raise BrokerAwayError(f"no connection to {broker}: {error}{advice}") from None


async def keep_trying(session: Callable[[], Awaitable[None]]) -> NoReturn:
    """Start a session again whenever the broker or the log has gone away, and say so once for each outage."""
    delay_s, told = FIRST_RETRY_S, ""
    while True:
        started = anyio.current_time()
        try:
            await session()
        except (BrokerAwayError, LogUnavailableError) as error:
            if anyio.current_time() > started + LONGEST_RETRY_S:
                delay_s, told = FIRST_RETRY_S, ""
            if told != str(error):
                warn("trying again", cause=(told := str(error)))
        await anyio.sleep(delay_s)
        delay_s = min(2 * delay_s, LONGEST_RETRY_S)
