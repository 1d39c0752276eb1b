"""A row of results, and whether it meets its target."""

from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.speed.measuring import figure

OURS = "unitledger"


class Result(NamedTuple):
    what: str
    ours: str
    beside: str
    ratio: str
    target: str
    met: str


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def peers_of(figures: Mapping[str, float], *, best_is_low: bool = False) -> dict[str, float]:
    """Best first, and each peer in the better of its styles."""
    best: dict[str, tuple[str, float]] = {}
    for name in sorted(figures.keys() - {OURS}, key=figures.__getitem__, reverse=not best_is_low):
        best.setdefault(name.split()[0], (name, figures[name]))
    return dict(best.values())


def listed(figures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in figures.items())


def against_the_best(what: str, figures: Mapping[str, float], times: float, *, best_is_low: bool = False) -> Result:
    ours, target = figures[OURS], f"{times}x the best"
    if not (peers := peers_of(figures, best_is_low=best_is_low)):
        return Result(what, figure(ours), "", "", target, "no peer ran")
    best = next(iter(peers.values()))
    ratio = best / ours if best_is_low else ours / best
    return Result(what, figure(ours), listed(peers), f"{ratio:.2f}x", target, verdict(ratio >= times))
