import os
import random

import pytest

from unitledger.operators.calibrated import chance
from unitledger.operators.calibration import Fit
from unitledger.operators.identity import Identity
from unitledger.operators.poll import Poll
from unitledger.operators.pool import Ballot
from unitledger.operators.price import Outlook, worth_admitting
from unitledger.operators.rules import ONE, Rules, exact
from unitledger.operators.trust import Trust

from helpers.pools import admitted, pool_of, proposal

LISTS = [["a", "b"], ["b", "c", "a", "d"], ["b"]]


@pytest.mark.parametrize(
    ("score", "a", "b"),
    [
        ("agreement", 2, 3),
        ("share", 2 / 3, 1),
        ("combsum", 1 + 0.5, 0.5 + 1 + 1),
        ("combmnz", 1.5 * 2, 2.5 * 3),
        ("borda", 4 + 2 + 2, 3 + 4 + 4),
        ("rrf", 1 / 61 + 1 / 63, 1 / 62 + 2 / 61),
    ],
)
def test_each_score_follows_its_formula(score, a, b):
    scores = admitted(LISTS, score=score)

    assert (scores["a"], scores["b"]) == pytest.approx((a, b), abs=1e-5)


@pytest.mark.parametrize(
    ("score", "method"), [("combsum", "sum"), ("combmnz", "mnz"), ("borda", "bordafuse"), ("rrf", "rrf")]
)
def test_the_fusion_scores_equal_those_of_ranx(score, method):
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # or it compiles for minutes
    ranx = pytest.importorskip("ranx", reason="ranx is in the `reference` dependency group, which CI installs")
    draw = random.Random(0)
    for _ in range(20):
        lists = [draw.sample("abcdefghij", draw.randint(1, 8)) for _ in range(draw.randint(2, 5))]
        runs = [ranx.Run({"q": {key: float(len(keys) - place) for place, key in enumerate(keys)}}) for keys in lists]

        expected = ranx.fuse(runs, norm="rank", method=method).to_dict()["q"]

        assert admitted(lists, score=score) == pytest.approx(dict(expected), abs=1e-4)


def test_trust_weighs_each_model_and_worker():
    fit = Fit(trust=Trust(models={"big": 3}, workers={"w1": 0.5}))

    assert admitted([["a"], ["b"], ["b"]], models=["big", "small", "small"], fit=fit) == {"a": 3, "b": 0.75}


def test_a_worker_that_was_shown_a_value_does_not_lower_its_share():
    pool = pool_of([["a"], ["a"]])
    pool.add(Ballot(2, 2, "late", "late"), [proposal("b", 2)], {("", "a")})
    poll = Poll(pool, Rules())

    assert [poll.share(poll.backing(Identity(("", key)))) for key in "ab"] == [ONE, ONE // 3]


def test_a_chance_is_an_exact_integer_and_never_certain():
    assert [chance([log_odds], []) for log_odds in (-99, -1, 0, 99)] == [6, 268_941, 500_000, 999_993]


@pytest.mark.parametrize(
    ("price", "chances", "empty", "count"),
    [
        ("f1", [0.9, 0.8, 0.1], 0, 2),
        ("f1", [0.3, 0.25], 0, 2),  # either may be the one
        ("f1", [0.3, 0.1], 0, 1),
        ("f1", [0.3, 0.1], 0.5, 0),
        ("exact", [0.9, 0.6, 0.2], 0, 2),
        ("exact", [1, 0.4, 0.3, 0.3], 0, 2),  # three ways to write the second member
        ("exact", [0.3], 0.6, 0),
    ],
)
def test_the_price_rule_admits_what_raises_the_expected_score(price, chances, empty, count):
    assert worth_admitting([*map(exact, chances)], Outlook(exact(empty)), price) == count


def test_workers_that_say_none_can_win_under_the_price_rule():
    assert admitted([["a"], [], []], score="share", price="f1") == {}
