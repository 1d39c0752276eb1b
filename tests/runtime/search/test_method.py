"""The method, on simulated models."""

from itertools import pairwise

import pytest

from unitledger import Goal, Reply, best_job, load_job, search_report, write_best
from unitledger.runtime.jobfile.topologies import TOPOLOGIES

from helpers.jobs import assert_sound, bodies

QUICK = {"optimizer": "coach", "depths": [1], "candidates": 0}


def everyone(topology, model="large"):
    return {role: {"model": model} for role in TOPOLOGIES[topology].members | TOPOLOGIES[topology].others}


def on(topology, items=8):
    return {"items": items, "run": {"topology": topology, "rounds": 1}, "roles": everyone(topology)}


def choice(search):
    return [(role.model, role.prompt.partition("\n")[0]) for role in best_job(search).settings.roles.values()]


@pytest.mark.parametrize("seed", [0, 1])
def test_simulation_joint_search_finds_the_optimum_that_prompts_then_models_misses(search, seed):
    common = {"optimizer": "coach", "seed": seed, "goal": Goal(min_quality=1)}
    assert choice(search(**common, without=["runtime"])) == [("small", "Go step by step.")]
    assert choice(search(**common, without=["runtime", "joint"])) == [("large", "Be terse.")]


@pytest.mark.parametrize("topology", ["independent", "centralized", "sequential", "decentralized", "dynamic"])
def test_each_role_but_a_selector_is_searched_and_no_request_is_paid_twice(search, calls, tmp_path, topology):
    done = search(on(topology, 4), **QUICK)
    roles = [role for role in everyone(topology) if role != "selector"]
    assert [beam.role for beam in bodies(done, "beam.kept")] == roles
    assert list(bodies(done, "consensus.reached")[0].models) == roles
    assert {model for model, role, *_ in calls if role == "selector"} <= {"large"}
    assert len(calls) == len(set(calls)) == done.status().calls
    assert any("Routes taken" in prompt for *_, prompt in calls) == (topology == "dynamic")
    assert_sound(done)
    write_best(done, tmp_path / "best.toml")
    assert load_job(tmp_path / "best.toml").settings == best_job(done).settings


def test_gold_reaches_only_the_optimizer_and_held_back_items_do_not(search, calls):
    done = search(**QUICK)
    briefs = "".join(prompt for model, *_, prompt in calls if model == "coach")
    assert 'Right answer: {"answer":["right' in briefs
    assert not any("right1" in prompt for model, *_, prompt in calls if model != "coach")
    for item in bodies(done, "search.concluded")[0].held_back:
        assert f"zebra{done.log.items.id(item).removeprefix('ticket-')}x" not in briefs


def test_allowed_models_and_shared_roles_hold_for_every_candidate(search):
    shared = ["specialist_1", "specialist_2"]
    done = search(on("centralized", 4), **QUICK | {"candidates": 4}, allowed={"summarizer": ["large"]}, shared=[shared])
    designs = [candidate.design for candidate in bodies(done, "candidate.proposed")]
    assert {design.seat("summarizer").model for design in designs} == {"large"}
    assert {tuple(design.seat(role).model for role in shared) for design in designs} == {("small",) * 2, ("large",) * 2}


def test_the_optimizer_cannot_give_a_model_to_another_role(search):
    job = on("sequential", 4) | {"coach": lambda _: "MODEL: predictor = small, reflector = small\nPROMPT: Be terse."}
    done = search(job, **QUICK, allowed={"reflector": ["large"]})
    assert {candidate.design.seat("reflector").model for candidate in bodies(done, "candidate.proposed")} == {"large"}
    assert search_report(done).rejected["unknown_model"] == 8


def test_a_model_is_not_scored_by_the_replies_of_its_fallback(search):
    job = on("centralized", 4) | {"roles": everyone("centralized", "small")}
    alone, backed = (search(job, candidates=0, changes={"models.large.fallback": name}) for name in ("", "small"))
    assert search_report(backed).contenders == search_report(alone).contenders


def test_the_optimizer_is_offered_only_models_that_the_roles_sharing_one_may_all_have(search):
    shared = ["specialist_1", "specialist_2"]
    done = search(on("centralized", 4), **QUICK, allowed={"specialist_2": ["large"]}, shared=[shared])
    assert "unknown_model" not in search_report(done).rejected


def test_a_new_first_paragraph_keeps_the_rest_of_the_prompt_that_the_optimizer_was_shown(search):
    rest = "\n\nMind the parcel. {fields}{passages}{replies}{known}{slots}{format}"

    def coach(request):
        return "MODEL: small\nPROMPT: " + ("Be terse." if "Mind the parcel" in request.prompt else f"Answer.{rest}")

    done = search({"items": 8, "coach": coach}, **QUICK | {"depths": [2]}, without=["coevolution"])
    assert f"Be terse.{rest}" in [prompt.text for prompt in bodies(done, "prompt.written")]


def test_a_beam_is_scored_again_when_its_peers_have_changed(search):
    def rescored(**options):
        done = search(on("sequential", 4), **QUICK | {"depths": [1, 1]}, **options)
        steps = pairwise(bodies(done, "candidate.proposed", "candidate.judged", "advice.requested"))
        return {then.kind == "candidate.judged" for step, then in steps if getattr(step, "origin", "") == "refresh"}

    assert rescored() == {True}
    assert rescored(without=["refresh"]) == {False}


def test_without_gold_the_judge_is_asked_in_both_orders(search, calls):
    done = search({"items": 8}, gold=None, optimizer="coach", depths=[2], candidates=0)
    asked = {prompt for _, role, *_, prompt in calls if role == "judge"}
    for prompt in asked:
        first, second = (prompt.split(f"<{side}>")[1].split(f"</{side}>")[0] for side in "AB")
        assert prompt.replace(f"<A>{first}", f"<A>{second}").replace(f"<B>{second}", f"<B>{first}") in asked
    report = search_report(done)
    assert report.contender(0).quality == 0.5 > report.contender(1).quality
    assert report.spend_usd["judge"] == pytest.approx(len(asked) * 110e-6)
    assert asked


@pytest.mark.parametrize(("verdict", "silent"), [("A", False), ("A case could be made for both", True)])
def test_a_judge_that_favours_a_position_or_gives_no_verdict_decides_nothing(search, verdict, silent):
    report = search_report(search({"items": 8, "coach": lambda _: verdict}, gold=None, judge="coach", candidates=0))
    assert {contender.quality for contender in report.contenders} == {0.5}
    assert bool(report.unjudged) == silent


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("MODEL: small\nPROMPT: Answer {slots}", "lost_placeholder"),
        ("PROMPT: {fields}{passages}{replies}{known}{slots}{format}{gold}", "unknown_placeholder"),
        ("MODEL: huge\nPROMPT: Be terse.", "unknown_model"),
        ("MODEL: coach\nPROMPT: Be terse.", "unknown_model"),
        ("MODEL: small\nPROMPT: If in doubt, say 'Right3'.", "gold_copied"),
        ("I would rather not.", "unreadable"),
        (Reply("MODEL: small\nPROMPT: Be ter", cut_off=True), "cut_off"),
    ],
)
def test_an_unusable_proposal_is_logged_and_never_run(search, calls, reply, reason):
    done = search({"items": 4, "coach": lambda _: reply}, **QUICK)
    assert search_report(done).rejected == {reason: 3}
    assert len(calls) == 8


def test_trajectories_of_another_search_guide_the_coevolver(search, calls):
    teacher = search(**QUICK | {"depths": [3]})

    def remembers(**options):
        calls.clear()
        search({"items": 4, "coach": lambda request: calls.append(request.prompt)}, **QUICK, **options)
        return any("(success at" in call and "Do not pick models from their scores" in call for call in calls)

    assert remembers(learn_from=[teacher.name])
    assert not remembers()
    assert not remembers(learn_from=[teacher.name], without=["memory"])


def test_a_hopeless_candidate_is_dropped_after_a_few_items(search, calls):
    roles = {"reader": {"model": "large", "prompt": "Be terse."}}
    job = {"items": 40, "roles": roles, "coach": lambda _: "MODEL: large\nPROMPT: Go step by step."}
    paid = {}
    for without in ([], ["racing"]):
        calls.clear()
        search(job, **QUICK, without=["coevolution", *without])
        paid[bool(without)] = sum("step by step" in prompt for *_, prompt in calls)
    assert paid[False] <= 16 < paid[True] == 30


def test_a_search_ends_within_its_budget_with_a_choice(search):
    done = search({"items": 40}, optimizer="coach", budget=0.15)
    report = search_report(done)
    assert done.status().state == "finished"
    assert sum(report.spend_usd.values()) == pytest.approx(done.status().cost_usd)
    assert done.status().cost_usd <= 0.15
    assert report.chosen is not None
    assert 8 < report.items < 40


def test_no_gain_is_called_no_gain(search):
    report = search_report(search(without=["runtime"]))
    assert (report.gain, report.chosen, report.payback_items) == (False, report.best_baseline, None)
    assert report.verdict.startswith("No gain")
