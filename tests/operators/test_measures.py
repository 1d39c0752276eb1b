import pytest

from unitledger.operators.matching import matched
from unitledger.operators.measures import MEASURES, Counts, total
from unitledger.operators.pool import Value
from unitledger.operators.slots import Slot
from unitledger.operators.targets import Target


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("set_f1", (2 / 6 + 1 + 1) / 3),
        ("cell_f1", 4 / 8),
        ("exact", 2 / 3),
        ("coverage", (1 / 4 + 1 + 1) / 3),
        ("precision", 2 / 3),
        ("recall", 2 / 5),
    ],
)
def test_a_measure_is_a_mean_over_items_or_a_ratio_over_all_values(name, expected):
    items = [Counts.of([True, False], 4), Counts.of([True], 1), Counts.of([], 0)]
    assert total([MEASURES[name].of([cell]) for cell in items]).value == pytest.approx(expected)


def test_capped_recall_wants_five_right_values_among_the_first_twenty():
    capped = MEASURES["recall_5"]
    assert capped.of([Counts.of([True] * 6, 30)]).value == 1
    assert capped.of([Counts.of([False] * 18 + [True] * 6, 30)]).value == 2 / 5


def test_matching_is_one_to_one_and_moves_a_value_to_make_room():
    values = [Value(slot="s", value=key, key=key) for key in "abc"]
    targets = [Target(frozenset("abc")), Target(frozenset("a"))]
    assert matched(Slot(ask="?", many=True), values, targets) == [True, True, False]
