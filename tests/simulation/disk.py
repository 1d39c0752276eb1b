"""A real SQLite log that fails on cue, and the process that dies with it."""

import math
from dataclasses import dataclass, field

import anyio

from unitledger.errors import LogUnavailableError
from unitledger.events.store.sqlite import Sqlite

PATIENCE_S = 8  # of the runner, for a log that is away


class CrashError(Exception):
    pass


@dataclass(eq=False)
class Process:
    """One runner, from its start to its end."""

    limits: dict
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    connections: list = field(default_factory=list)
    dead: bool = False
    met_bad_disk: bool = False
    failing_since: float = math.inf
    gave_up: bool = False  # on the disk, as it may after its patience or when it is cancelled

    def kill(self):
        """Its tasks still unwind, which frees its lock, but with no connection left to write through."""
        self.dead = True
        for connection in self.connections:
            connection.close()
        self.scope.cancel()


class Disk:
    def __init__(self, world):
        self.world = world
        self.full_until = self.away_until = 0.0
        self.doubts = []  # when a commit landed and its writer was told that it had failed

    def connect(self, path):
        return _Connection(path, self, self.world.process)

    def before_commit(self, process):
        world, now = self.world, self.world.clock.time()
        if process and world.strikes("crash_before_commit"):
            process.kill()
            raise CrashError
        if process and now >= self.full_until:
            if world.strikes("disk_full"):
                self.full_until = now + world.rng.uniform(0.1, PATIENCE_S / 3)
            elif world.strikes("disk_stays_full"):
                self.full_until = now + 2 * PATIENCE_S
        if now < self.full_until:
            self.fail(process, "database or disk is full")

    def after_commit(self, process):
        world = self.world
        world.witness.look()
        if not process:
            return
        world.person.maybe_interrupt(process)
        if world.strikes("crash_after_commit"):
            process.kill()
            raise CrashError
        if world.strikes("log_away"):
            self.away_until = world.clock.time() + world.rng.uniform(0.1, PATIENCE_S / 2)
        if world.strikes("lost_acknowledgement"):
            self.doubts.append(world.clock.time())
            self.fail(process, "disk I/O error")
        process.failing_since = math.inf

    def fail(self, process, message):
        if process:
            now = self.world.clock.time()
            process.met_bad_disk, process.failing_since = True, min(process.failing_since, now)
            process.gave_up |= now - process.failing_since > PATIENCE_S - 1
        raise LogUnavailableError(message)


class _Connection(Sqlite):
    def __init__(self, path, disk, process):
        if process and process.dead:
            raise CrashError
        super().__init__(path)
        self._disk, self._process = disk, process  # the person's connection has no process
        if process:
            process.connections.append(self)

    def execute(self, sql, parameters=()):
        process = self._process
        if process and not process.dead and self._disk.world.clock.time() < self._disk.away_until:
            self._connection.rollback()
            self._disk.fail(process, "the log is away")
        # What is committed outlives a process without being synced, and syncing would be most of the run.
        return super().execute(sql.replace("synchronous = FULL", "synchronous = OFF"), parameters)

    def begin(self, job):
        super().begin(job)
        self._changes = self._connection.total_changes

    def end(self, *, commit):
        writes = commit and self._connection.total_changes > self._changes
        if writes:
            self._disk.before_commit(self._process)
        super().end(commit=commit)
        if writes:
            self._disk.after_commit(self._process)
