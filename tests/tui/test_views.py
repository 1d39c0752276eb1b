"""The folds and queries behind the screens."""

import pytest

from unitledger import erase_item
from unitledger.errors import InputError
from unitledger.events.tally import tally_of
from unitledger.runtime.views import searching, timeline
from unitledger.runtime.views.gist import gist
from unitledger.runtime.views.paging import AllItems, RowPager
from unitledger.runtime.views.playhead import Playhead
from unitledger.runtime.views.rounds import RoundsFold, rounds_of
from unitledger.runtime.views.searching import ALL, EventSearch, ItemSearch

from helpers.jobs import job, questions, reader


def positions(job, kind, item=None):
    return [entry.position for entry in job.events(kinds=[kind], item=item)]


def found(search, job, at=None):
    while not (result := search.advance(job.log, at or job.status().position, present=at is None)).done:
        pass
    return [id for id, _ in result.items]


@pytest.fixture
def priced(ledger, tmp_path):
    return ledger.run(job(tmp_path, {"function": reader, "price": {"input": 1, "output": 2}}))


def test_rounds_add_up_to_the_jobs_calls_and_spend(priced):
    first, second = rounds = rounds_of(priced.log)
    assert sum(summary.calls for summary in rounds) == priced.status().calls
    assert sum(summary.cost_nano_usd for summary in rounds) == priced.log.tally().cost_nano_usd > 0
    assert (first.items, first.residual, first.supply, second.supply) == (2, 4, 1.0, 0.0)


def test_an_erased_items_spend_stays_in_its_round(priced):
    fold = RoundsFold()
    for record in priced.log.records():
        fold.advance(record, None if record.item == 1 else record.event())
    assert [(s.calls, s.cost_usd) for s in fold.rounds] == [(s.calls, s.cost_usd) for s in rounds_of(priced.log)]
    assert fold.stops["erased"] == 1


def test_the_timeline_gives_the_same_moment_from_any_direction(priced, monkeypatch):
    monkeypatch.setattr(timeline, "_STRIDE", 3)
    monkeypatch.setattr(timeline, "_MOST_CHECKPOINTS", 4)
    line, head = timeline.Timeline(), priced.status().position
    for at in [head, *range(head - 1, 0, -7), *range(1, head, 5)]:
        while (moment := line.approach(priced.log, at)).position != at:
            pass
        tally = tally_of(priced.log.records(until=at))
        assert (moment.calls, moment.items_done, moment.rounds) == (
            tally.calls,
            tally.items_done,
            rounds_of(priced.log, at),
        )
        assert moment.in_flight.total() == moment.in_flight["reader"] == tally.calls_in_flight


def test_a_rounds_end_shows_all_that_the_round_changed(contracts):
    step = timeline.step_at(contracts.log, Playhead(), positions(contracts, "residual.found", "north")[0])
    assert (step.item, set(step.changes)) == ("north", {"party", "law", "date"})
    assert (step.changes["law"].before.reason, step.changes["law"].after.value) == ("pending", "Oregon")


def test_every_event_has_a_short_gist(contracts):
    gists = {entry.kind: gist(entry) for entry in contracts.events(item="south")}
    assert gists["item.opened"] == "2 documents, 0 fields"
    assert gists["residual.found"].startswith("after round 2: ")
    assert all(len(gist(entry)) <= 200 for entry in contracts.events())


def test_items_are_paged_by_id_as_they_were_then(any_ledger, tmp_path):
    asked = any_ledger.run(questions(tmp_path, lambda _: {"answer": "yes"}, 12))
    items = AllItems(asked.log, asked.status().position)
    assert (items.size(), items.rank("q2"), items.page(1, 3)) == (12, 4, [("q1", 2), ("q10", 11), ("q11", 12)])
    then = AllItems(asked.log, positions(asked, "item.opened")[2])
    assert (then.size(), then.rank("q2"), then.page(1, 3)) == (3, 2, [("q1", 2), ("q2", 3)])


def test_only_a_changed_row_is_folded_again(contracts):
    pager, listed = RowPager(Playhead()), [("north", 1), ("south", 2)]
    north, _ = pager.rows(contracts.log, listed, contracts.status().position)
    contracts.override("south", "law", "set", "Utah", reason="amended")
    again = pager.rows(contracts.log, listed, contracts.status().position)
    assert again[0] is north
    assert again[1]["law"].value == "Utah"


def test_the_playhead_gives_the_same_row_from_any_direction(contracts):
    log, playhead, places = contracts.log, Playhead(), [entry.position for entry in contracts.events(item="north")]
    for at in [*places, *places[::-3], *places[::5]]:
        assert playhead.row(log, 1, at, playhead.context(log, at)) == contracts.row("north", at)


def test_the_playhead_forgets_the_past_of_an_erased_item(contracts):
    log, playhead, at = contracts.log, Playhead(), positions(contracts, "item.stopped", "north")[0]
    assert playhead.row(log, 1, at, playhead.context(log, at))["law"].value == "Oregon"
    erase_item(contracts, "north")
    assert playhead.row(log, 1, at, playhead.context(log, at)) is None


def test_a_search_finds_ids_and_values_over_many_steps(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "_ITEMS_A_STEP", 2)
    monkeypatch.setattr(searching, "_IDS_A_STEP", 5)
    asked = ledger.run(questions(tmp_path, lambda r: {"answer": "See Q1" if "Question 7" in r.prompt else "no"}, 12))
    assert found(ItemSearch(ALL, "q1"), asked) == ["q1", "q10", "q11", "q7"]
    assert len(found(ItemSearch(ALL, ""), asked)) == 12


def test_a_filter_follows_the_log_and_the_past(contracts):
    search = ItemSearch("needs review", "")
    assert found(search, contracts) == ["north", "south"]
    contracts.override("north", "fee", "set", 5, reason="it is in the annex")
    assert found(search, contracts) == ["south"]
    assert found(search, contracts, at=positions(contracts, "item.stopped")[0] - 1) == []


def test_events_are_filtered_by_kind_item_and_text(contracts):
    def matches(query):
        search = EventSearch(query)
        return list(search.positions[: search.advance(contracts.log, contracts.status().position)])

    assert matches("call.returned item:south") == positions(contracts, "call.returned", "south")
    assert len(matches("call")) == 2 * contracts.status().calls
    assert len(matches('value.admitted "alder LTD"')) >= 1
    assert matches('value.admitted "alder ltd" item:south') == []
    with pytest.raises(InputError, match="quote"):
        EventSearch('"alder')
