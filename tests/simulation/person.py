"""Whoever supervises the job, through the public API and from another process than the runner's."""

from contextlib import suppress
from functools import cached_property

from simulation.scenario import INTERRUPTIONS, VALUES

from unitledger import InputError, Ledger
from unitledger.errors import LogUnavailableError

_ASKING = ("approval.requested", "gate.reached")


class Person:
    def __init__(self, world):
        self._world = world
        self.ledger = Ledger(world.path)
        self.ledger.jobs()  # connects, while there is no runner to be taken for
        self.approved = []  # the questions
        self.words = []  # the reason given with each command that was acknowledged

    @cached_property
    def job(self):
        return self.ledger.job("job")

    @cached_property
    def models(self):
        return self.job.settings.models

    def maybe_interrupt(self, process):
        world = self._world
        for kind in filter(world.strikes, INTERRUPTIONS):
            act = {"kill": process.kill, "cancel": process.scope.cancel}.get(kind) or getattr(self, f"_{kind}")
            world.clock.call_later(world.rng.choice([0, world.rng.uniform(0, 0.3), world.rng.uniform(0, 3)]), act)

    def answer(self):
        world = self._world
        if len(world.witness.of(*_ASKING)) == len(world.witness.of("approval.answered")):
            return
        for request in self.job.requests():
            if world.rng.random() < 0.3:
                continue
            if world.strikes("denial"):
                self._say(self.job.deny, request.id)
            elif self._say(self.job.approve, request.id):
                self.approved.append(request.question)

    def _halt(self):
        self._say(self.job.halt)

    def _drain(self):
        self._say(self.job.halt, drain=True)

    def _override(self):
        rng, scenario = self._world.rng, self._world.scenario
        item, slot = rng.choice(scenario.records)["id"], rng.choice(list(scenario.tables["slots"]))
        action = rng.choice(["set", "clear", "reject"])
        values = [rng.choice(VALUES[slot])] if action == "set" else []
        with suppress(InputError):  # the item is not open yet
            self._say(self.job.override, item, slot, action, *values, reopen=action != "set" and rng.random() < 0.7)

    def _say(self, command, *arguments, **options):
        reason = f"word {len(self.words)}"
        try:
            if command(*arguments, reason=reason, by="someone", **options) is False:
                return False
        except LogUnavailableError:
            return False
        self.words.append(reason)
        return True
