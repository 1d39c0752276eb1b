"""A simulated OpenAI-compatible endpoint on loopback, in a process of its own."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from benchmarks.speed import standard
from benchmarks.speed.measuring import ROOT
from benchmarks.speed.standard import Checksum

LIFETIME_S = 900
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_SEAT = re.compile(rb"You are reader#(\d+), on (item-\d+)\.")
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


@dataclass
class Served:
    url: str
    calls: Checksum = field(default_factory=Checksum)
    busy_s: float = 0.0  # from the first request to the last reply


@contextmanager
def serving(delay_s: float) -> Iterator[Served]:
    """The calls and the time are filled in when the block ends."""
    command = [sys.executable, "-m", "benchmarks.speed.server", str(delay_s)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield (served := Served(f"http://127.0.0.1:{int(process.stdout.readline())}/v1"))
        count, total, served.busy_s = json.loads(process.communicate()[0])
        served.calls = Checksum(count, total)


async def _serve(delay_s: float) -> None:
    calls, asked, times = Checksum(), Counter[tuple[str, int]](), list[float]()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := _LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                if not (seat := _SEAT.search(await reader.readexactly(int(length[1])))):
                    break
                times.append(time.perf_counter())
                item, worker = seat[2].decode(), int(seat[1]) - 1
                asked[item, worker] += 1
                round = asked[item, worker]  # a prompt does not say it
                calls.add(item, round, worker)
                if delay_s:
                    await asyncio.sleep(delay_s)
                writer.write(_response(standard.reply(item, round, worker)))
                times.append(time.perf_counter())
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    dismissed = asyncio.Event()  # its input closes with its parent
    asyncio.get_running_loop().add_reader(sys.stdin, dismissed.set)
    await asyncio.wait_for(dismissed.wait(), LIFETIME_S)
    print(json.dumps([calls.count, calls.total, times[-1] - times[0] if times else 0]))


def _response(text: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 150}
    body = json.dumps({"model": "simulated", "choices": [choice], "usage": usage}).encode()
    return _HEAD % len(body) + body


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1])))
