"""The operator's guarantees."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from unitledger.operators.calibration import Curves, Fit
from unitledger.operators.candidates import SCORES, Candidate
from unitledger.operators.constraints import Constraint, Feasibility
from unitledger.operators.merge import Contest, merge_alone, merge_group
from unitledger.operators.rules import ONE, Rules
from unitledger.operators.slots import Slot
from unitledger.operators.solver import solve
from unitledger.operators.table import ADMITTED
from unitledger.operators.trust import Trust

from helpers.pools import SET, pool_of, proposal, rulings

FIT = Fit(trust=Trust({"x": 1.7}, {"w0": 0.3}), curves=Curves((-2, 3, 1, -1, 1, 0, 0, 0), (-2, 4), (0.5, 0.8)))
NUMBER = Slot(ask="?", type="number")


def lists_of(values):
    reply = st.lists(st.sampled_from(values), max_size=4, unique_by=lambda said: str(said).split("|")[0])
    return st.lists(reply, min_size=1, max_size=5)


def winners(ruled):
    return [ruling.candidate for ruling in ruled if ruling.verdict in ADMITTED]


@given(
    lists_of([96, 100, 104, 108, "maple", "marple", "marble", "acer|maple", "oak|acer", "oak"]),
    st.sampled_from(list(SCORES)),
    st.fixed_dictionaries({}, optional={"many": st.just(True), "tolerance": st.just(0.05), "fuzzy": st.just(0.8)}),
    st.data(),
)
def test_the_merge_is_order_free(replies, score, slot, data):
    order = data.draw(st.permutations(range(len(replies))))
    price = data.draw(st.sampled_from(["none", "f1", "exact"])) if score in ("share", "calibrated") else "none"
    pools = [pool_of(replies, order=each, models="xxyzz") for each in (None, order)]

    first, second = (rulings(pool, Slot(ask="?", **slot), fit=FIT, score=score, price=price) for pool in pools)

    assert first == second


@given(lists_of("abcdef"), st.sampled_from(list(SCORES)), st.sampled_from([1, 2, 3, None]))
def test_the_merge_never_scores_below_the_best_single_reply(replies, score, most):
    ruled = rulings(pool_of(replies), Slot(ask="?", many=True, most=most), fit=FIT, score=score)

    points = {ruling.candidate.proposal.key: ruling.candidate.score for ruling in ruled}
    assert len(winners(ruled)) <= (most or len(points))
    assert sum(c.score for c in winners(ruled)) >= max(sum(points[key] for key in reply[:most]) for reply in replies)


HOLDS = {
    "increasing": lambda sizes: sizes == sorted(set(sizes)),
    "nondecreasing": lambda sizes: sizes == sorted(sizes),
    "different": lambda sizes: len(sizes) == len(set(sizes)),
    "sum": lambda sizes: len(sizes) < 3 or sum(sizes) == 6,
}


@given(
    st.tuples(*[st.dictionaries(st.integers(1, 4), st.integers(0, 5), max_size=3)] * 3),
    st.sets(st.sampled_from(list(HOLDS)), min_size=1),
)
def test_the_exact_solver_equals_brute_force(scores, rules):
    contests = {
        name: Contest(NUMBER, [Candidate(proposal(size, slot=name), score) for size, score in offers.items()])
        for name, offers in zip("abc", scores, strict=True)
    }
    constraints = [Constraint(rule=r, slots=tuple("abc"), equals=6 if r == "sum" else None) for r in sorted(rules)]

    ruled, method = merge_group(contests, Rules(), Feasibility(constraints))

    def feasible(sizes):
        return all(HOLDS[rule](sizes) for rule in rules)

    ways = ([pair for pair in way if pair] for way in product(*([None, *offers.items()] for offers in scores)))
    best = max(sum(score for _, score in way) for way in ways if feasible([size for size, _ in way]))
    chosen = sorted(winners(ruled), key=lambda c: c.proposal.slot)
    assert (method, sum(c.score for c in chosen)) == ("exact", best)
    assert feasible([c.proposal.value for c in chosen])
    assert len(ruled) == sum(map(len, scores))


def test_a_large_group_is_solved_in_score_order_with_few_checks():
    units, checks = [[Candidate(proposal(n), 10_000 - n)] for n in range(10_000)], []

    kept = set()

    def keeps(candidates):
        checks.append(None)
        tried = {c.proposal.value for c in candidates}
        clash = {5, 7000} <= kept | tried
        kept.update(() if clash else tried)
        return not clash

    chosen, method = solve(units, keeps, 4096)

    assert (method, set(range(10_000)) - {c.proposal.value for c in chosen}) == ("score_order", {7000})
    assert len(checks) < 100


def test_sets_with_many_conflicts_keep_each_member_where_it_scores_more():
    members = Slot(ask="?", type="number", many=True)
    contests = {
        name: Contest(members, [Candidate(proposal(n, slot=name), 1 + (n % 2 == odd)) for n in range(300)])
        for odd, name in enumerate("ab")
    }

    ruled, _ = merge_group(contests, Rules(), Feasibility([Constraint(rule="different", slots=("a", "b"))]))

    assert {(c.proposal.value, c.proposal.slot) for c in winners(ruled)} == {(n, "ab"[n % 2]) for n in range(300)}
    assert {r.detail for r in ruled if r.verdict == "infeasible"} == {"a, b must all differ"}


@given(st.integers(0, 4), st.integers(0, 8), st.integers(1, 3))
def test_a_rival_takes_a_slot_only_with_the_margin(held, rival, margin):
    offers = [Candidate(proposal("old"), held * ONE), Candidate(proposal("new"), rival * ONE)]

    (winner,) = winners(merge_alone(Contest(Slot(ask="?"), offers, {("", "old")}), Rules(margin=margin)))

    assert (winner.proposal.key == "new") == (rival >= held + margin)


def test_a_near_miss_is_disputed_and_a_far_one_is_not():
    ruled = rulings(pool_of([["a", "b", "c"], ["a", "b"], ["a"]]), SET, threshold=3, near_miss=2)

    assert {r.candidate.proposal.key: r.verdict for r in ruled} == {
        "a": "admitted",
        "b": "disputed",
        "c": "under_threshold",
    }
