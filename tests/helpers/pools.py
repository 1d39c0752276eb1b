"""Pools and merges made by hand, with no job around them."""

from unitledger.operators.candidates import candidates
from unitledger.operators.merge import Contest, merge_alone
from unitledger.operators.poll import Poll
from unitledger.operators.pool import Ballot, Pool, Proposal
from unitledger.operators.price import outlook
from unitledger.operators.rules import ONE, Rules
from unitledger.operators.slots import Slot
from unitledger.operators.table import ADMITTED

SET = Slot(ask="?", many=True)


def proposal(said, task=0, slot="s"):
    """A number, a key, or "key|alias|alias"."""
    if not isinstance(said, str):
        return Proposal(slot=slot, value=said, key=str(said), size=float(said), task=task)
    key, *aliases = said.split("|")
    return Proposal(slot=slot, value=key, key=key, aliases=tuple(aliases), task=task)


def pool_of(replies, *, order=None, models=None):
    """Each reply is a list. By default each comes from a model of its own."""
    pool = Pool()
    for task in order or range(len(replies)):
        ballot = Ballot(task, 1, f"w{task}", models[task] if models else f"m{task}")
        pool.add(ballot, [proposal(said, task) for said in replies[task]], ())
    return pool


def rulings(pool, slot=SET, *, fit=None, vetoed=(), **rules):
    poll, vetoed = Poll(pool, Rules(**rules), fit), {("", str(key)) for key in vetoed}
    scored = candidates(slot, poll, whole=True, vetoed=vetoed)
    return merge_alone(Contest(slot, scored, vetoed=vetoed, outlook=outlook(poll)), poll.rules)


def admitted(replies, slot=SET, *, models=None, **options):
    """Each admitted value's score."""
    ruled = rulings(pool_of(replies, models=models), slot, **options)
    return {r.candidate.proposal.value: r.candidate.score / ONE for r in ruled if r.verdict in ADMITTED}
