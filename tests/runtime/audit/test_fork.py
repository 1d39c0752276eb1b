import json
from pathlib import Path

import anyio
import pytest

from unitledger import CallError, InputError, Reply
from unitledger.events.messages import ToolCall
from unitledger.runtime.audit.erasure import erase_document, erase_item
from unitledger.runtime.audit.fork import fork
from unitledger.runtime.audit.retention import delete_job

from helpers.jobs import CONTRACTS, assert_sound, bodies, decisions, job, questions, read_marks, values, wait_for

ONE_ROUND = {"run": {"rounds": 1}}


class Counting:
    def __init__(self, answer=read_marks):
        self.answer, self.requests = answer, []

    async def __call__(self, request):
        self.requests.append(request)
        return self.answer(request)


def forked(parent, changes=None, **options):
    child = fork(parent, changes, **options)
    assert child.resume().state == "finished"
    assert_sound(child)
    return child


def test_an_unchanged_fork_needs_no_input_and_no_model(any_ledger, tmp_path):
    parent = any_ledger.run(job(tmp_path))
    (tmp_path / "items.jsonl").unlink()
    child = forked(any_ledger.job(parent.name))  # which has not the model function
    assert child.table() == parent.table()
    assert (child.status().calls, child.status().calls_reused) == (0, parent.status().calls)
    origin = child.log.header().started.parent
    assert (origin.name, origin.head) == (parent.name, parent.status().head)


@pytest.mark.parametrize("topology", ["dynamic", "critic", "debate"])
def test_an_unchanged_fork_makes_every_decision_again(ledger, tmp_path, topology):
    parent = ledger.run(job(tmp_path, run={"topology": topology, "rounds": 2}, merge={"checker": "judge"}))
    assert decisions(forked(parent)) == decisions(parent)


def test_defaults_follow_what_is_changed(ledger, tmp_path):
    model = {"function": Counting(), "model": "small", "price": {"input": 1, "output": 1}}
    parent = ledger.run(job(tmp_path, model, merge={"checker": "judge"}, **ONE_ROUND))
    settings = fork(parent, {"models.fake.model": "big", "slots.law.type": "boolean", "merge.checker": ""}).settings
    assert (settings.models["fake"].price, settings.slots["law"].support) == (None, "quote")
    assert list(settings.roles) == ["reader"]


def test_a_fork_outlives_its_parent(ledger, tmp_path):
    parent = ledger.run(job(tmp_path))
    table, child = parent.table(), forked(parent)
    delete_job(parent)
    assert forked(child).table() == table


@pytest.mark.parametrize("retry", [False, True])
def test_an_unchanged_fork_follows_its_parent_through_failed_calls(ledger, tmp_path, retry):
    def flaky(request):
        if not mended and request.item == "north" and request.worker == 1:
            raise CallError("refused", "skip")
        return read_marks(request)

    mended = False
    parent = ledger.run(job(tmp_path, Counting(flaky), run={"rounds": 1 if retry else 3}))
    assert parent.row("north").failed_calls
    if retry:
        mended = True
        parent.resume(retry_failed=True)
    assert forked(parent).table() == parent.table()
    mended = True
    assert forked(parent, live=True).row("north").failed_calls == 0


def test_a_request_that_was_made_twice_keeps_both_replies(ledger, tmp_path):
    answers = iter("ab")
    model = Counting(lambda _: {"answer": next(answers)})
    graph = [{"name": name, "role": "reader"} for name in ("first", "second")]
    parent = ledger.run(questions(tmp_path, model, graph=graph, roles={"reader": {}}))
    assert model.requests[0].prompt == model.requests[1].prompt
    assert [c.value for c in forked(parent).why("q0", "answer").contenders] == ["a", "b"]


def test_replies_from_before_an_amendment_are_reused(ledger, tmp_path):
    parent = ledger.run(job(tmp_path, limits={"calls": 3}))
    parent.resume(changes={"limits.calls": None, "models.fake.max_tokens": 99})
    assert forked(parent).table() == parent.table()


def test_another_rule_decides_again_and_stops_where_a_reply_lacks(ledger, tmp_path):
    model = Counting()
    parent = ledger.run(job(tmp_path, model))
    calls = len(model.requests)
    strict = forked(parent, {"merge.threshold": 2})
    assert values(strict) == {("north", "law"): ["Oregon"]}
    assert strict.row("north").stop == "no_reply"
    assert len(model.requests) == calls

    live = forked(strict, live=True)
    assert live.status().calls == len(model.requests) - calls > 0
    assert live.status().calls_reused == 5
    assert forked(strict, {"merge.threshold": 0}).table() == parent.table()  # round two is the grandparent's


@pytest.mark.parametrize("without", [{"without_workers": ["reader#3"]}, {"without_documents": ["document 3"]}])
def test_leaving_out_a_rival_leaves_every_other_request_as_it_was(ledger, tmp_path, without):
    parent = ledger.run(job(tmp_path))
    if "without_documents" in without:
        without = {"without_documents": [bodies(parent, "item.opened", item="north")[0].documents[2].name]}
    child = forked(parent, **without)
    assert values(child) == values(parent)
    assert [c.value for c in child.why("north", "law").contenders] == ["Oregon"]
    assert not bodies(child, "reply.missing")
    assert child.row("north")["fee"].reason == "unread"
    assert "left out" in child.row("north")["fee"].detail


def test_a_live_fork_without_a_document_asks_again_about_the_rest(ledger, tmp_path):
    model = Counting()
    parent = ledger.run(job(tmp_path, model, items={"north": CONTRACTS["north"]}, roles={}, **ONE_ROUND))
    name = bodies(parent, "item.opened")[0].documents[2].name
    child = forked(parent, without_documents=[name], live=True)
    assert "Texas" not in model.requests[-1].prompt
    assert child.row("north")["law"].value == "Oregon"


def test_a_fork_without_a_model_loses_its_votes(ledger, tmp_path):
    says = {
        name: {"function": Counting(lambda _, said=said: {"answer": said})}
        for name, said in zip("abc", "xyy", strict=True)
    }
    parent = ledger.run(questions(tmp_path, None, models=says))
    assert parent.row("q0")["answer"].value == "y"
    assert forked(parent, without_models=["b"]).row("q0")["answer"].state == "contested"
    assert forked(parent, without_models=["b", "c"], live=True).row("q0")["answer"].value == "x"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"without_workers": ["reader#4"]}, "no worker 'reader#4'"),
        ({"without_models": ["fak"]}, "Did you mean 'fake'"),
        ({"without_documents": ["nowhere"]}, "no document 'nowhere'"),
        ({"items": ["nort"]}, "Did you mean 'north'"),
        ({"at": 10**6}, "no position"),
        ({"changes": {"input.path": "other"}}, "--reread"),
        ({"changes": {"reuse.foreign": False}}, "own options"),
        ({"changes": {"run.topology": "debat"}}, "Did you mean 'debate'"),
        ({"changes": {"slots.law.ask": "{nothing}?"}}, "not a field"),
    ],
)
def test_a_mistake_is_named_and_logs_nothing(ledger, tmp_path, options, message):
    parent = ledger.run(job(tmp_path, **ONE_ROUND))
    with pytest.raises(InputError, match=message):
        fork(parent, **options)
    assert len(ledger.jobs()) == 1


def test_only_replies_logged_by_then_are_reused(ledger, tmp_path):
    parent = ledger.run(questions(tmp_path, Counting(lambda _: {"answer": "a"}), 3))
    child = forked(parent, at=next(parent.events(kinds=["call.returned"])).position)
    assert sorted(row["answer"].reason or "" for row in child.rows()) == ["", "no_reply", "no_reply"]


def test_chosen_items_take_replies_from_several_jobs(ledger, tmp_path):
    parent = ledger.run(questions(tmp_path, Counting(lambda _: {"answer": "a"}), 3))
    change = {"roles.reader.prompt": "Be brief."}
    first = forked(parent, change, items=["q0"], live=True)
    second = forked(parent, change, items=["q0", "q2"], live=True, reuse=[first])
    assert list(second.table()) == ["q0", "q2"]
    assert (second.status().calls, second.status().calls_reused) == (1, 1)


def test_a_rerun_over_changed_documents_pays_only_for_them(ledger, tmp_path):
    model = Counting()
    parent = ledger.run(job(tmp_path, model, **ONE_ROUND))
    for id in CONTRACTS:
        parent.override(id, "fee", "set", 7, reason="by phone")
    job(tmp_path, items=CONTRACTS | {"south": [CONTRACTS["south"][0], "In Utah. law=Utah;"]})
    child = forked(parent, live=True, reread=True)
    assert child.status().calls == 1
    assert child.row("south")["law"].value == "Utah"
    assert [row["fee"].value for row in child.rows()] == [7, None]  # it was said of other documents


def test_another_topology_brings_its_own_roles(ledger, tmp_path):
    parent = ledger.run(job(tmp_path, run={"topology": "centralized", "rounds": 1}))
    child = forked(parent, {"run.topology": "critic"}, live=True)
    assert list(child.settings.roles) == ["author", "critic"]
    assert [step.name for step in child.settings.graph] == ["author", "critic", "author.2"]


def test_a_new_question_or_passage_size_is_ranked_anew(ledger, tmp_path):
    pages = ["The rent is fee=1;", "Filler.", "Filler.", "The deposit is fee=5; " + "and more " * 20]
    slots = {"fee": {"ask": "What rent?", "type": "number"}}
    parent = ledger.run(
        job(tmp_path, items={"a": pages}, slots=slots, roles={"reader": {"count": 1, "window": 1}}, **ONE_ROUND)
    )
    assert values(parent) == {("a", "fee"): [1]}
    child = forked(parent, {"slots.fee.ask": "What deposit?", "input.passage_words": 10}, live=True)
    assert values(child) == {("a", "fee"): [5]}
    assert len(bodies(child, "item.opened")[0].documents[-1].passages) > 1


def test_overrides_are_said_again_unless_left_out(ledger, tmp_path):
    parent = ledger.run(job(tmp_path))
    parent.override("north", "law", "reject", reason="superseded", reopen=True)
    parent.resume()
    parent.override("south", "fee", "set", 12, reason="by phone")
    child = forked(parent)
    assert child.table() == parent.table()
    position = child.status().position
    assert child.resume().position == position
    assert forked(parent, overrides=False).row("south")["fee"].value == 0


@pytest.mark.anyio
async def test_offline_a_denial_stands_and_no_gate_waits(ledger, tmp_path):
    parent = ledger.create(questions(tmp_path, Counting(lambda _: {"answer": "a"}), 2, gates={"rounds": [1]}))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(parent.aresume)
        await anyio.to_thread.run_sync(wait_for, lambda: len(parent.requests()) == 2)
        await parent.adeny("1:round-1")
        await parent.ahalt()
    child = fork(parent)
    await child.aresume()
    assert [row.stop for row in child.rows()] == ["denied", "no_reply"]
    assert_sound(child)


def test_offline_a_tool_is_not_run_again(ledger, tmp_path):
    runs = []

    def look_up(word: str) -> str:
        """Look a word up."""
        runs.append(word)
        return "It is blue."

    def model(request):
        if len(request.messages) == 1:
            return Reply("", tool_calls=(ToolCall("1", "look_up", '{"word": "sky"}'),))
        return {"answer": "blue"}

    tools = {"look_up": {"function": look_up, "safe": True}}
    parent = ledger.run(questions(tmp_path, Counting(model), tools=tools, roles={"reader": {"tools": ["look_up"]}}))
    child = forked(forked(ledger.job(parent.name)))
    assert values(child) == {("q0", "answer"): ["blue"]}
    assert runs == ["sky"]
    assert forked(parent, live=True).status().calls == 0
    assert runs == ["sky", "sky"]


def test_what_was_erased_stays_out(ledger, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/policy.txt").write_text("A secret policy.")
    parent = ledger.run(job(tmp_path, **ONE_ROUND))
    erase_item(parent, "north")
    assert list(forked(parent).table()) == ["south"]

    shared = forked(parent, {"input.corpus": tmp_path / "corpus"}, reread=True)
    assert list(shared.table()) == ["south"]
    erase_document(shared, "policy.txt")
    assert [d.text for d in fork(shared, reread=True).log.header().corpus.values()] == [""]


CODE = """
from pathlib import Path
Path(__file__).with_name("ran").touch()

def model(request):
    return {"answer": "a" if request.item == "q0" else "b"}

def check(*arguments, **keywords):
    return "no b" if "'b'" in repr(arguments[0]) else True
"""
JOB = """
input.path = "items.jsonl"
slots.answer.ask = "What?"
models.m.function = "own.py:model"
run.rounds = 1
constraints = [{ rule = "python", slots = ["answer"], function = "own.py:check" }]
"""


def test_a_fork_of_a_bundle_runs_nothing_that_it_names(cli, ledger, tmp_path):
    Path("own.py").write_text(CODE)
    Path("job.toml").write_text(JOB)
    Path("items.jsonl").write_text('{"id": "q0"}\n{"id": "q1"}\n')
    table = cli("run", "job.toml", "--name", "theirs", "--db", "other.db", "--json").out
    assert [json.loads(line)["cells"]["answer"]["state"] for line in table.splitlines()] == ["admitted", "empty"]
    assert cli("export", "theirs", "--out", "theirs.bundle", "--db", "other.db").status == 0
    Path("ran").unlink()
    Path("own.py").write_text(f"{CODE}\n")  # so that loading it would run it again

    assert cli("fork", "theirs.bundle", "--name", "one", "--json")[:2] == (0, table)
    assert cli("fork", "one", "--name", "two", "--json")[:2] == (0, table)
    assert cli("resume", "two", "--retry-failed").status == 0
    fork(ledger.job("two"), name="three")
    assert cli("resume", "three", "--set", "reuse.live=true", "--set", "reuse.foreign=false").status == 2
    assert cli("resume", "three").status == 0
    for name in ("theirs.bundle", "two"):
        for option in ("--live", "--reread", "--set=roles.reader.units=own.py:model"):
            refused = cli("fork", name, option)
            assert (refused.status, "--job" in refused.err) == (2, True)
    assert not Path("ran").exists()

    assert cli("fork", "two", "--live", "--job", "job.toml", "--json")[:2] == (0, table)
    assert Path("ran").exists()


def test_a_model_is_not_spoken_for_by_its_fallbacks_old_replies(ledger, tmp_path):
    small, large = Counting(lambda _: {"answer": "small"}), Counting(lambda _: {"answer": "large"})
    models = {"small": {"function": small}, "large": {"function": large, "fallback": "small"}}
    parent = ledger.run(questions(tmp_path, small, models=models, roles={"reader": {"model": "small"}}))

    (child := fork(parent, {"roles.reader.model": "large"}, live=True)).resume()

    assert values(child) == {("q0", "answer"): ["large"]}


def test_a_fallback_that_stood_in_is_reused(ledger, tmp_path):
    small, large = Counting(lambda _: {"answer": "small"}), Counting(lambda _: 1 / 0)
    models = {"small": {"function": small}, "large": {"function": large, "fallback": "small"}}
    parent = ledger.run(questions(tmp_path, small, models=models, roles={"reader": {"model": "large"}}))

    (child := fork(parent, {}, live=True)).resume()

    assert (values(child), child.status().calls) == ({("q0", "answer"): ["small"]}, 0)


@pytest.mark.parametrize("live", [False, True])
def test_an_unchanged_fork_keeps_what_the_retry_of_an_unreadable_reply_found(ledger, tmp_path, live):
    replies = [{"answer": "A"}, "{ I cannot"]
    parent = ledger.run(questions(tmp_path, lambda _: replies.pop()))
    parent.resume(retry_failed=True)

    (child := fork(parent, {}, live=live)).resume()

    assert (values(child), child.status().calls) == ({("q0", "answer"): ["A"]}, 0)
    assert_sound(child)


def test_a_fallback_is_not_paid_again_once_the_new_model_has_failed(ledger, tmp_path):
    small, large = Counting(lambda _: {"answer": "small"}), Counting(lambda _: 1 / 0)
    models = {"small": {"function": small}, "large": {"function": large, "fallback": "small"}}
    parent = ledger.run(questions(tmp_path, small, models=models, roles={"reader": {"model": "small"}}))

    (child := fork(parent, {"roles.reader.model": "large"}, live=True)).resume()

    assert (values(child), len(large.requests), len(small.requests)) == ({("q0", "answer"): ["small"]}, 1, 1)
    assert_sound(child)
