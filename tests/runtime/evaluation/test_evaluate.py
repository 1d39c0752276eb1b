import json

import pytest

from unitledger import InputError
from unitledger.operators.measures import Ratio
from unitledger.runtime.evaluation.bootstrap import paired_bootstrap
from unitledger.runtime.evaluation.evaluate import evaluate

from helpers.jobs import job, questions, write_jsonl

SET = {"answer": {"ask": "{question}", "many": True}}


def run_lists(ledger, folder, lists, items=1, slots=SET, **tables):
    """Each role is a model of its own, and always gives its list."""

    async def model(request):
        return {"answer": lists[request.role]}

    tables = {"roles": {role: {"model": role, "count": 1} for role in lists}} | tables
    models = {role: {"function": model} for role in lists}
    return ledger.run(questions(folder, model, items, slots=slots, models=models, **tables))


def values(evaluation):
    return {system: round(score.value, 3) for system, score in evaluation.scores.items()}


def labels(right, items=1):
    return {f"q{n}": right for n in range(items)}


def test_the_merge_stands_beside_its_best_worker_and_the_oracles(ledger, tmp_path):
    done = run_lists(ledger, tmp_path, {"one": ["a", "b"], "two": ["c", "x"]}, 10)
    result = evaluate(done, labels(["a", "b", "c", "d"], 10))
    assert values(result) == {"merge": 0.75, "best_worker": 0.667, "oracle_selection": 0.667, "oracle_ceiling": 0.857}
    assert result.scores["best_worker"].worker == "one"
    assert all(finding.answer for finding in result.checklist.values())
    assert result.verdict.startswith("Merging helps")


def test_it_says_when_no_merge_of_these_replies_could_help(ledger, tmp_path):
    result = evaluate(run_lists(ledger, tmp_path, {"one": ["a"], "two": ["a", "x"]}, 10), labels("a", 10))
    assert result.verdict.startswith("Merging will not help")
    assert not result.checklist["several_units"].answer
    assert not result.checklist["complementary"].answer


def test_oracle_selection_takes_each_items_best_reply_and_the_ceiling_keeps_the_budget(ledger, tmp_path):
    slots = {"answer": SET["answer"] | {"most": 1}}
    done = run_lists(ledger, tmp_path, {"one": ["a"], "two": ["b"]}, 2, slots)
    result = values(evaluate(done, {"q0": ["a"], "q1": ["b"]}))
    assert (result["best_worker"], result["oracle_selection"]) == (0.5, 1)
    assert values(evaluate(done, {"q0": ["a", "b"]}, measure="coverage"))["oracle_ceiling"] == 0.5


def test_a_worker_asked_one_slot_a_call_is_one_worker_and_loses_its_unsupported_values(ledger, tmp_path):
    async def model(request):
        return {"party": ["Alder", "Ghost"], "law": "Ohio"}

    slots = {"party": {"ask": "Who?", "many": True}, "law": {"ask": "Which law?"}}
    roles = {"reader": {"count": 1, "slots_per_call": 1}}
    done = ledger.run(job(tmp_path, model, items={"a": ["Alder, of Ohio."]}, slots=slots, roles=roles))
    result = evaluate(done, {"a": {"party": "Alder", "law": "Ohio"}})
    assert result.workers == {"reader": 1}
    assert result.scores["best_worker_unfiltered"].by_slot == {"party": pytest.approx(2 / 3), "law": 1}


def test_each_round_is_scored_as_its_table_stood(ledger, tmp_path):
    async def model(request):
        return {"answer": ["ab"[request.round - 1]]}

    done = ledger.run(questions(tmp_path, model, slots=SET, run={"rounds": 2}))
    assert evaluate(done, labels(["a", "b"]), measure="coverage").by_round == {1: 0.5, 2: 1}


@pytest.mark.parametrize(
    ("topology", "last"),
    [
        ("centralized", {"summarizer": ["a"]}),
        ("dynamic", {"answerer": ["a"]}),
        ("mixture", {"aggregator_1": ["a", "b"], "aggregator_2": ["a"], "aggregator_3": ["c"]}),
    ],
)
def test_a_topology_is_also_scored_by_its_own_last_step(ledger, tmp_path, topology, last):
    async def model(request):
        return "reader" if request.role == "selector" else {"answer": last.get(request.role, ["b", "c", "d"])}

    done = ledger.run(questions(tmp_path, model, slots=SET, run={"rounds": 1, "topology": topology}))
    result = values(evaluate(done, labels(["a", "b", "c", "d"]), measure="coverage"))
    assert (result["merge"], result["last_step"]) == (1, 0.25)


def test_overrides_and_items_left_out_are_noted(ledger, tmp_path):
    done = run_lists(ledger, tmp_path, {"one": ["x"]}, 3)
    done.override("q0", "answer", "set", "a", reason="seen")
    result = evaluate(done, {"q0": "a", "elsewhere": "a"})
    assert (result.score, result.by_round, result.items) == (1, {1: 0}, 1)
    assert all(part in " ".join(result.notes) for part in ("2 items", "1 labelled item", "1 cell that a person"))
    with pytest.raises(InputError, match="no item in common"):
        evaluate(done, {"elsewhere": "a"})


def test_the_bootstrap_is_paired_and_repeatable():
    noisy = [Ratio(n % 2 / 2, 1) for n in range(100)]
    better = [Ratio(ratio.part + 0.01, 1) for ratio in noisy]
    first, second = paired_bootstrap([better, noisy])
    assert second.score == pytest.approx((0.25 - 1.96 * 0.025, 0.25 + 1.96 * 0.025), abs=0.005)
    assert second.gain == pytest.approx((0.01, 0.01))
    assert (first.p, second.p) == (1, 0)
    assert paired_bootstrap([better, noisy]) == [first, second]


def test_the_command_prints_text_or_json(ledger, tmp_path, cli):
    name = run_lists(ledger, tmp_path, {"one": ["a"], "two": ["b"]}).name
    gold = write_jsonl(tmp_path / "gold.jsonl", [{"item": "q0", "gold": ["a", "b"]}])
    assert "best worker (one)  0.667" in cli("eval", name, "--gold", gold).out
    assert json.loads(cli("eval", name, "--gold", gold, "--json").out)["scores"]["merge"]["value"] == 1
    assert "Did you mean 'exact'" in cli("eval", name, "--gold", gold, "--measure", "exakt").err
