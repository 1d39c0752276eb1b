import pytest
from hypothesis import given
from hypothesis import strategies as st

from unitledger.operators.search.choice import choose, payback
from unitledger.operators.search.consensus import consensus, support
from unitledger.operators.search.marks import Mark, Point
from unitledger.operators.search.memory import lesson, most_similar, telling_half
from unitledger.operators.search.pareto import beam, dominates, front, ranks
from unitledger.operators.search.racing import beaten_by, heats
from unitledger.operators.search.score import Feedback, quality, score

CHEAP, GOOD, POOR = Point(0, 0.6, 1), Point(1, 0.9, 10), Point(2, 0.5, 5)


def test_quality_weighs_the_three_levels_and_cost_is_charged_at_the_fifth_root():
    assert quality(Feedback(1, 0.5, 0)) == pytest.approx(0.6)
    assert score(0.5, 1) == score(1, 32) == score(0.25, 1 / 32) == 0


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), unique=True))
def test_the_front_is_what_nothing_dominates(pairs):
    points = [Point(number, *pair) for number, pair in enumerate(pairs)]
    free = {p for p in points if not any(dominates(other, p) for other in points)}
    assert set(front(points)) == free == {p for p in points if ranks(points)[p.candidate] == 0}


def test_a_beam_goes_by_fronts_and_then_by_score():
    scores = {0: 0.1, 1: 0.2, 2: 0.9}
    assert beam([CHEAP, GOOD, POOR], scores) == [1, 0]
    assert beam([CHEAP, GOOD, POOR], scores, by_fronts=False) == [2, 1]


def test_support_is_share_times_one_minus_normalized_entropy():
    assert support(["a", "a"], 4) == {"a": 1}
    assert support(["a", "b"], 4) == {"a": 0.25, "b": 0.25}


def test_a_shared_model_follows_the_role_whose_views_agree_and_must_be_allowed():
    views = [{"x": "a", "y": "b", "z": "a"}, {"x": "a", "y": "b", "z": "a"}, {"x": "a", "y": "c", "z": "a"}]
    allowed = {"x": "abc", "y": "abc", "z": "bc"}
    assert consensus(views, dict.fromkeys("xyz", "c"), allowed, [("x", "y")]) == {"x": "a", "y": "a", "z": "c"}


def test_only_a_rival_that_is_clearly_better_and_hardly_dearer_ends_a_race():
    def marks(wrong, cost):
        return [Mark(item >= wrong, 1, cost) for item in range(8)]

    assert (heats(5), heats(16), heats(40)) == ([5], [8, 16], [8, 16, 32, 40])
    assert beaten_by(marks(5, 10), {7: marks(0, 10)}) == 7
    assert beaten_by(marks(4, 10), {7: marks(0, 10)}) is None
    assert beaten_by(marks(8, 10), {7: marks(0, 20)}) is None


def test_traces_favour_items_where_the_role_did_well_and_the_system_badly():
    qualities = dict.fromkeys(range(20), (1.0, 1.0)) | {18: (0.0, 0.0), 19: (1.0, 0.0)}
    assert [telling_half(qualities, half) for half in (0, 1)] == [[19, 0, 2, 4, 6], [18, 1, 3, 5, 7]]


def test_memory_keeps_the_two_most_similar_of_each_kind():
    cases = [(Feedback(0, 0, 0.6), 1.1), (Feedback(0, 0, 0.6), 1.2), (Feedback(0.6, 0, 0.4), 1), (Feedback(0, 0, 0), 1)]
    cheap, dear, local, none = (lesson(*case) for case in cases)
    assert (cheap, dear, local, none) == (
        "success at low cost",
        "success at high cost",
        "local win with global loss",
        None,
    )
    kept = most_similar([(cheap, 1, "far"), (cheap, 9, "near"), (dear, 0, "only"), (cheap, 5, "next")])
    assert kept == [(dear, "only"), (cheap, "near"), (cheap, "next")]


def test_a_quality_asks_for_the_cheapest_and_a_cost_for_the_best():
    points = [CHEAP, GOOD, POOR]
    assert (choose(points, 0.5), choose(points, None, 10), choose(points, 0.7, 9)) == (CHEAP, GOOD, None)
    assert (payback(10, 3), payback(10, 0)) == (4, None)
