import json

import pytest

from unitledger import Reply, Usage
from unitledger.runtime.audit.diff import LoneItem, SettingDifference, diff
from unitledger.runtime.audit.fork import fork

from helpers.jobs import job, read_marks


async def priced(request):
    return Reply(json.dumps(read_marks(request)), Usage(1000, 0))


@pytest.fixture
def parent(ledger, tmp_path):
    model = {"function": priced, "price": {"input": 1, "output": 1}}
    return ledger.run(job(tmp_path, model, run={"rounds": 1}), name="a")


def test_an_unchanged_fork_differs_only_in_what_it_paid(parent):
    (child := fork(parent)).resume()
    *settings, totals = diff(parent, child)
    assert {setting.key.partition(".")[0] for setting in settings} == {"reuse"}
    assert (totals.items, totals.cells, totals.stops, totals.first_parting) == (2, 0, 0, None)
    assert (totals.spend.a.cost_usd, totals.spend.b.cost_usd, totals.spend.b.full_cost_usd) == (0.005, 0, 0.005)


def test_the_first_decision_that_parted_them_is_named(parent):
    (child := fork(parent, {"merge.threshold": 2}, items=["north"])).resume()
    *settings, north, south, totals = diff(parent, child)
    assert SettingDifference("merge.threshold", 0, 2) in settings
    assert south == LoneItem("south", "a")
    assert list(north.cells) == ["party", "date"]
    assert north.cells["date"].b.reason == "under_threshold"
    first = totals.first_parting
    assert (first.a.kind, first.b.kind, first.b.body.verdict) == ("value.admitted", "value.rejected", "under_threshold")
    assert next(child.events(after=first.b.position - 1)).body == first.b.body


def test_a_person_can_make_the_only_difference(parent):
    (child := fork(parent)).resume()
    child.override("south", "fee", "set", 3, reason="by phone")
    *_, south, _ = diff(parent, child)
    assert (south.cells["fee"].a.value, south.cells["fee"].b.value, south.parting) == (0, 3, None)


def test_the_command_compares_a_bundle_with_a_job(parent, cli):
    cli("export", "a", "--out", "a.bundle")
    assert cli("fork", "a", "--set", "merge.threshold=2", "--name", "b").status == 0
    text = cli("diff", "a.bundle", "b").out
    assert "merge.threshold: 0.0 → 2.0" in text
    assert "law: Ohio → (under threshold)" in text
    lines = [json.loads(line) for line in cli("diff", "a", "b", "--json").out.splitlines()]
    assert (lines[-1]["type"], lines[-1]["cells"]) == ("totals", 5)
