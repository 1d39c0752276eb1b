"""ActiveGraph: a behavior for each round, which emits each reply. Its runtime does one thing at a time."""

from typing import Any

from activegraph import Graph, Runtime, behavior

from benchmarks.speed import standard
from benchmarks.speed.systems.driving import Sets
from benchmarks.speed.trial import Trial


def run(trial: Trial) -> Sets:
    sets: dict[str, set[str]] = {item: set() for item in trial.size.ids()}

    @behavior(name="round", on=["goal.created", "round.due"], view={"recent_events": 0})
    def play(event: Any, graph: Any, _: Any) -> None:
        item, round = event.payload["goal"], event.payload.get("round", 1)
        for worker in range(trial.size.workers):
            text = standard.call(item, round, worker)
            graph.emit("reply.kept", {"item": item, "text": text})
            sets[item].update(standard.parse(text))
        if round < trial.size.rounds:
            graph.emit("round.due", {"goal": item, "round": round + 1})

    graph = Graph()
    runtime = Runtime(graph, behaviors=[play], persist_to=trial.db)
    graph.store._conn.execute("PRAGMA synchronous = FULL")  # it sets NORMAL, and has no option
    with trial.timed():
        for item in sets:
            runtime.run_goal(item)
    graph.store.close()
    return dict(sets)
