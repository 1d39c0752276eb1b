"""Identity, constraints, budgets and escalation, through whole jobs on fake models."""

import pytest

from unitledger import InputError, load_job

from helpers.jobs import assert_sound, bodies, questions, values

AREA = {"answer": {"ask": "?", "type": "number", "tolerance": 0.05}}
SET = {"answer": {"ask": "?", "many": True, "exhaustive": False}}


def panel(folder, replies, rounds=None, **tables):
    """A model for each reply, asked once, in its round."""
    rounds = rounds or [1] * len(replies)
    models = {f"m{n}": {"function": lambda _, reply=reply: reply} for n, reply in enumerate(replies)}
    roles = {m: {"model": m, "from_round": r, "to_round": r} for m, r in zip(models, rounds, strict=True)}
    return questions(folder, None, models=models, roles=roles, run={"rounds": max(rounds)}, **tables)


def answers(*said):
    return [{"answer": answer} for answer in said]


def test_a_new_leader_withdraws_the_old_standing_and_why_shows_every_source(ledger, tmp_path):
    done = ledger.run(panel(tmp_path, answers(100, 103, 103), [1, 2, 2], slots=AREA, merge={"min_score": 2}))

    assert [(event.value, event.verdict) for event in bodies(done, "value.displaced")] == [(100, "merged")]
    (winner,) = done.why("q0", "answer").contenders
    assert (winner.value, winner.score, winner.detail) == (103, 3, "also proposed as 100")
    assert [(source.value, source.vote) for source in winner.sources] == [(100, 1), (103, 1), (103, 1)]
    assert_sound(done)


def test_aliases_in_a_reply_join_values_across_rounds(ledger, tmp_path):
    late = [{"value": "New York", "aliases": ["NYC"]}]

    done = ledger.run(
        panel(tmp_path, answers(["NYC"], late, ["New York"]), [1, 2, 2], slots=SET, merge={"min_score": 2})
    )

    assert [(entry.value, entry.score) for entry in done.row("q0")["answer"].entries] == [("New York", 3)]
    assert_sound(done)


def test_a_veto_survives_the_arrival_of_a_better_backed_neighbour(ledger, tmp_path):
    done = ledger.run(panel(tmp_path, answers(100, 103, 103, 250), [1, 2, 2, 2], slots=AREA))

    done.override("q0", "answer", "reject", 100, reason="wrong lake", reopen=True)
    done.resume()

    assert [(c.value, c.verdict) for c in done.why("q0", "answer").contenders] == [(250, "admitted"), (100, "vetoed")]
    assert_sound(done)


def test_rejecting_another_spelling_empties_the_cell_at_once(ledger, tmp_path):
    done = ledger.run(panel(tmp_path, answers(100, 103, 103), slots=AREA))

    done.override("q0", "answer", "reject", 100, reason="wrong lake")

    assert values(done) == {}


@pytest.mark.parametrize(
    ("constraint", "table"),
    [({"rule": "increasing"}, (3, 5)), ({"rule": "different"}, (5, 2)), ({"rule": "sum", "equals": 8}, (3, 5))],
)
def test_a_constraint_gives_way_where_it_costs_least(ledger, tmp_path, constraint, table):
    replies = [{"a": 5, "b": 5}] * 4 + [{"a": 3, "b": 2}] * 2 + [{"a": 5}]
    slots = {name: {"ask": "?", "type": "number"} for name in "ab"}

    done = ledger.run(panel(tmp_path, replies, slots=slots, constraints=[constraint | {"slots": ["a", "b"]}]))

    assert (done.row("q0")["a"].value, done.row("q0")["b"].value) == table
    assert [event.method for event in bodies(done, "group.solved")] == ["exact"]
    assert "infeasible" in {c.verdict for slot in "ab" for c in done.why("q0", slot).contenders}
    assert_sound(done)


def test_an_output_budget_keeps_the_best_members(ledger, tmp_path):
    slots = {"answer": SET["answer"] | {"most": 2}}

    done = ledger.run(panel(tmp_path, answers(["a", "y", "z"], ["y", "z"]), slots=slots))

    assert [(c.value, c.verdict) for c in done.why("q0", "answer").contenders][2:] == [("a", "over_budget")]
    assert values(done) == {("q0", "answer"): ["y", "z"]}


@pytest.mark.parametrize(
    ("said", "calls", "table"),
    [
        (["ab", "ab", "x", "x"], 2, "ab"),
        (["ab", "a", "ab", "x"], 3, "ab"),
        (["ab", "a", "a", "x"], 3, "a"),
        (["ab", "ac", "ad", "ac"], 4, "ac"),
    ],
)
def test_a_set_goes_to_later_roles_only_while_a_member_is_in_doubt(ledger, tmp_path, said, calls, table):
    merge = {"score": "share", "price": "exact", "min_score": 0.6, "near_miss": 0.4}

    done = ledger.run(panel(tmp_path, answers(*map(list, said)), [1, 1, 2, 3], slots=SET, merge=merge))

    assert (done.status().calls, done.row("q0")["answer"].values) == (calls, list(table))
    assert_sound(done)


def test_a_near_miss_leaves_the_cell_contested(ledger, tmp_path):
    done = ledger.run(panel(tmp_path, answers(["a", "b"], ["a"]), slots=SET, merge={"threshold": 2, "near_miss": 1}))

    assert (done.row("q0")["answer"].state, done.row("q0")["answer"].values) == ("contested", ["a"])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"merge.score": "calibrated"}, "unitledger calibrate"),
        ({"merge.price": "f1"}, "needs chances"),
        ({"merge.score": "share", "merge.threshold": 2}, "at most 1"),
        ({"merge.calibration": "nowhere.json"}, "there is no file"),
        ({"slots.answer.tolerance": 5}, "0.05 for 5%"),
        ({"slots.answer.fuzzy": 90}, "from 0.7 to 1"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, changes, complaint):
    with pytest.raises(InputError, match=complaint):
        load_job(panel(tmp_path, answers("a")), changes)
