"""Changes to a design that need no optimizer model: models, workers, the order of escalation, thresholds, rounds."""

from collections.abc import Iterator, Sequence
from itertools import combinations, count

from msgspec.structs import replace

from unitledger.events.search_settings import Design, Seat
from unitledger.events.settings import MOST_WORKERS
from unitledger.operators.search.memory import shuffled
from unitledger.runtime.search.space import Space

MOST_RUNGS = 5  # seats in an escalation
_OPENERS = 4  # the best-value models, of which every pair is tried first
_MOST_ROUNDS = 5

MergeKeys = dict[str, str | float | None]


def openings(space: Space, models: Sequence[str]) -> Iterator[Design]:
    """Two models and a third that settles their disputes. No single step from one model leads here.

    `models` come best value first.
    """
    if space.is_panel and space.plan.has("runtime"):
        until_two_agree = _with_merge(space, space.given, _merges(space)[0])
        for pair in combinations(models[:_OPENERS], 2):
            for third in (model for model in models[: _OPENERS + 1] if model not in pair):
                yield space.ladder(_seats(space, [*pair, third]), 2, until_two_agree)


def neighbours(space: Space, design: Design, models: Sequence[str]) -> Iterator[Design]:
    if space.is_panel:
        yield from _other_ladders(space, design, models)
    else:
        for role, *_ in space.groups:
            yield from (space.assign(design, {role: model}) for model in models if model in space.allowed(role))
    if space.plan.has("runtime"):
        yield from _other_settings(space, design)


def one_rung_more(space: Space, design: Design, models: Sequence[str]) -> Iterator[Design]:
    seats, width, unused = _rungs(space, design, models)
    for model in unused if len(seats) < MOST_RUNGS else ():
        yield space.ladder([*seats, space.seat_for(model, seats[-1], seats)], width, design)


def at_random(space: Space) -> Iterator[Design]:
    """Without end, and with repeats."""
    for number in count():
        seed = space.plan.seed, number
        if space.is_panel:
            size = shuffled(range(1, MOST_RUNGS + 1), seed, "size")[0]
            seats = _seats(space, shuffled(space.models, seed)[:size])
            design = space.ladder(seats, shuffled((1, 2, 3), seed, "width")[0], space.given)
        else:
            design = space.assign(space.given, {g[0]: shuffled(space.allowed(g[0]), seed, g)[0] for g in space.groups})
        others = [design, *_other_settings(space, design)]
        yield others[shuffled(range(len(others)), seed, "settings")[0]]


def _seats(space: Space, models: Sequence[str]) -> list[Seat]:
    seats: list[Seat] = []
    for model in models:
        seats.append(space.seat_for(model, space.given.seat(space.lead), seats))
    return seats


def _rungs(space: Space, design: Design, models: Sequence[str]) -> tuple[list[Seat], int, list[str]]:
    """The seats in order, how many are asked first, and the models that have no seat."""
    seats = sorted(design.seats, key=space.first_round)
    unused = [model for model in models if all(seat.model != model for seat in seats)]
    return seats, sum(space.first_round(seat) == 1 for seat in seats), unused


def _other_ladders(space: Space, design: Design, models: Sequence[str]) -> Iterator[Design]:
    seats, width, unused = _rungs(space, design, models)
    places = range(len(seats)) if len(seats) <= MOST_RUNGS else ()
    if space.plan.has("runtime"):
        yield from one_rung_more(space, design, models)
        for place in places if len(seats) > 1 else ():
            yield space.ladder(seats[:place] + seats[place + 1 :], width, design)
        for place in places[width:]:
            yield space.ladder(
                [*seats[: place - 1], seats[place], seats[place - 1], *seats[place + 1 :]], width, design
            )
        yield from (space.ladder(seats, other, design) for other in (width - 1, width + 1) if other - 1 in places)
    for place in reversed(places):
        before, after = seats[:place], seats[place + 1 :]
        for model in unused:
            yield space.ladder([*before, space.seat_for(model, seats[place], before + after), *after], width, design)


def _other_settings(space: Space, design: Design) -> Iterator[Design]:
    if len(design.seats) > 1 or design.seats[0].count != 1:
        yield from (_with_merge(space, design, changes) for changes in [*_merges(space), {}])
    if not design.seats[0].rung:
        least = max(map(space.first_round, design.seats))
        for rounds in (design.rounds - 1, design.rounds + 1):
            if least <= rounds <= max(_MOST_ROUNDS, space.given.rounds):
                yield replace(design, rounds=rounds)
    for place, seat in enumerate(design.seats):
        model = space.settings.models[seat.model]
        if space.settings.roles[seat.like].duty == "propose" and model.provider != "recorded":  # it has no more to say
            for workers in (max(1, seat.count // 2), min(seat.count * 2, MOST_WORKERS)) if seat.count else (1,):
                seats = *design.seats[:place], replace(seat, count=workers), *design.seats[place + 1 :]
                yield replace(design, seats=seats)


def _merges(space: Space) -> list[MergeKeys]:
    """Rules for when a value is admitted, and when it is in doubt. The first asks on until most agree."""
    plain: MergeKeys = {"price": "none", "threshold": 0.0, "min_score": 0.0, "near_miss": None}
    priced = plain | {"price": "exact" if space.plan.measure == "exact" else "f1"}
    by_chance = [
        priced | {"min_score": 0.6, "near_miss": 0.4},
        priced | {"min_score": 0.6},
        priced | {"min_score": 0.7, "near_miss": 0.3},
        priced,
        plain | {"threshold": 0.5, "min_score": 0.6},
    ]
    if space.settings.merge.score == "calibrated":
        return by_chance
    by_votes = [plain | {"min_score": 2.0}, plain | {"threshold": 2.0}]
    return [rule | {"score": "share"} for rule in by_chance] + [rule | {"score": "agreement"} for rule in by_votes]


def _with_merge(space: Space, design: Design, changes: MergeKeys) -> Design:
    differing = {key: value for key, value in changes.items() if getattr(space.settings.merge, key) != value}
    return replace(design, merge=tuple(sorted(differing.items())))
