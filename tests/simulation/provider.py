"""Fake models, a tool and a check. The models keep their own record of what they were sent, and of the bill."""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass

import anyio
from simulation.disk import CrashError, Process
from simulation.scenario import CALL_FAULTS, TIMEOUT_S, VALUES
from simulation.witness import Seen

from unitledger.events.messages import Reply, ToolCall, Usage
from unitledger.runtime.models.base import CallError
from unitledger.runtime.scheduling.reuse import digest, request_bytes

_ERRORS = {
    "retry": {"remedy": "retry"},
    "retry_after": {"remedy": "retry", "wait_s": 3},
    "billed_failure": {"remedy": "retry", "maybe_billed": True},
    "unreachable": {"remedy": "retry", "unreachable": True},
    "refusal": {"remedy": "skip"},
    "no_credit": {"remedy": "halt"},
}
_TIME_OUT = ("silence", "late_reply")
_BILLED = (None, "billed_failure", *_TIME_OUT)
_USE_A_RETRY = ("retry", "retry_after", "billed_failure", "unreachable", *_TIME_OUT)


@dataclass
class Arrival:
    model: str
    round: int
    turns: int  # earlier replies that the request quotes
    logged: Seen | None  # its `call.dispatched`, if that was committed when it arrived
    heard: int  # how long the log was then
    process: Process
    start_s: float
    usage: Usage
    fault: str | None
    end_s: float = math.inf
    delivered: bool = False


class Provider:
    def __init__(self, world):
        self._world = world
        self.arrivals = []
        self.tool_runs = []  # each with its subject, and how many approvals that had by then
        self._failures = Counter()

    def model(self, name):
        async def stoppable(request):
            arrival, seconds, reply = self._arrive(name, request)
            try:
                with anyio.CancelScope(shield=arrival.fault == "late_reply"):
                    await anyio.sleep(seconds)
            finally:
                arrival.end_s = self._world.clock.time()
            arrival.delivered = arrival.fault not in _ERRORS
            return _outcome(arrival, reply)

        def threaded(request):
            arrival, seconds, reply = self._arrive(name, request)
            self._world.clock.block(seconds)
            arrival.end_s = arrival.start_s  # it cannot know when its caller stops waiting
            return _outcome(arrival, reply)

        return threaded if self._world.scenario.threaded else stoppable

    def _arrive(self, name, request):
        world, body = self._world, request_bytes(request)
        if world.process.dead:
            raise CrashError
        logged = self._find(name, request.item, digest(world.person.models[name], request, body))
        subject = f"{request.item}/{logged and logged.body['task']}"
        fault = self._fault(name, subject)
        usage = Usage(len(body) // world.rng.choice([1, 4]), world.rng.choice([10, 100]))
        arrival = Arrival(
            model=name,
            round=request.round,
            turns=sum(bool(message.tool_calls) for message in request.messages),
            logged=logged,
            heard=len(world.witness.events),
            process=world.process,
            start_s=world.clock.time(),
            usage=usage if fault in _BILLED else Usage(0, 0),
            fault=fault,
        )
        self.arrivals.append(arrival)
        seconds = TIMEOUT_S + 2 if fault in _TIME_OUT else world.rng.choice([0, 0.1, 1, 3])
        return arrival, seconds * world.rng.choice([1, world.rng.uniform(0.9, 1)]), self._reply(request, subject, usage)

    def _find(self, name, item, request):
        witness, taken = self._world.witness, {arrival.logged.position for arrival in self.arrivals if arrival.logged}
        for call in witness.calls:
            is_open = call.position not in taken and call.position not in witness.outcomes
            if is_open and (witness.ids[call.item], call.body["model"], call.body["request"]) == (item, name, request):
                return call
        return None

    def _fault(self, name, subject):
        scenario = self._world.scenario
        is_last_try = self._failures[subject] >= scenario.tables["models"][name]["retries"]
        final = _USE_A_RETRY if is_last_try else _TIME_OUT if scenario.threaded else ()  # a thread is not tried again
        kinds = [kind for kind in CALL_FAULTS if not (scenario.harmless and kind in final)]
        fault = next(filter(self._world.strikes, kinds), None)
        self._failures[subject] += fault in _USE_A_RETRY
        return fault

    def _reply(self, request, subject, usage):
        """It depends on the whole prompt and on nothing else, so a prompt that a fault changed shows in the table."""
        rng = random.Random(repr((self._world.scenario.seed, request.item, request.worker, request.messages)))
        if request.tools and len(request.messages) == 1 and rng.random() < 0.7:
            subjects = [json.dumps({"subject": f"{subject}/{n}"}) for n in range(rng.randint(1, 2))]
            return Reply("", usage, tool_calls=tuple(ToolCall(f"c{n}", "notify", s) for n, s in enumerate(subjects)))
        if request.role in ("selector", "checker"):
            return Reply(rng.choice(["yes", "no"] if request.role == "checker" else ["reader", "answerer"]), usage)
        answer = {slot: rng.sample(VALUES[slot], rng.randint(0, 1 + (slot == "party"))) for slot in request.slots}
        return Reply(json.dumps(answer) if rng.random() < 0.95 else "{ I cannot", usage)

    async def notify(self, subject: str):
        """Send a notice."""
        world = self._world
        if world.process.dead:
            raise CrashError
        self.tool_runs.append((subject, sum(f'"{subject}"' in question for question in world.person.approved)))
        may_stall = not (world.scenario.harmless and world.scenario.tables["tools"]["notify"]["safe"])
        await anyio.sleep(TIMEOUT_S + 1 if may_stall and world.strikes("tool_timeout") else world.rng.choice([0, 2]))
        return "Sent. The law is Ohio."

    async def check(self, values):
        await anyio.sleep(self._world.rng.choice([0, 0.5]))
        return not any(barred in str(values) for barred in ("Texas", "Dune", "25", "45"))


def _outcome(arrival, reply):
    if arrival.fault in _ERRORS:
        raise CallError(arrival.fault, **_ERRORS[arrival.fault])
    return reply
