"""A search is halted, resumed, replayed, exported and erased like any other job."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from unitledger import InputError, best_job, create_search, optimize, search_report, write_best
from unitledger.events.search_events import CandidateJudged
from unitledger.runtime.audit.bundles import export_job, open_bundle
from unitledger.runtime.audit.erasure import erase_item
from unitledger.runtime.audit.fork import fork
from unitledger.runtime.search.progress import STEPS

from helpers import simulated
from helpers.jobs import assert_sound, bodies, copy_job, write_jsonl

QUICK = {"optimizer": "coach", "depths": [2], "candidates": 3}


def outcome(search):
    report = search_report(search)
    return report.contenders, report.chosen, report.candidates, report.spend_usd


def test_halted_again_and_again_it_pays_and_finds_the_same(search, ledger, tmp_path, calls):
    whole = search({"items": 8}, **QUICK)
    paid = sorted(calls)
    calls.clear()
    stepped = create_search(ledger, simulated.tables(tmp_path, 8), **simulated.options(tmp_path, **QUICK))
    for limit in range(5, len(paid), 13):
        assert ledger.job(stepped.name).resume(changes={"limits.calls": limit}).state == "halted"
        assert not search_report(stepped).concluded
    assert stepped.resume(changes={"limits.calls": None}).state == "finished"
    assert sorted(calls) == paid
    assert outcome(stepped) == outcome(whole)
    assert_sound(stepped)


def test_a_log_that_ends_at_any_step_is_carried_on(search, ledger):
    whole = search({"items": 4}, **QUICK)
    kinds = ["gold.recorded", "prompt.written", "variant.defined", "advice.requested", "search.concluded"]
    for kind in kinds:
        cut = copy_job(whole, ledger, kind.replace(".", "-"), until=next(whole.events(kinds=[kind])).position)
        assert cut.resume().state == "finished"
        assert outcome(cut) == outcome(whole)


def test_a_job_file_named_on_resume_does_not_lift_the_budget(search, tmp_path):
    halted = search(budget=0.01)
    assert halted.status().halt.cause == "budget"
    assert halted.resume(simulated.tables(tmp_path)).halt.cause == "budget"
    with pytest.raises(InputError, match="has not concluded"):
        best_job(halted)


def test_a_budget_raised_on_resume_is_spent_as_if_it_had_been_given_at_the_start(search):
    raised = search({"items": 40}, budget=0.01)
    assert raised.resume(changes={"limits.cost": 0.1}).state == "finished"
    assert outcome(raised) == outcome(search({"items": 40}, budget=0.1))
    assert_sound(raised)


def test_an_item_that_bears_the_name_of_anothers_trial_is_refused(ledger, tmp_path):
    job = simulated.tables(tmp_path)
    write_jsonl(tmp_path / "items.jsonl", [{"id": id, "question": "?"} for id in ("lease@1", "lease", "a@b", "a")])
    with pytest.raises(InputError, match="'lease@1'"):
        create_search(ledger, job, budget=1)


def test_a_job_with_a_function_that_has_no_name_is_never_written(ledger, search, tmp_path):
    done = search({"items": 4}, candidates=0, changes={"models.large.function": simulated.large})
    with pytest.raises(InputError, match="passed as an object"):
        write_best(ledger.job(done.name), tmp_path / "best.toml")


def test_a_sampled_item_that_cannot_be_read_is_named(search, tmp_path, caplog):
    (folder := tmp_path / "documents").mkdir()
    for name in ("a.pdf", "b.pdf", "c.pdf", "d.pdf"):
        (folder / name).write_text("%PDF- and no more")
    search({"input": {"path": folder}, "slots": {"answer": {"ask": "What?"}}}, gold=None, candidates=0)
    assert caplog.text.count("cannot be read, so no candidate gets it right' item='a.pdf'") == 1


def test_replay_names_a_decision_that_the_method_would_not_have_made(search, ledger):
    done = search({"items": 4}, **QUICK)
    first = next(done.events(kinds=[CandidateJudged.kind]))

    def flip(position, event):
        return replace(event, accepted=not event.accepted) if position == first.position else event

    replayed = copy_job(done, ledger, "forged", edit=flip).replay()
    assert (replayed.ok, replayed.position) == (False, first.position)


def test_another_search_reuses_every_reply(search, calls):
    first = search({"items": 8}, **QUICK)
    calls.clear()
    second = search({"items": 8}, **QUICK, reuse=[first.name])
    assert not calls
    assert not best_job(second).settings.reuse.jobs
    assert search_report(second).contenders == search_report(first).contenders


def test_a_trial_can_be_asked_why(search):
    done = search({"items": 4}, candidates=0)
    assert done.row("ticket-1@1")["answer"].value == "small1"
    assert done.why("ticket-1@1", "answer")
    with pytest.raises(InputError, match="is a search"):
        fork(done)


def test_erasing_an_item_leaves_none_of_its_words_even_in_prompts_and_other_searches(any_ledger, tmp_path):
    def parrot(request):
        words = {word for word in request.prompt.replace("?", " ").split() if word.startswith("zebra")}
        return f"ANALYSIS: {words}\nMODEL: small\nPROMPT: Go step by step. Mind {' '.join(sorted(words))} too."

    def run(items, coach, **options):
        job = simulated.tables(tmp_path, items, coach=coach)
        return optimize(any_ledger, job, **simulated.options(tmp_path, **QUICK, **options))

    def holders(word):
        return {job.name for job in any_ledger.jobs() if any(word in (r.body or b"") for r in job.log.records())}

    teacher = run(12, parrot)
    student = run(4, lambda _: "No idea.", learn_from=[teacher.name])
    number = next(n for n in range(4, 10) if student.name in holders(f"zebra{n}x".encode()))
    words = [word.encode() for word in (f"zebra{number}x", f"ticket-{number}", f"right{number}")]

    erase_item(teacher, f"ticket-{number}")
    for word in words:
        assert not holders(word)
        assert not any(word in file.read_bytes() for file in tmp_path.glob("unitledger.db*") if file.is_file())
    for job in (teacher, student):
        assert_sound(job)
        assert job.table()
    assert search_report(teacher).prompts[0].after is None
    with pytest.raises(InputError, match="was erased"):
        best_job(teacher)


def test_steps_hold_no_items_text_and_a_partial_bundle_replays(search, tmp_path):
    done = search({"items": 4}, **QUICK)
    assert not any(word in r.body for r in done.log.records(kinds=STEPS) for word in (b"ticket", b"zebra", b"right"))
    export_job(done, tmp_path / "part.bundle", ["ticket-1"])
    assert b"zebra2x" not in (tmp_path / "part.bundle").read_bytes()
    assert_sound(open_bundle(tmp_path / "part.bundle"))


def recorded(folder: Path):
    """Three cheap models that err on different items, and a dear one that never does."""
    prices, job = {"ash": 1, "birch": 1, "cedar": 2, "oak": 50}, simulated.tables(folder, 24)
    replies = [
        {"item": f"ticket-{n}", "model": model, "input_tokens": 100, "output_tokens": 0}
        | {"text": json.dumps({"answer": f"{model}{n}" if n % 8 == place < 3 else f"right{n}"})}
        for n in range(24)
        for place, model in enumerate(prices)
    ]
    path = write_jsonl(folder / "replies.jsonl", replies)
    models = {m: {"replies": path, "model": m, "price": {"input": p, "output": p}} for m, p in prices.items()}
    return job | {"models": models, "roles": {model: {"model": model, "prompt": "{ask}"} for model in prices}}


def test_escalation_is_found_from_recorded_replies_and_runs_as_it_was_scored(ledger, tmp_path):
    done = optimize(ledger, recorded(tmp_path), budget=10, gold=tmp_path / "gold.jsonl", candidates=40)
    report = search_report(done)
    chosen = report.contender(report.chosen)
    assert chosen.design.startswith("ash + birch, then cedar")
    assert report.candidates > 20
    assert done.status().calls == 4 * 24 == len(bodies(done, "item.opened")) * 4
    assert report.payback_items == 28  # $0.1296, at $0.005 - $0.00025 an item

    run = ledger.run(best_job(done))
    assert run.status().cost_usd / 24 == pytest.approx(chosen.usd_per_item) == pytest.approx(0.00025)
    assert [row["answer"].value for row in run.rows()] == [row.item.replace("ticket-", "right") for row in run.rows()]
    assert chosen.quality == 1
    assert all(done.log.uid in role.chosen_by for role in run.settings.roles.values())
    assert_sound(done)


def test_random_search_tries_as_many_candidates(ledger, tmp_path):
    options = {"budget": 10, "gold": tmp_path / "gold.jsonl", "candidates": 10, "without": ["guidance"]}
    done = optimize(ledger, recorded(tmp_path), **options)
    assert [c.origin for c in bodies(done, "candidate.proposed")] == ["given"] + ["baseline"] * 4 + ["random"] * 10
