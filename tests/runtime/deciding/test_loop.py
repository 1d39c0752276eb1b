"""The UnitBoost loop, through whole jobs on fake models."""

import pytest

from helpers.jobs import assert_sound, bodies, job, questions, read_marks, values

LAW = {"law": {"ask": "Whose law governs?"}}


def test_workers_on_different_passages_outvote_a_rival(ledger, tmp_path):
    done = ledger.run(job(tmp_path))

    assert values(done) == {
        ("north", "party"): ["Alder Ltd", "Birch GmbH"],
        ("north", "law"): ["Oregon"],
        ("north", "date"): ["2021-05-03"],
        ("south", "party"): ["Cedar Inc"],
        ("south", "law"): ["Ohio"],
        ("south", "fee"): [0],
    }
    standings = [(c.value, c.score, c.verdict) for c in done.why("north", "law").contenders]
    assert standings == [("Oregon", 2, "admitted"), ("Texas", 1, "outscored")]
    assert done.row("north")["fee"].reason == "absent"
    assert_sound(done)


def test_the_second_round_asks_only_for_the_residual_and_shows_what_is_known(ledger, tmp_path):
    asked = []

    async def model(request):
        asked.append(request)
        return read_marks(request)

    ledger.run(job(tmp_path, model))

    second = [request for request in asked if request.item == "north" and request.round == 2]
    assert {request.slots for request in second} == {("party", "fee")}
    assert all(
        "law: Oregon" in request.prompt and "Texas" not in request.prompt.split("</passages>")[1] for request in second
    )


def test_an_invented_value_is_not_admitted(ledger, tmp_path):
    done = ledger.run(job(tmp_path, lambda _: {"law": "Narnia"}, slots=LAW))

    assert values(done) == {}
    assert done.row("north")["law"].reason == "unsupported"
    assert "Narnia" in done.why("north", "law").calls[3].prompt  # the next round is told why it failed


def test_code_finds_a_date_that_is_spelled_another_way(ledger, tmp_path):
    items = {"a": ["Made this 3rd day of May, 2021, in Salem."]}
    slots = {"date": {"ask": "When?", "type": "date"}}

    done = ledger.run(job(tmp_path, lambda _: {"date": "2021-05-03"}, items=items, slots=slots))

    assert done.why("a", "date").contenders[0].sources[0].evidence.text == "3rd day of May, 2021"


@pytest.mark.parametrize(
    ("answer", "admitted"),
    [
        ({"value": False, "quote": "does not renew"}, [False]),
        ({"value": False, "quote": "ends for good"}, []),
        (False, []),
    ],
)
def test_a_boolean_needs_a_quote_that_is_in_the_passages(ledger, tmp_path, answer, admitted):
    items, slots = {"a": ["This lease does not renew."]}, {"renews": {"ask": "Does it renew?", "type": "boolean"}}

    done = ledger.run(job(tmp_path, lambda _: {"renews": answer}, items=items, slots=slots))

    assert done.row("a")["renews"].values == admitted


def test_later_rounds_read_the_most_relevant_unread_passages_first(ledger, tmp_path):
    documents = ["Nothing here.", "Nor here.", "The law that governs is named later.", "Whose law? law=Utah;"]
    read = []

    async def model(request):
        read.append(request.passages)
        return read_marks(request) if request.round > 1 else {}

    roles = {"reader": {"count": 1, "window": 1}}
    done = ledger.run(job(tmp_path, model, items={"a": documents}, slots=LAW, roles=roles))

    assert {passage for (passage,) in read[:2]} == set(documents[2:])
    assert len(set(read)) == len(read)
    assert done.row("a")["law"].values or done.row("a")["law"].reason == "unread"


def test_by_default_every_passage_is_read_once(ledger, tmp_path):
    documents = [f"Clause {number}." for number in range(25)]
    windows = []

    ledger.run(job(tmp_path, lambda r: windows.append(r.passages), items={"a": documents}, slots=LAW, roles={}))

    assert sorted(map(len, windows)) == [8, 8, 9]
    assert sorted(passage for window in windows for passage in window) == sorted(documents)


def test_samples_of_one_model_share_one_vote(ledger, tmp_path):
    done = ledger.run(questions(tmp_path, lambda r: {"answer": "ZZZA"[r.worker]}, roles={"reader": {"count": 4}}))

    assert [(c.value, c.score) for c in done.why("q0", "answer").contenders] == [("Z", 0.75), ("A", 0.25)]


def test_repeating_a_shown_value_or_a_read_passage_adds_no_vote(ledger, tmp_path):
    done = ledger.run(job(tmp_path))

    alder = done.why("north", "party").contenders[0]
    assert (alder.score, [source.vote for source in alder.sources]) == (1, [1, 0])


def test_the_papers_rule_counts_every_mention(ledger, tmp_path):
    done = ledger.run(job(tmp_path, merge={"independent_votes": False}))

    assert done.why("north", "party").contenders[0].score == 2


def test_a_tie_is_contested_and_falls_to_the_normalized_value(ledger, tmp_path):
    done = ledger.run(job(tmp_path, items={"a": ["law=Utah;", "law=Iowa;"]}, slots=LAW))

    cell = done.row("a")["law"]
    assert (cell.state, cell.values) == ("contested", ["Iowa"])
    assert bodies(done, "residual.found")[0].gaps["law"].reason == "doubtful"


@pytest.mark.parametrize(("margin", "winner"), [(0, "Iowa"), (1.5, "Utah")])
def test_a_new_value_must_lead_the_incumbent_by_the_margin(ledger, tmp_path, margin, winner):
    items = {"a": ["law=Utah;", "Nothing.", "law=Iowa;", "Again law=Iowa;"]}
    slots = {"law": {"ask": "Utah, or nothing?", "search": "Utah nothing"}}
    tables = {"roles": {"reader": {"count": 2, "window": 1}}, "merge": {"margin": margin, "min_score": 2}}

    done = ledger.run(job(tmp_path, items=items, slots=slots, **tables))

    assert done.row("a")["law"].values == [winner]
    assert len(bodies(done, "value.displaced")) == (winner == "Iowa")
    assert_sound(done)


def test_a_value_under_the_threshold_leaves_its_cell_empty(ledger, tmp_path):
    done = ledger.run(job(tmp_path, slots=LAW, merge={"threshold": 2}))

    assert values(done) == {("north", "law"): ["Oregon"]}
    assert done.row("south")["law"].reason == "under_threshold"


@pytest.mark.parametrize(
    ("model", "slot", "reason", "rounds"),
    [
        (lambda r: {"answer": "A"}, {}, "complete", 1),
        (lambda r: {}, {}, "supply", 1),
        (lambda r: {"answer": ["A"]}, {"many": True}, "supply", 2),
        (lambda r: {"answer": [f"A{r.round}"]}, {"many": True}, "round_limit", 3),
    ],
)
def test_an_item_stops_with_its_reason(ledger, tmp_path, model, slot, reason, rounds):
    done = ledger.run(questions(tmp_path, model, slots={"answer": {"ask": "?"} | slot}, run={"rounds": 3}))

    assert (done.row("q0").stop, done.row("q0").rounds) == (reason, rounds)


def test_a_round_that_would_repeat_earlier_requests_is_not_run(ledger, tmp_path):
    slots, roles = {"answer": {"ask": "?", "many": True}}, {"reader": {"prompt": "{ask}"}}

    done = ledger.run(questions(tmp_path, lambda _: {"answer": ["A"]}, slots=slots, roles=roles, run={"rounds": 3}))

    assert (done.row("q0").stop, done.status().calls) == ("repeat", 1)


def test_a_late_role_sees_only_the_items_that_are_still_doubtful(ledger, tmp_path):
    seen = []
    models = {
        "one": {"function": lambda r: {"answer": "A"}},
        "two": {"function": lambda r: {"answer": "A" if r.item == "q0" else "B"}},
        "big": {"function": lambda r: seen.append(r.item) or {"answer": "B"}},
    }
    roles = {"one": {"model": "one"}, "two": {"model": "two"}, "expert": {"model": "big", "from_round": 3}}

    done = ledger.run(questions(tmp_path, None, 2, models=models, roles=roles, run={"rounds": 3}))

    assert seen == ["q1"]
    assert values(done) == {("q0", "answer"): ["A"], ("q1", "answer"): ["B"]}
    assert_sound(done)


def test_each_entity_of_a_keyed_slot_is_decided_apart(ledger, tmp_path):
    replies = [{"Oslo": 1, "Rome": 2}, {"oslo": 1, "Rome": 3}, {"Rome": 3}]
    slots = {"answer": {"ask": "?", "type": "number", "keyed": True}}

    done = ledger.run(
        questions(tmp_path, lambda r: {"answer": replies[r.worker]}, slots=slots, roles={"reader": {"count": 3}})
    )

    assert [(entry.entity, entry.value) for entry in done.row("q0")["answer"].entries] == [("Oslo", 1), ("Rome", 3)]


def test_a_corpus_is_stored_once_and_read_by_every_item(ledger, tmp_path):
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies" / "law.md").write_text("Our policy on courts: law=Maine;")
    tables = job(tmp_path, items={"a": {"q": "1"}, "b": {"q": "2"}}, slots=LAW)
    tables["input"]["corpus"] = tmp_path / "policies"

    done = ledger.run(tables)

    assert values(done) == {("a", "law"): ["Maine"], ("b", "law"): ["Maine"]}
    assert sum(b"Our policy" in record.body for record in done.log.records()) == 1
    assert done.why("b", "law").contenders[0].sources[0].evidence.document == "law.md"
    assert_sound(done)


def test_an_unreadable_file_costs_only_its_own_item(ledger, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "good.txt").write_text("law=Utah;")
    (tmp_path / "in" / "bad.pdf").write_bytes(b"not a PDF")

    done = ledger.run(job(tmp_path, slots=LAW) | {"input": {"path": tmp_path / "in"}})

    assert values(done) == {("good.txt", "law"): ["Utah"]}
    assert done.row("bad.pdf")["law"].reason == "unreadable_file"


def test_a_value_that_the_checker_denies_is_refused(ledger, tmp_path):
    def model(request):
        return ("no" if "Oregon" in request.prompt[:80] else "yes") if request.role == "judge" else read_marks(request)

    done = ledger.run(job(tmp_path, model, slots=LAW, merge={"checker": "judge"}))

    assert done.row("north")["law"].values == ["Texas"]
    assert_sound(done)


@pytest.mark.parametrize("first_answer", [lambda: "That is incorrect.", lambda: 1 / 0])
def test_a_value_is_doubtful_until_the_checker_has_answered(ledger, tmp_path, first_answer):
    answers = [lambda: "yes", first_answer]

    def model(request):
        return answers.pop()() if request.role == "judge" else {"answer": "A"}

    done = ledger.run(questions(tmp_path, model, merge={"checker": "judge"}, run={"rounds": 3}))
    assert [(stop.reason, stop.review) for stop in bodies(done, "item.stopped")] == [("complete", True)]
    cell = done.row("q0")["answer"]
    assert (cell.value, cell.state, cell.detail) == ("A", "contested", "the checker gave no answer")

    done.resume(retry_failed=True)
    assert done.row("q0")["answer"].state == "admitted"
    assert_sound(done)


def test_a_retried_follower_sees_the_replies_of_those_retried_before_it(ledger, tmp_path):
    prompts = None

    def model(request):
        prompts.append(request.prompt)
        return {"answer": "A"}

    done = ledger.run(questions(tmp_path, model, run={"topology": "centralized", "rounds": 1}))
    prompts = []
    done.resume(retry_failed=True)

    assert "<reply from" in prompts[-1]
    assert_sound(done)


def test_a_rival_that_breaks_a_constraint_makes_no_tie(ledger, tmp_path):
    slots = {name: {"ask": "?", "type": "number"} for name in ("start", "end")}
    constraints = [{"rule": "increasing", "slots": ["start", "end"]}]

    done = ledger.run(questions(tmp_path, lambda _: {"start": [1, 9], "end": 5}, slots=slots, constraints=constraints))

    assert (done.row("q0")["start"].state, done.row("q0")["start"].value) == ("admitted", 1)


def test_a_reply_that_names_only_slots_that_were_not_asked_says_not_here(ledger, tmp_path):
    done = ledger.run(job(tmp_path, lambda _: {"law": "Ohio"}, items={"a": ["Ohio law."]}))

    assert (done.row("a")["fee"].reason, done.status().calls) == ("absent", 2)


def test_a_set_that_was_not_read_to_the_end_is_marked_partial(ledger, tmp_path, cli):
    ledger.run(job(tmp_path, roles={"reader": {"count": 1, "window": 2}}, run={"rounds": 1}))

    assert [row["party"].state for row in ledger.job("job").rows()] == ["partial", "admitted"]
    assert "partial" in cli("table", "job").out
    assert "party: partial" in cli("table", "job", "--format", "csv").out
