import threading

import anyio
import pytest

from unitledger import InputError, Reply, Usage

from helpers.jobs import assert_sound, job, questions, values, wait_for


def in_background(job):
    thread = threading.Thread(target=job.resume, daemon=True)
    thread.start()
    return thread


def test_an_item_at_a_gate_holds_up_no_other(any_ledger, tmp_path):
    def model(request):
        return {"answer": "no number" if request.round == 1 and request.item < "q2" else 7}

    run, slots = {"rounds": 2, "items_in_flight": 1}, {"answer": {"ask": "?", "type": "number"}}
    gated = any_ledger.create(questions(tmp_path, model, 4, run=run, slots=slots, gates={"rounds": [2]}))
    runner = in_background(gated)
    wait_for(lambda: gated.status().items_done == 2)

    first, second = gated.requests()
    assert (first.item, second.item, gated.status().state) == ("q0", "q1", "waiting")
    gated.approve(first.id)
    gated.deny(second.id, reason="not worth it")
    runner.join()

    assert [(row.rounds, row.stop) for row in gated.rows()][:2] == [(2, "complete"), (1, "denied")]
    assert gated.requests() == []
    assert_sound(gated)
    with pytest.raises(InputError, match="waits for an answer"):
        gated.approve(first.id)


@pytest.mark.parametrize(("answer", "state"), [("approve", "finished"), ("deny", "halted")])
def test_a_spend_gate_holds_every_call_until_it_is_answered(ledger, tmp_path, answer, state):
    model = {"function": lambda _: Reply("{}", Usage(1, 10)), "price": {"input": 0, "output": 1e5}, "max_tokens": 10}
    gated = ledger.create(questions(tmp_path, model, 6, gates={"spend": [3.5]}))
    runner = in_background(gated)

    (request,) = wait_for(gated.requests)
    assert (request.item, gated.status().cost_usd) == (None, 3)
    getattr(gated, answer)(request.id)
    runner.join()

    assert (gated.status().state, gated.status().calls) == (state, 6 if answer == "approve" else 3)
    assert_sound(gated)


def test_a_person_outranks_every_model(ledger, tmp_path):
    done = ledger.run(job(tmp_path))
    before = done.status().position

    done.override("north", "date", "set", "4 May 2021", reason="see the annex", by="auditor")
    done.override("north", "law", "clear", reason="disputed")
    done.override("north", "party", "reject", "birch gmbh", reason="only a witness")

    row = done.row("north")
    assert (row["date"].state, row["date"].values) == ("overridden", ["2021-05-04"])
    assert row["date"].detail == "set by auditor: see the annex"
    assert (row["law"].values, row["law"].reason, row["party"].values) == ([], "cleared", ["Alder Ltd"])
    assert values(done, at=before)["north", "law"] == ["Oregon"]
    table, calls = done.table(), done.status().calls
    assert (done.resume().calls, done.table()) == (calls, table)
    assert_sound(done)


def test_a_rejected_value_sends_its_slot_back_and_cannot_win_again(ledger, tmp_path):
    done = ledger.run(job(tmp_path))

    done.override("north", "law", "reject", "Oregon", reason="that is the old law", reopen=True)
    done.resume()

    why = done.why("north", "law")
    assert why.cell.values == ["Texas"]
    assert [(c.value, c.verdict) for c in why.contenders] == [("Texas", "admitted"), ("Oregon", "vetoed")]
    assert 'a person rejected "Oregon"' in why.calls[max(why.calls)].prompt
    assert_sound(done)


def test_an_override_during_a_round_keeps_the_slot_out_of_the_next(ledger, tmp_path):
    asked = []

    async def model(request):
        asked.append(request.slots)
        if request.round == 1:
            await ledger.job("job").aoverride("q0", "b", "set", "mine", reason="I know")
            await anyio.sleep(0.1)
        return {"a": [f"A{request.round}"]}

    slots = {"a": {"ask": "?", "many": True}, "b": {"ask": "?"}}
    done = ledger.run(questions(tmp_path, model, slots=slots, run={"rounds": 3}))

    assert (asked[0], asked[-1]) == (("a", "b"), ("a",))
    assert done.row("q0")["b"].values == ["mine"]
    assert_sound(done)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("north", "date", "set", "soon"), "does not fit date"),
        (("north", "law", "set", "A", "B"), "exactly one value"),
        (("north", "law", "reject", "Peru"), "never proposed"),
        (("nort", "law", "clear"), "Did you mean 'north'"),
        (("north", "laws", "clear"), "Did you mean 'law'"),
    ],
)
def test_an_override_that_makes_no_sense_is_refused(ledger, tmp_path, arguments, complaint):
    done = ledger.run(job(tmp_path))

    with pytest.raises(InputError, match=complaint):
        done.override(*arguments, reason="because")
