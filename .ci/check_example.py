"""Run after the README's example: it must show what the README says that it shows."""

from unitledger import Ledger

with Ledger() as ledger:
    job = ledger.job("contracts")
    law = job.why("supply.md", "jurisdiction")
    winner, *rivals = law.contenders
    assert law.cell.values == ["Oregon"], law.cell
    assert len({source.worker for source in winner.sources}) > 1, "no two workers agree"
    assert any(rival.verdict == "outscored" for rival in rivals), "no rival loses"
    assert job.row("supply.md").rounds == 2, "there is no second round"
    assert not job.row("confidentiality.txt")["term"].values, "the cell that should be empty is not"
    assert job.verify().ok
    assert job.replay().ok
print("the example shows agreement, a losing rival, a second round and an empty cell")
