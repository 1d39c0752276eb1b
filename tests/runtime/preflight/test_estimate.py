import json

import pytest
import tomli_w

from unitledger.runtime.jobfile.topologies import TOPOLOGIES
from unitledger.runtime.preflight.estimate import estimate
from unitledger.runtime.preflight.rehearsal import MOST_SAMPLED

from helpers.endpoint import Endpoint
from helpers.jobs import bodies, job, questions, read_marks
from helpers.tool_jobs import calls, tool_job

PRICE = {"input": 1, "output": 2}


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_it_matches_a_real_runs_first_round_and_prompts_and_bounds_the_rest(tmp_path, ledger, topology):
    asked = []

    async def model(request):
        asked.append(request)
        return read_marks(request)

    tables = job(tmp_path, {"function": model, "price": PRICE}, run={"topology": topology})
    expected = estimate(tables)
    assert not asked
    status = ledger.run(tables).status()
    assert expected.first_round.calls == sum(request.round == 1 for request in asked)
    assert expected.prompts
    assert {(p.item, p.role, p.text) for p in expected.prompts} <= {(r.item, r.role, r.prompt) for r in asked}
    assert status.calls <= expected.most.calls
    assert expected.first_round.cost_usd < status.cost_usd <= expected.most.cost_usd  # no usage: charged at the worst


def test_the_most_for_one_round_is_what_a_run_reserves(tmp_path, ledger):
    tables = questions(tmp_path, {"function": lambda request: {}, "price": PRICE}, 3)
    reserved = sum(call.reserved.cost_nano_usd for call in bodies(ledger.run(tables), "call.dispatched"))
    assert estimate(tables).most.cost_usd == reserved / 1e9


def test_the_most_counts_tool_steps_a_stubborn_selector_and_a_checker(tmp_path, ledger):
    tools = {"look": {"function": lambda: "nothing", "safe": True}}
    for build in (
        lambda: tool_job(tmp_path, lambda request: calls(("look", {})), tools, role={"tool_steps": 2}),
        lambda: questions(tmp_path, lambda request: "reader", run={"topology": "dynamic", "rounds": 1}),
        lambda: questions(tmp_path, lambda request: {"answer": "x"}, merge={"checker": "judge"}),
    ):
        assert estimate(build()).most.calls == ledger.run(build()).status().calls > 1


def test_a_role_counts_only_in_its_rounds(tmp_path):
    roles = {"cheap": {"count": 2, "to_round": 2}, "dear": {"count": 1, "from_round": 2}}
    found = estimate(questions(tmp_path, print, roles=roles, run={"rounds": 1000}))
    assert (found.first_round.calls, found.most.calls) == (2, 2 * 2 + 999)
    assert found.most.cost_usd is None


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({"calls": 30}, "enough"),
        ({"calls": 29}, "may_halt"),
        ({"calls": 9}, "too_low"),
        ({"tokens": 2000}, "no_room_for_a_call"),
        ({"cost": 0.004}, "no_room_for_a_call"),
    ],
)
def test_it_compares_with_the_limits(tmp_path, limits, verdict):
    tables = questions(tmp_path, {"function": print, "price": PRICE}, 10, run={"rounds": 3}, limits=limits)
    assert [limit.verdict for limit in estimate(tables).limits] == [verdict]


def test_a_dry_run_needs_no_key_makes_no_call_writes_no_log_and_says_that_it_sampled(tmp_path, cli):
    with Endpoint() as endpoint:
        model = {"url": endpoint.url, "model": "m", "api_key_env": "NO_SUCH_KEY", "price": PRICE}
        (tmp_path / "job.toml").write_text(tomli_w.dumps(questions(tmp_path, model, 500)))
        text = cli("run", "job.toml", "--dry-run", "--set", "limits.calls=100")
        data = json.loads(cli("run", "job.toml", "--dry-run", "--json").out)
    assert text.status == 0
    assert f"500 items, scaled up from a sample of {MOST_SAMPLED}" in text.out
    assert "limits.calls = 100 is too low" in text.out
    assert data["prompts"][0]["text"] in text.out
    assert data["first_round"]["calls"] == 500
    assert not endpoint.calls
    assert not list(tmp_path.glob("*.db*"))
