"""LangGraph: a thread for each item, `Send` for each call, and a SQLite checkpoint before each step."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

import langsmith
from langgraph.channels import Topic
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from benchmarks.speed import standard
from benchmarks.speed.systems.driving import Sets, asking, in_tasks, in_threads
from benchmarks.speed.trial import Trial

Seat = tuple[str, int, int]


class State(TypedDict):
    item: str
    round: int
    values: list[str]
    replies: Annotated[Sequence[str], Topic(str)]  # emptied at each step, so no checkpoint repeats a reply


def merge(state: State) -> dict[str, Any]:
    values = set(state["values"]).union(*map(standard.parse, state["replies"]))
    return {"values": list(values), "round": state["round"] + 1}


def graph(trial: Trial, call: Callable[..., Any], saver: Any) -> Any:
    def fan_out(state: State) -> list[Send] | str:
        if state["round"] > trial.size.rounds:
            return END
        return [Send("call", (state["item"], state["round"], worker)) for worker in range(trial.size.workers)]

    # An async graph would send plain functions to a thread.
    async def amerge(state: State) -> dict[str, Any]:
        return merge(state)

    async def afan_out(state: State) -> list[Send] | str:
        return fan_out(state)

    merging, routing = (merge, fan_out) if trial.style == "sync" else (amerge, afan_out)
    builder = StateGraph(State).add_node("call", call).add_node("merge", merging).add_edge("call", "merge")
    for node in (START, "merge"):
        builder.add_conditional_edges(node, routing, ["call", END])
    return builder.compile(checkpointer=saver)


def invocation(trial: Trial, item: str) -> dict[str, Any]:
    config = {"configurable": {"thread_id": item}, "recursion_limit": 2 * trial.size.rounds + 2}
    return {"input": {"item": item, "round": 1, "values": []}, "config": config, "durability": "sync"}


def run(trial: Trial) -> Sets:
    langsmith.configure(enabled=False)
    if trial.style == "async":
        return asyncio.run(arun(trial))
    with SqliteSaver.from_conn_string(trial.db) as saver:
        saver.setup()
        compiled = graph(trial, lambda seat: {"replies": standard.call(*seat)}, saver)
        return in_threads(trial, lambda item: compiled.invoke(**invocation(trial, item))["values"])


async def arun(trial: Trial) -> Sets:
    async def call(seat: Seat) -> dict[str, str]:
        return {"replies": await ask(*seat)}

    async def do(item: str) -> list[str]:
        return list((await compiled.ainvoke(**invocation(trial, item)))["values"])

    async with asking(trial.url) as ask, AsyncSqliteSaver.from_conn_string(trial.db) as saver:
        await saver.setup()
        compiled = graph(trial, call, saver)
        return await in_tasks(trial, do)
