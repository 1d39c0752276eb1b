from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from unitledger.operators.candidates import candidates
from unitledger.operators.poll import Poll
from unitledger.operators.pool import Ballot
from unitledger.operators.rules import Rules
from unitledger.operators.slots import Slot
from unitledger.operators.spelling import near_spellings

from helpers.pools import SET, admitted, pool_of, proposal

NUMBERS = Slot(ask="?", type="number", many=True, tolerance=0.05)
NAMES = Slot(ask="?", many=True, fuzzy=0.8)


def test_a_workers_alias_joins_two_values_under_the_better_backed():
    assert admitted([["nyc|new york"], ["new york"], ["new york"]]) == {"new york": 3}


def test_an_alias_that_two_values_share_does_not_join_them():
    assert admitted([["alder|the company"], ["birch|the company"]]) == {"alder": 1, "birch": 1}


def test_workers_that_list_two_values_apart_outvote_one_that_joins_them():
    assert admitted([["sudan|south sudan"], *[["sudan", "south sudan"]] * 2]) == {"sudan": 3, "south sudan": 2}


def test_a_worker_that_gives_one_value_twice_has_one_vote():
    assert admitted([[100, 101], [100]], NUMBERS) == {100: 2}


@pytest.mark.parametrize(("other", "values"), [(1.05, 1), (0.95, 1), (1.051, 2), (-1, 2)])
def test_the_tolerance_is_a_share_of_the_leader_and_includes_its_ends(other, values):
    assert len(admitted([[1], [1], [other]], NUMBERS)) == values


def test_near_numbers_do_not_chain():
    assert admitted([[100], [100], [100], [104], [108], [112], [112]], NUMBERS) == {100: 4, 112: 3}


def test_the_middle_of_scattered_numbers_stands_for_them():
    assert admitted([[96], [100], [104]], NUMBERS) == {100: 3}


def test_a_veto_covers_every_value_like_the_vetoed_one():
    assert admitted([[100], [104], [104], [200]], NUMBERS, vetoed=[100]) == {200: 1}


def test_fuzzy_matching_joins_misspellings():
    assert admitted([["tchaikovsky"], ["tchaikovsky"], ["tschaikovsky"]], NAMES) == {"tchaikovsky": 3}


@pytest.mark.parametrize("replies", [[["apollo 11"], ["apollo 12"]], [["australia", "austria"], ["austria"]]])
def test_fuzzy_matching_keeps_apart_other_numbers_and_what_a_worker_lists_apart(replies):
    assert len(admitted(replies, Slot(ask="?", many=True, fuzzy=0.7))) == 2


@given(st.sets(st.text("ab ", min_size=1, max_size=14), max_size=12), st.sampled_from([70, 80, 90, 100]))
def test_the_trigram_index_finds_the_pairs_that_comparing_all_would(keys, percent):
    found = {frozenset((a, b)) for (_, a), (_, b) in near_spellings([("", key) for key in keys], percent / 100)}

    assert found == {
        frozenset((a, b))
        for a, b in combinations(keys, 2)
        if 100 * Levenshtein.distance(a, b) <= (100 - percent) * max(len(a), len(b))
    }


def test_twice_the_values_do_not_take_four_times_the_fuzzy_comparisons(monkeypatch):
    compared, extract = [], process.extract
    monkeypatch.setattr(process, "extract", lambda k, ks, **o: compared.append(len(ks)) or extract(k, ks, **o))
    letters = str.maketrans("0123456789", "ghijklmnop")
    names = [f"{n * 2654435761 % 2**40:010x} holdings limited".translate(letters) for n in range(2000)]

    list(near_spellings([("", name) for name in names], 0.8))

    assert len(compared) == len(names)
    assert sum(compared) < 3 * sum(compared[: len(names) // 2])  # comparing every pair would make it 4


def test_an_unbounded_set_scores_only_new_members_and_their_aliases():
    pool = pool_of([["ash", "elm", "oak"]])
    pool.close_round(many=True)
    pool.add(Ballot(1, 2, "w", "other"), [proposal("quercus|oak", 1), proposal("yew", 1)], ())

    scored = candidates(SET, Poll(pool, Rules()), whole=False)

    assert [(c.proposal.key, c.members) for c in scored] == [("oak", ("quercus",)), ("yew", ())]
