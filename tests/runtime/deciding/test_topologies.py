import anyio
import pytest

from unitledger.runtime.jobfile.topologies import TOPOLOGIES

from helpers.jobs import assert_sound, bodies, job, questions, read_marks, values

CALLS = {
    "independent": 1,
    "centralized": 4,
    "sequential": 4,
    "decentralized": 6,
    "dynamic": 6,
    "mixture": 6,
    "debate": 15,
    "critic": 3,
    "chain": 5,
    "authored": 6,
}


class Recorder:
    def __init__(self, answer=lambda request: {"answer": f"said by {request.role}"}):
        self.answer, self.requests = answer, []

    async def __call__(self, request):
        self.requests.append(request)
        return self.answer(request)

    def prompts(self, role):
        return [request.prompt for request in self.requests if request.role == role]


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_topology_alone_runs_its_whole_graph_in_round_one(ledger, tmp_path, topology):
    done = ledger.run(job(tmp_path, items={"a": ["law=Utah;"]}, run={"topology": topology, "rounds": 1}))

    assert (done.status().calls, values(done)) == (CALLS[topology], {("a", "law"): ["Utah"]})
    assert_sound(done)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_topology_reads_every_passage_in_round_one(ledger, tmp_path, topology):
    documents = [f"party=P{number};" for number in range(70)]

    done = ledger.run(job(tmp_path, items={"a": documents}, run={"topology": topology, "rounds": 1}))

    assert len(values(done)["a", "party"]) == 70
    assert_sound(done)


def test_a_summarizer_sees_every_reply_but_only_proposes(ledger, tmp_path):
    model = Recorder(lambda request: {"law": "Texas"} if request.role == "summarizer" else read_marks(request))

    done = ledger.run(job(tmp_path, model, run={"topology": "centralized"}))

    assert all(
        f'<reply from="specialist_{n}#1">' in model.prompts("summarizer")[0] + model.prompts("summarizer")[1]
        for n in "123"
    )
    assert done.row("north")["law"].values == ["Oregon"]


def test_each_role_has_its_own_model_and_prompt(ledger, tmp_path):
    small, big = Recorder(), Recorder()
    tables = {
        "models": {"small": {"function": small}, "big": {"function": big}},
        "roles": {"summarizer": {"model": "big", "prompt": "Sum it up."}},
        "run": {"topology": "centralized", "rounds": 1},
    }

    ledger.run(questions(tmp_path, None, **tables))

    assert sorted(request.role for request in small.requests) == ["specialist_1", "specialist_2", "specialist_3"]
    assert [request.prompt[:10] for request in big.requests] == ["Sum it up."]


def test_a_users_roles_take_the_place_of_a_topologys_members(ledger, tmp_path):
    model = Recorder()

    ledger.run(questions(tmp_path, model, roles={"reader": {"count": 2}}, run={"topology": "centralized", "rounds": 1}))

    assert [request.role for request in model.requests] == ["reader", "reader", "summarizer"]


def test_a_call_starts_as_soon_as_its_own_inputs_are_ready(ledger, tmp_path):
    followed = anyio.Event()

    async def model(request):
        if request.role == "slow":
            with anyio.fail_after(30):
                await followed.wait()
        elif request.role == "follower":
            followed.set()
        return {"answer": "A"}

    roles = {"slow": {}, "quick": {}, "follower": {}}
    graph = [{"role": "follower", "after": ["quick"]}, {"role": "slow"}, {"role": "quick"}]
    done = ledger.run(questions(tmp_path, model, roles=roles, graph=graph))

    assert done.row("q0").failed_calls == 0


def test_a_critique_edge_passes_the_critique_and_not_the_values(ledger, tmp_path):
    model = Recorder(lambda request: {"answer": f"value of {request.role}", "_critique": "mind the annex"})
    graph = [{"role": "first"}, {"role": "second", "critiques": ["first"]}]

    done = ledger.run(questions(tmp_path, model, roles={"first": {}, "second": {}}, graph=graph))

    assert "mind the annex" in model.prompts("second")[0]
    assert "value of first" not in model.prompts("second")[0]
    assert len(done.why("q0", "answer").contenders) == 2


def test_a_critics_words_reach_the_author_but_not_the_table(ledger, tmp_path):
    model = Recorder()

    done = ledger.run(questions(tmp_path, model, run={"topology": "critic", "rounds": 1}))

    assert "said by critic" in model.prompts("author")[1]
    assert [contender.value for contender in done.why("q0", "answer").contenders] == ["said by author"]


@pytest.mark.parametrize(
    ("choices", "route"),
    [
        (["answerer"], [("answerer", "chosen")]),
        (["Reviewer.", "I pick the answerer"], [("reviewer", "chosen"), ("answerer", "chosen")]),
        (
            ["reader", "nobody", "nobody"],
            [("reader", "chosen"), ("reviewer", "first_unused"), ("answerer", "first_unused")],
        ),
        (["reader"] * 4, [("reader", "chosen")] * 4 + [("answerer", "last_step")]),
    ],
)
def test_a_selectors_choices_are_events(ledger, tmp_path, choices, route):
    script = iter(choices)
    model = Recorder(lambda request: next(script) if request.role == "selector" else {"answer": "A"})

    done = ledger.run(questions(tmp_path, model, run={"topology": "dynamic", "rounds": 1}))

    assert [(event.role, event.rule) for event in bodies(done, "role.selected")] == route
    assert len(model.prompts("selector")) == len(choices)
    assert_sound(done)


def test_a_failed_role_does_not_hold_up_those_after_it(ledger, tmp_path):
    model = Recorder(lambda request: 1 / 0 if request.role == "predictor" else {"answer": "A"})

    done = ledger.run(questions(tmp_path, model, run={"topology": "sequential", "rounds": 1}))

    assert (done.row("q0")["answer"].values, done.row("q0").failed_calls) == (["A"], 1)


def test_braces_in_documents_fields_and_replies_stay_text(ledger, tmp_path):
    hostile = "{slots} {format} {id} {0.__class__}"
    model = Recorder(lambda _: hostile)
    items = {"a": {"documents": [hostile], "note": hostile}}

    done = ledger.run(job(tmp_path, model, items=items, run={"topology": "sequential", "rounds": 1}))

    assert model.prompts("reflector")[0].count(hostile) == 3
    assert [call.prompt for call in done.why("a", "law").calls.values()] == [r.prompt for r in model.requests]


def test_a_correction_that_later_steps_keep_beats_the_first_answer(ledger, tmp_path):
    model = Recorder(lambda request: {"answer": "Lyon" if request.role == "predictor" else "Paris"})

    done = ledger.run(questions(tmp_path, model, run={"topology": "sequential", "rounds": 1}))

    assert [(c.value, c.score) for c in done.why("q0", "answer").contenders] == [("Paris", 0.75), ("Lyon", 0.25)]


def test_a_reader_that_is_chosen_again_reads_on(ledger, tmp_path):
    model = Recorder(lambda request: "reader" if request.role == "selector" else {})
    documents, run = [f"Clause {number}." for number in range(40)], {"topology": "dynamic", "rounds": 1}

    ledger.run(job(tmp_path, model, items={"a": documents}, run=run, roles={"reader": {"count": 1}}))

    assert sorted(text for r in model.requests if r.role == "reader" for text in r.passages) == sorted(documents)
