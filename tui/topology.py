"""A job's graph drawn as boxes: each layer of steps, with their models and their calls in flight."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from textual.content import Content

from unitledger.events.settings import Settings, Step
from unitledger.tui.words import BLANK, FAINT, GOOD, NOTE, fit, line, quote, say

_ARROW = " → "
Box = list[Content]


def draw_topology(settings: Settings, in_flight: Counter[str], width: int) -> Iterator[Content]:
    layers = _layers(settings)
    boxes = [
        _box([_label(step, settings, in_flight, before) for step in layer], width - len(_ARROW))
        for before, layer in zip([[], *layers], layers, strict=False)
    ]
    boxes.append(_box([line(say("merge", "bold"), say("code", FAINT))], width))
    row: list[Box] = []
    for box in boxes:
        if row and sum(other[0].cell_length + len(_ARROW) for other in [*row, box]) > width:
            yield from _side_by_side(row, goes_on=True)
            row = []
        row.append(box)
    yield from _side_by_side(row, goes_on=False)


def _layers(settings: Settings) -> list[list[Step]]:
    depths: dict[str, int] = {}
    layers: dict[int, list[Step]] = {}
    for step in settings.graph:
        depth = depths[step.name] = max((depths[name] + 1 for name in (*step.after, *step.critiques)), default=0)
        layers.setdefault(depth, []).append(step)
        for role in step.choices:
            layers.setdefault(depth + 1, []).append(Step(name=role, role=role, after=(step.name,)))
    checkers = [Step(name=name, role=name) for name, role in settings.roles.items() if role.duty == "check"]
    return [*(layers[depth] for depth in sorted(layers)), *filter(None, [checkers])]


def _label(step: Step, settings: Settings, in_flight: Counter[str], before: list[Step]) -> Content:
    role, calls = settings.roles[step.role], in_flight[step.name]
    workers = "" if role.count == 1 else f" ×{role.count or 'n'}"  # noqa: RUF001
    inputs = (*step.after, *step.critiques)
    notes = [f"from round {role.from_round}" * (role.from_round > 1)]
    if inputs and set(inputs) != {other.name for other in before}:  # the arrow alone would mislead
        notes.append(f"sees {', '.join(inputs)}")
    flight = quote(f"● {calls:<3}", f"bold {GOOD}") if calls else quote("○ 0  ", FAINT)
    return line(say(step.name + workers, "bold"), say(role.model, NOTE), *(say(note, FAINT) for note in notes), flight)


def _box(labels: list[Content], most: int) -> Box:
    inner = min(max(label.cell_length for label in labels), most - 4)
    body = [quote("│ ", FAINT) + fit(label, inner) + quote(" │", FAINT) for label in labels]
    return [quote(f"╭{'─' * (inner + 2)}╮", FAINT), *body, quote(f"╰{'─' * (inner + 2)}╯", FAINT)]


def _side_by_side(boxes: list[Box], *, goes_on: bool) -> Iterator[Content]:
    for y, parts in enumerate(zip_longest(*boxes, fillvalue=BLANK)):
        joint = quote(_ARROW if y == 1 else " " * len(_ARROW))
        drawn = joint.join([fit(part, box[0].cell_length) for part, box in zip(parts, boxes, strict=True)])
        yield drawn + joint if goes_on else drawn
