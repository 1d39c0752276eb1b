"""What the advisers are shown: which traces, and which trajectories of the memory."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Literal, TypeVar

from unitledger.operators.search.score import Feedback

T = TypeVar("T")
Lesson = Literal["success at low cost", "success at high cost", "local win with global loss"]

TRACED_ITEMS = 10
_LOW_COST = 1.1
_OF_EACH_KIND = 2


def shuffled(things: Iterable[T], *seed: object) -> list[T]:
    """The same order on every machine and release."""
    return sorted(things, key=lambda thing: sha256(ascii((seed, thing)).encode()).digest())


def telling_half(qualities: Mapping[int, tuple[float, float]], half: int) -> list[int]:
    """Half of ten items, favouring those on which the role (first) did well and the system (second) badly."""
    ranked = sorted(qualities, key=lambda item: (qualities[item][1] - qualities[item][0], qualities[item][1]))
    return ranked[half:TRACED_ITEMS:2] or ranked


def lesson(feedback: Feedback, cost_ratio: float) -> Lesson | None:
    if feedback.final > 0.5:
        return "success at low cost" if cost_ratio <= _LOW_COST else "success at high cost"
    return "local win with global loss" if feedback.local > 0.5 > feedback.final else None


def most_similar(trajectories: Iterable[tuple[Lesson, float, T]]) -> list[tuple[Lesson, T]]:
    """The two of each kind with the greatest similarity."""
    kinds: dict[Lesson, list[T]] = {}
    for kind, _, trajectory in sorted(trajectories, key=lambda entry: -entry[1]):
        kinds.setdefault(kind, []).append(trajectory)
    return [(kind, trajectory) for kind in sorted(kinds) for trajectory in kinds[kind][:_OF_EACH_KIND]]
