"""One simulated job: runner after runner, under a seed's faults, until it has finished."""

import copy
import logging
import math
import random
import shutil
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

import anyio
from simulation.clock import Clock, HangError
from simulation.disk import PATIENCE_S, Disk, Process
from simulation.person import Person
from simulation.provider import Provider
from simulation.witness import Witness

from unitledger import Ledger
from unitledger.errors import LogUnavailableError

from helpers.jobs import write_jsonl

POLL_S = 1.0  # the product's 20 ms would spend the run on idle polls
MOST_RUNNERS = 100
LONGEST_SILENCE_S = 200
LONGEST_JOB_S = 20_000


class World:
    def __init__(self, scenario, folder):
        self.scenario, self.folder, self.path = scenario, folder, folder / "log.db"
        self.rng = random.Random(f"world {scenario.seed}")
        self.clock = Clock(self.rng, scenario.thread_s)
        self.disk, self.provider = Disk(self), Provider(self)
        self.process = None
        self.struck = Counter()
        self.acknowledged = {}  # the heads that runners reported, by position
        self.failure = None  # what kept the job from finishing
        self._limits = dict(scenario.tables["limits"])

    def strikes(self, fault):
        chance = self.scenario.faults.get(fault)
        if not chance or self.struck[fault] >= self.scenario.most_faults or self.rng.random() >= chance:
            return False
        self.struck[fault] += 1
        return True

    @contextmanager
    def played(self, empty_log):
        """Play the scenario out, and keep its log open to be checked."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        shutil.copy(empty_log, self.path)
        write_jsonl(self.folder / "items.jsonl", self.scenario.records)
        with ExitStack() as stack:
            stack.enter_context(self.clock.in_charge())
            stack.enter_context(patch.object(logging.getLogger("unitledger"), "disabled", True))
            stack.enter_context(patch("unitledger.events.store.sqlite.Sqlite", self.disk.connect))
            journal = "unitledger.runtime.scheduling.journal"
            stack.enter_context(patch.multiple(journal, POLL_S=POLL_S, PATIENCE_S=PATIENCE_S))
            self.witness, self.person = stack.enter_context(closing(Witness(self.path))), Person(self)
            stack.enter_context(self.person.ledger)
            self.clock.set_exception_handler(lambda _, context: self._fail(context.get("exception")))
            try:
                self.clock.run_until_complete(self._play())
            except Exception as error:
                self._fail(error)
            yield self

    def _fail(self, error):
        self.failure = self.failure or error

    async def _play(self):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._supervise)
            for _ in range(MOST_RUNNERS):
                await self._run()
                await anyio.sleep(self.rng.choice([0, 1]))
                if self._is_done():
                    await anyio.sleep(3)  # for the person's last words
                    if self._is_done():
                        tasks.cancel_scope.cancel()
                        return
                await anyio.sleep_until(max(self.disk.full_until, self.disk.away_until) - 1)
                self._raise_limits()
            raise HangError(f"{MOST_RUNNERS} runners did not finish the job")

    async def _supervise(self):
        while True:
            await anyio.sleep(self.rng.uniform(0, 3))
            self.person.answer()
            now, events = self.clock.time(), self.witness.events
            if now > min(LONGEST_JOB_S, (events[-1].time_s if events else 0) + LONGEST_SILENCE_S):
                self.process.kill()
                raise HangError(f"the job is stuck after {events[-1].kind} at position {events[-1].position}")

    async def _run(self):
        self.process = process = Process(dict(self._limits))
        tables = self._tables()
        try:
            with process.scope, Ledger(self.path) as ledger:
                if self.witness.events:
                    await ledger.job("job").aresume(tables, on_progress=self._note)
                else:
                    await ledger.arun(tables, name="job", on_progress=self._note)
        except Exception as error:
            if not (process.dead or (process.met_bad_disk and isinstance(error, LogUnavailableError))):
                raise
        finally:
            process.gave_up |= process.scope.cancel_called and process.failing_since < math.inf

    def _note(self, tally):
        self.acknowledged[tally.position] = tally.head

    def _tables(self):
        tables = copy.deepcopy(self.scenario.tables)
        for name, model in tables["models"].items():
            model["function"] = self.provider.model(name)
        for tool in tables.get("tools", {}).values():
            tool["function"] = self.provider.notify
        for constraint in tables["constraints"]:
            if constraint["rule"] == "python":
                constraint["function"] = self.provider.check
        return tables | {"folder": str(self.folder), "input": {"path": "items.jsonl"}, "limits": self._limits}

    def _is_done(self):
        turns = self.witness.of("job.finished", "job.resumed")
        unread = len(self.witness.of("approval.answered", "cell.overridden"))
        unread -= sum(not event.item for event in self.witness.of("approval.answered"))
        unread -= sum(event.body["count"] for event in self.witness.of("inbox.read"))
        return turns and turns[-1].kind == "job.finished" and not unread

    def _raise_limits(self):
        """Only the limit that the halt names, as a person would."""
        for halt in self.witness.of("job.halted", "job.resumed")[-1:]:
            for name, limit in self._limits.items():
                if f"limits.{name}" in halt.body.get("reason", ""):
                    self._limits[name] = limit * 3 + (name == "calls")
