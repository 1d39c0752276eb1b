"""`decide_search`: baselines, UniMASO's rounds, the runtime's own settings, and a last check on unseen items."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from math import inf

from unitledger.events.job_events import JobStarted
from unitledger.events.search_events import Origin, SampleRequested, SearchConcluded
from unitledger.events.search_settings import Design, Goal
from unitledger.events.tally import NANO
from unitledger.operators.search.choice import best, choose
from unitledger.operators.search.marks import Mark, Point, clearly_worse, point
from unitledger.operators.search.pareto import ranks
from unitledger.operators.search.racing import FIRST_HEAT
from unitledger.runtime.search.board import Board, Steps
from unitledger.runtime.search.moves import at_random, neighbours, one_rung_more, openings
from unitledger.runtime.search.rounds import optimize_roles

HELD_BACK = 4  # one item in so many
_FOR_BASELINES = 0.4  # of the budget, which sets how many items are sampled
_SHORTLIST = 8  # models that are tried in each seat
_NEARLY_FREE = 1.05
_DRAWS = 20  # random draws for each candidate wanted: a small space runs out of new ones


def decide_search(started: JobStarted) -> Steps[None]:
    board = Board(started)
    yield from _measure_baselines(board)
    if board.plan.optimizer:
        yield from optimize_roles(board)
    yield from _tune(board)
    finalists: dict[int, None] = {}
    for finalist in board.front():
        finalists[(yield from _deepened(board, finalist))] = None
    for candidate in finalists:
        yield from board.measure(candidate, board.held_back)
    baselines = tuple(dict.fromkeys(board.baselines.values()))
    marks = {candidate: board.marks[candidate] for candidate in (0, *finalists, *baselines)}
    chosen = pick(marks, baselines, board.held_back, board.plan.goal)
    yield SearchConcluded(
        finalists=tuple(finalists), baselines=baselines, held_back=tuple(board.held_back), chosen=chosen
    )


def pick(
    marks: Mapping[int, Mapping[int, Mark]], baselines: Collection[int], held_back: Sequence[int], goal: Goal
) -> int | None:
    """Choose on all the items. Whatever claims the best baseline's quality must also keep it on those held back."""
    points = {candidate: point(candidate, by_item.values()) for candidate, by_item in marks.items()}
    baseline = best(points[candidate] for candidate in baselines)
    if goal == Goal():
        last = {candidate: [by_item[item] for item in held_back] for candidate, by_item in marks.items()}
        points = {c: p for c, p in points.items() if not clearly_worse(last[c], last[baseline.candidate])}
    chosen = _meeting(goal, points.values(), baseline)
    return chosen.candidate if chosen else None


def split(sample: list[int]) -> tuple[list[int], list[int]]:
    """The items on which candidates are compared, and those held back."""
    return [item for place, item in enumerate(sample, 1) if place % HELD_BACK], sample[HELD_BACK - 1 :: HELD_BACK]


def _meeting(goal: Goal, points: Iterable[Point], baseline: Point) -> Point | None:
    if goal == Goal():
        return choose(points, baseline.quality)
    caps = [(goal.max_cost, NANO), (goal.max_share, baseline.cost)]
    return choose(points, goal.min_quality, min((cap * unit for cap, unit in caps if cap is not None), default=inf))


def _measure_baselines(board: Board) -> Steps[None]:
    """The job as given, and with each single model. A pilot shows how many items the budget can bear."""
    yield from board.propose(board.space.given, "given")
    for model in board.space.models:
        board.baselines[model] = yield from board.propose(board.space.baseline(model), "baseline")
    sample = yield from _sample(board, min(FIRST_HEAT, board.plan.items))
    affordable = int(_FOR_BASELINES * board.budget * len(sample) / board.spent) if board.spent else board.plan.items
    if (more := min(affordable, board.plan.items) - len(sample)) > 0:
        sample += yield from _sample(board, more)
    board.items, board.held_back = split(sample)
    board.points = {candidate: point(candidate, board.marks_on(candidate, board.items)) for candidate in board.marks}


def _sample(board: Board, count: int) -> Steps[list[int]]:
    drawn = yield from board.ask(SampleRequested(count=count))
    for candidate in board.marks:
        yield from board.measure(candidate, drawn.items)
    return list(drawn.items)


def _tune(board: Board) -> Steps[None]:
    """Try the neighbours of each point of the front, those near the goal first, until it has no new point."""
    space, last = board.space, len(board.designs) + board.plan.candidates

    def try_each(designs: Iterable[Design], origin: Origin, parent: int | None = None) -> Steps[None]:
        for design in designs:
            if design not in board.numbers and len(board.designs) < last:
                candidate = yield from board.propose(design, origin, parent)
                like = _best_baseline(board).candidate if parent is None else parent
                yield from board.race(candidate, [p.candidate for p in board.front()], like)

    if not board.plan.has("guidance"):
        yield from try_each(islice(at_random(space), _DRAWS * board.plan.candidates), "random")
        return
    models = _by_value(board)
    yield from try_each(openings(space, models), "neighbour")
    expanded: set[int] = set()
    while len(board.designs) < last and (parent := _next_parent(board, expanded)) is not None:
        expanded.add(parent)
        yield from try_each(neighbours(space, board.designs[parent], models), "neighbour", parent)


def _deepened(board: Board, finalist: Point) -> Steps[int]:
    """Add the rungs that lose nothing and are nearly free: few items of a sample are hard enough to show their use."""
    deepest = finalist
    while board.plan.has("guidance") and (design := board.designs[deepest.candidate]).seats[0].rung:
        longer = []
        for other in one_rung_more(board.space, design, _by_value(board)):
            candidate = yield from board.propose(other, "neighbour", deepest.candidate)
            if candidate in board.points or (yield from board.race(candidate, (), deepest.candidate)):
                longer.append(board.points[candidate])
        if not (found := choose(longer, None, _NEARLY_FREE * finalist.cost)) or found.quality < deepest.quality:
            break
        deepest = found
    return deepest.candidate


def _best_baseline(board: Board) -> Point:
    return best(board.points[candidate] for candidate in board.baselines.values())


def _by_value(board: Board) -> list[str]:
    """The models worth a seat: by fronts, and then the cheapest first."""
    points = {model: board.points[candidate] for model, candidate in board.baselines.items()}
    rank = ranks(set(points.values()))
    return sorted(points, key=lambda model: (rank[points[model].candidate], points[model].cost))[:_SHORTLIST]


def _next_parent(board: Board, expanded: Collection[int]) -> int | None:
    front = board.front()
    aim = front.index(_meeting(board.plan.goal, front, _best_baseline(board)) or front[-1])
    nearest = sorted(range(len(front)), key=lambda place: abs(place - aim))
    return next((front[place].candidate for place in nearest if front[place].candidate not in expanded), None)
