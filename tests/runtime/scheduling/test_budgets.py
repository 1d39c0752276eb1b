import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger import CallError, InputError, Reply, Usage

from helpers.endpoint import Endpoint, error
from helpers.jobs import assert_sound, bodies, copy_job, job, questions, read_marks, values

PRICED = {"price": {"input": 1000, "output": 2000}, "max_tokens": 100}


def metered(**keys):
    async def model(request):
        await anyio.sleep(0.001 * (hash(request.item) % 3))
        return Reply('{"answer": "A"}', Usage(300, 50))

    return {"function": model} | PRICED | keys


@settings(max_examples=25)
@given(st.sampled_from([("calls", 1), ("tokens", 350), ("cost", 0.4)]), st.integers(0, 12), st.integers(1, 12))
def test_no_limit_is_passed_under_any_concurrency(ledger, tmp_path, limit, calls, concurrency):
    name, per_call = limit
    done = ledger.run(questions(tmp_path, metered(concurrency=concurrency), 15, limits={name: calls * per_call}))

    status = done.status()
    assert (status.state, status.halt.cause) == ("halted", "budget")
    assert f"limits.{name}" in status.halt.reason
    assert calls - 3 <= status.calls <= calls  # reservations of calls that have ended hold nothing back
    assert {cell.reason for row in done.rows() for cell in row.cells.values()} <= {None, "over_budget"}
    assert_sound(done)


def test_calls_that_were_lost_in_a_crash_count_against_the_limit(ledger, tmp_path):
    tables = questions(tmp_path, metered(concurrency=1), 4, limits={"cost": 1.5})
    first = ledger.run(tables)
    dispatched = next(first.events(kinds=["call.dispatched"]))
    crashed = copy_job(first, ledger, "crashed", until=dispatched.position)

    status = crashed.resume(tables)

    assert bodies(crashed, "call.lost")[0].charge == dispatched.body.reserved
    assert status.items_done < first.status().items_done
    assert status.cost_usd <= 1.5


def test_resume_can_raise_a_limit_and_logs_it(ledger, tmp_path):
    halted = ledger.run(questions(tmp_path, metered(), 5, limits={"calls": 2}))
    assert halted.resume().calls == 2

    status = halted.resume(changes={"limits.calls": 5})

    assert (status.state, status.calls, status.cost_usd) == ("finished", 5, 2.0)
    assert [amended.limits.calls for amended in bodies(halted, "job.amended")] == [5]
    assert_sound(halted)


def test_a_time_limit_ends_calls_in_flight(ledger, tmp_path):
    async def forever(_):
        await anyio.sleep_forever()

    status = ledger.run(questions(tmp_path, forever, limits={"seconds": 0.3})).status()

    assert (status.state, status.halt.reason) == ("halted", "limits.seconds = 0.3 is used up")


def test_a_cost_limit_on_a_model_with_no_price_is_refused(ledger, tmp_path):
    with pytest.raises(InputError, match=r"models\.fake\.price"):
        ledger.run(questions(tmp_path, lambda _: {}, limits={"cost": 1}))

    assert ledger.jobs() == []


def test_a_reply_with_no_usage_is_charged_at_its_reservation(ledger, tmp_path):
    done = ledger.run(questions(tmp_path, {"function": lambda _: {"answer": "A"}} | PRICED))

    assert done.status().cost_usd == bodies(done, "call.dispatched")[0].reserved.cost_nano_usd / 1e9 > 0


def test_each_model_keeps_to_its_own_concurrency(ledger, tmp_path):
    level, peak = {"a": 0, "b": 0}, {"a": 0, "b": 0}

    async def model(request):
        level[request.role] += 1
        peak[request.role] = max(peak[request.role], level[request.role])
        await anyio.sleep(0.02)
        level[request.role] -= 1

    models = {"a": {"function": model, "concurrency": 2}, "b": {"function": model, "concurrency": 5}}
    ledger.run(questions(tmp_path, None, 12, models=models))

    assert peak == {"a": 2, "b": 5}


@pytest.mark.parametrize("limit", [{"requests_per_minute": 3}, {"tokens_per_minute": 1600}])
def test_calls_keep_to_the_rate_limits(ledger, tmp_path, monkeypatch, limit):
    monkeypatch.setattr("unitledger.events.load.MINUTE_US", 300_000)

    done = ledger.run(questions(tmp_path, metered(**limit), 7))

    times = [entry.time.timestamp() for entry in done.events(kinds=["call.dispatched"])]
    assert len(times) == 7
    assert all(later - earlier >= 0.3 for earlier, later in zip(times, times[3:], strict=False))


def test_the_rate_limit_holds_across_a_resume(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr("unitledger.events.load.MINUTE_US", 600_000)
    halted = ledger.run(questions(tmp_path, metered(requests_per_minute=2), 3, limits={"calls": 2}))

    halted.resume(changes={"limits.calls": 3})

    times = [entry.time.timestamp() for entry in halted.events(kinds=["call.dispatched"])]
    assert times[2] - times[0] >= 0.6


def test_a_failed_call_costs_that_call_and_can_be_asked_again_alone(ledger, tmp_path):
    broken, asked = {"q1"}, []

    def model(request):
        asked.append(request.item)
        if request.item in broken:
            raise KeyError("no such thing")
        return {"answer": "A"}

    done = ledger.run(questions(tmp_path, model, 3))
    cell = done.row("q1")["answer"]
    assert (done.status().state, cell.reason, cell.detail) == ("finished", "call_failed", "KeyError: 'no such thing'")
    broken.clear()
    asked.clear()

    done.resume()
    assert asked == []
    done.resume(retry_failed=True)

    assert (asked, len(values(done)), done.row("q1").failed_calls) == (["q1"], 3, 0)
    assert_sound(done)


@pytest.mark.parametrize("remedy", ["retry", "skip"])
def test_an_endpoint_that_fails_item_after_item_halts_the_job(ledger, tmp_path, quick_retries, remedy):
    def model(_):
        raise CallError("refused", remedy)

    status = ledger.run(questions(tmp_path, {"function": model, "retries": 1}, 200)).status()

    assert (status.state, status.halt.cause) == ("halted", "endpoint")
    assert status.items_done < 20


@pytest.mark.parametrize(
    ("reply", "reason"), [(Reply('{"answer": "New Yo', cut_off=True), "cut_off"), (Reply("{]{]"), "unreadable_reply")]
)
def test_a_bad_reply_is_the_reason_for_its_empty_cell_and_can_be_asked_again(ledger, tmp_path, reply, reason):
    replies = iter([reply, {"answer": "New York"}])
    done = ledger.run(questions(tmp_path, lambda _: next(replies)))
    assert done.row("q0")["answer"].reason == reason

    done.resume(retry_failed=True)

    assert done.row("q0")["answer"].values == ["New York"]


def test_another_model_does_not_inherit_the_price_of_the_one_that_it_replaces(ledger, tmp_path):
    halted = ledger.run(questions(tmp_path, metered(), 5, limits={"cost": 1}))

    with pytest.raises(InputError, match="needs a known price"):
        halted.resume(changes={"models.fake.model": "dearer"})


def test_a_retried_call_votes_as_if_it_had_not_failed(ledger, tmp_path):
    broken = {0, 1}

    def model(request):
        return 1 / 0 if request.worker in broken else read_marks(request)

    items, slots = {"a": ["law=Texas;", "Also law=Texas;", "law=Ohio;"]}, {"law": {"ask": "?"}}
    done = ledger.run(job(tmp_path, model, items=items, slots=slots))
    broken.clear()
    done.resume(retry_failed=True)

    assert [(c.value, c.score) for c in done.why("a", "law").contenders] == [("Texas", 2), ("Ohio", 1)]
    assert_sound(done)


@pytest.mark.parametrize(("status", "resumes"), [(504, 0), (403, 1)])
def test_one_request_that_the_endpoint_never_takes_does_not_hold_the_job_for_ever(
    ledger, tmp_path, quick_retries, status, resumes
):
    with Endpoint(
        lambda call: error(status, call.prompt) if "Question 3" in call.prompt else {"answer": "A"}
    ) as server:
        done = ledger.run(questions(tmp_path, {"url": server.url, "model": "m"}, 6))
        for _ in range(resumes):
            done.resume()

    assert (done.status().state, len(values(done)), done.row("q3")["answer"].reason) == ("finished", 5, "call_failed")
    assert not any(b"Question 3" in record.body for record in done.log.records(item=0))


def test_a_wait_that_one_endpoint_asked_for_does_not_hold_the_next(ledger, tmp_path):
    async def busy(_):
        ledger.job("job").halt()
        raise CallError("busy", "retry", wait_s=3600)

    halted = ledger.run(questions(tmp_path, busy))

    assert halted.resume(changes={"models.fake.function": "helpers.jobs:reader"}).state == "finished"
