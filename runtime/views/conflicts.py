"""What a person's word does to a row's constraints. It stands anyway: of two cells that must change, one goes first."""

from collections.abc import Callable, Iterator, Sequence

from unitledger.events.item import Item
from unitledger.events.prompt import as_text
from unitledger.operators.constraints import Feasibility, question
from unitledger.operators.pool import Value


def conflicts(item: Item, slot: str, held: Callable[[str], Sequence[Value]]) -> Iterator[str]:
    """`held` gives the values in a slot's cell. No user's code is run."""
    for index, constraint in enumerate(item.settings.constraints):
        if slot not in constraint.coupled_slots:
            continue
        if not (values := [_sized(item, value) for name in constraint.coupled_slots for value in held(name)]):
            continue
        if not constraint.runs_code:
            objection: str | None = Feasibility([constraint]).violation(values)
        elif (objection := item.check_answers.get(question(index, values))) is None:
            yield f"a check was not run on it: {constraint.function or constraint.command}"
        if objection:
            row = ", ".join(f"{value.slot} = {as_text(value.value)}" for value in values[:10])
            yield f"it breaks a constraint: {objection} ({row})"


def _sized(item: Item, value: Value) -> Value:
    """The table keeps no size of an admitted value."""
    from unitledger.operators.values import with_size

    return with_size(item.settings.slots[value.slot], value)
