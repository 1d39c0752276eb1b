import json
import tomllib

import pytest
import tomli_w

from helpers import simulated

SEARCH = ["optimize", "job.toml", "--budget", "5", "--models", "small,large"]
GOLD = ["--gold", "gold.jsonl"]


@pytest.fixture(autouse=True)
def job_file(tmp_path, ledger):
    tables = simulated.tables(tmp_path, 8, limits={"calls": 500}) | {"input": {"path": "items.jsonl"}}
    (tmp_path / "job.toml").write_text(tomli_w.dumps(tables))


def test_the_best_job_is_a_short_file_that_runs_from_elsewhere_and_names_its_search(cli, tmp_path, ledger):
    (tmp_path / "out").mkdir()
    found = cli(*SEARCH, *GOLD, "--optimizer", "coach", "--candidates", 0, "--name", "hunt", "--out", "out/best.toml")
    assert found.status == 0, found.err
    assert "pays back after" in found.out
    best = tomllib.loads((tmp_path / "out/best.toml").read_text())
    assert best.keys() == {"folder", "input", "slots", "models", "roles", "run", "limits"}
    assert (best["folder"], best["limits"], list(best["models"])) == ("..", {"calls": 500}, ["small"])
    assert cli("run", "out/best.toml").status == 0
    assert ledger.job("best").settings.roles["reader"].chosen_by.startswith("hunt (")
    assert "+Go step by step." in cli("front", "hunt", "--prompts").out


def test_with_no_gold_and_no_helper_named_the_dearest_model_advises_and_judges(cli, ledger):
    cheap = ["--depths", 1, "--items", 4, "--candidates", 0]
    assert cli(*SEARCH, *cheap, "--set", "models.coach.price.input=99", "--out", "best.toml").status == 0
    plan = ledger.jobs()[0].log.header().started.search
    assert (plan.optimizer, plan.judge) == ("coach", "coach")


def test_another_point_is_picked_from_the_log_with_no_call(cli, ledger):
    cli(*SEARCH, *GOLD, "--without", "prompts", "--name", "hunt")
    position = ledger.job("hunt").status().position
    assert json.loads(cli("front", "hunt", "--max-cost", "5%", "--json").out)["chosen"] == 1
    unmet = cli("front", "hunt", "--min-quality", 1, "--out", "best.toml")
    assert (unmet.status, "No candidate meets the goal" in unmet.out) == (1, True)
    assert ledger.job("hunt").status().position == position


def test_out_of_budget_it_halts_and_resume_ends_with_the_front(cli, tmp_path):
    halted = cli(*SEARCH, *GOLD, "--without", "prompts", "--budget", 0.01, "--name", "hunt", "--out", "best.toml")
    assert (halted.status, (tmp_path / "best.toml").exists()) == (3, False)
    assert "resume hunt --set limits.cost=MORE" in halted.err
    resumed = cli("resume", "hunt", "--set", "limits.cost=5")
    assert (resumed.status, "No gain" in resumed.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([*GOLD, "--judge", "coach"], "no judge"),
        ([*GOLD, "--out", "job.toml"], "already exists"),
        ([*GOLD, "--optimizer", "coch"], "coach"),
        ([*GOLD, "--allow", "reader=small"], "starts with large"),
        ([*GOLD, "--allow", "reader"], "a role and its models"),
        ([*GOLD, "--share", "reader,writer"], "no role"),
        ([*GOLD, "--without", "beam"], "no part of the search"),
        ([*GOLD, "--max-cost", "cheap"], "--max-cost takes"),
        ([*GOLD, "--budget", "nan"], "the budget"),
        ([*GOLD, "--set", "models.small.price=0"], "price"),
    ],
)
def test_a_mistake_is_named_before_anything_is_logged(cli, ledger, arguments, complaint):
    refused = cli(*SEARCH, *arguments)
    assert (refused.status, complaint in refused.err, ledger.jobs()) == (2, True, [])
