"""Jobs that are large in one way each. All have an item `item-0` and a slot `finding`."""

import re
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks.speed.jobs import standard_job, write_jsonl
from benchmarks.speed.standard import SLOT, Size

Job = dict[str, Any]
WORDS_ON_A_PAGE = 400


class Shape(NamedTuple):
    job: Callable[[Path, int], Job]
    large: int


async def read_marks(request: Any) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for slot, value in re.findall(r"(\w+) is (Code \d+)", " ".join(request.passages)):
        if slot in request.slots:
            found.setdefault(slot, []).append(value)
    return found


async def list_members(request: Any) -> dict[str, list[str]]:
    """Each round has half of the set, and each member comes from two of the ten workers."""
    half = int(request.fields["members"]) // 2
    numbers = range((request.round - 1) * half + request.worker % 5, request.round * half, 5)
    return {SLOT: [f"Member {number} of the guild" for number in numbers]}


async def add_three(request: Any) -> dict[str, list[str]]:
    return {SLOT: [f"Finding {request.round * 3 + place}" for place in range(3)]}


def _function(model: Callable[..., Any]) -> dict[str, str]:
    return {"function": f"{__name__}:{model.__name__}"}


def _reading(folder: Path, texts: list[str], slots: dict[str, Any]) -> Job:
    records = ({"id": f"item-{number}", "documents": [text]} for number, text in enumerate(texts))
    return {
        "input": {"path": write_jsonl(folder / "items.jsonl", records)},
        "slots": slots,
        "models": {"simulated": _function(read_marks)},
        "run": {"rounds": 1},
    }


def items(folder: Path, count: int) -> Job:
    return standard_job(folder, Size(items=count))


def slots(folder: Path, count: int) -> Job:
    names = [SLOT, *(f"term_{number}" for number in range(1, count))]
    text = " ".join(f"The {name} is Code {number}." for number, name in enumerate(names))
    return _reading(folder, [text] * 10, {name: {"ask": f"What is the {name}?"} for name in names})


def members(folder: Path, count: int) -> Job:
    job = standard_job(folder, Size(items=1, rounds=2), _function(list_members))
    write_jsonl(folder / "items.jsonl", [{"id": "item-0", "members": count}])
    return job


def pages(folder: Path, count: int) -> Job:
    random = Random(0)
    vocabulary = ["".join(random.choices("etaoinshrdlu", k=random.randint(2, 9))) for _ in range(5000)]

    def page(number: int) -> str:
        sentences = (" ".join(random.choices(vocabulary, k=20)).capitalize() for _ in range(WORDS_ON_A_PAGE // 20))
        return f"The {SLOT} is Code {number}. The law is Code {number % 3}. {'. '.join(sentences)}."

    asked = {SLOT: {"ask": "What are the findings?", "many": True}, "law": {"ask": "What is the law?"}}
    return _reading(folder, ["\n\n".join(map(page, range(count)))], asked)


def rounds(folder: Path, count: int) -> Job:
    return standard_job(folder, Size(items=1, rounds=count, workers=1), _function(add_three))


SHAPES = {
    "items": Shape(items, 200),
    "slots": Shape(slots, 500),
    "members": Shape(members, 10_000),
    "pages": Shape(pages, 1000),
    "rounds": Shape(rounds, 300),
}
