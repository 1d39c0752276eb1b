import csv
import io
import json
import re

import pytest

from unitledger.cli.progress import progress

from helpers.endpoint import Endpoint
from helpers.jobs import job, questions, spawn, wait_for

JOB = """
input.path = "items.jsonl"
slots.party = { ask = "Who are the parties?", many = true }
slots.law.ask = "Whose law governs?"
slots.fee = { ask = "What is the fee?", type = "number" }
models.fake.function = "helpers.jobs:reader"
roles.reader.count = 3
"""


@pytest.fixture
def job_file(ledger, tmp_path):
    job(tmp_path)
    (tmp_path / "deals.toml").write_text(JOB)
    return "deals.toml"


@pytest.fixture
def finished(cli, job_file):
    return cli("run", job_file)


def lines(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_run_prints_the_table_and_says_what_to_try_next(finished):
    assert finished.status == 0
    assert finished.out.splitlines()[2].split() == ["north", "Alder", "Ltd", "Oregon", "·", "absent"]
    assert "unitledger why deals north party" in finished.err


def test_under_uv_the_suggestions_go_through_uv(cli, job_file, monkeypatch):
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")

    assert "  uv run unitledger why deals" in cli("run", job_file).err


def test_a_second_run_is_a_new_job_and_a_taken_name_is_refused(cli, finished, job_file):
    cli("run", job_file)

    assert [status["name"] for status in json.loads(cli("jobs", "--json").out)] == ["deals", "deals-2"]
    assert cli("run", job_file, "--name", "deals").status == 2


def test_a_run_that_is_out_of_budget_exits_3_and_says_how_to_go_on(cli, job_file):
    halted = cli("run", job_file, "--set", "limits.calls=2")

    assert halted.status == 3
    assert "resume deals --set limits.calls=MORE" in halted.err
    assert "2 of 2" in cli("status", "deals").out
    assert cli("resume", "deals", "--set", "limits.calls=50").status == 0


def test_a_job_that_can_read_no_file_exits_1(cli, job_file, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.pdf").write_bytes(b"not a PDF")

    outcome = cli("run", job_file, "--input", "in")

    assert (outcome.status, "no file of the input could be read" in outcome.err) == (1, True)


def test_a_job_file_or_its_folder_in_the_wrong_place_is_explained(cli, job_file, tmp_path):
    (tmp_path / "job.toml").touch()

    assert "takes a job's name" in cli("resume", job_file).err
    assert "name its job file" in cli("run", tmp_path).err


def test_calls_to_an_endpoint_with_no_price_are_not_called_free(cli, ledger, tmp_path):
    with Endpoint('{"answer": "A"}') as endpoint:
        done = ledger.run(questions(tmp_path, {"url": endpoint.url, "model": "m"}))

    assert done.status().unpriced == ("fake",)
    assert all("cost unknown" in cli(*command).out for command in (["status", "job"], ["jobs"]))
    cli("report", "job", "--out", "job.html")
    assert "cost unknown" in (tmp_path / "job.html").read_text()


def test_a_job_that_never_gets_a_reply_exits_1_with_the_cause(cli, job_file, tmp_path):
    (tmp_path / "model.py").write_text(
        "import os\ndef read(request):\n    assert os.path.exists(request.item), 'out of order'\n    return {}\n"
    )
    for outcome in cli("run", job_file, "--set", "models.fake.function=model.py:read"), cli("resume", "deals"):
        assert outcome.status == 1
        assert re.search(r"error: no call gave a reply, and \d+ failed. The last: .*out of order", outcome.err)

    (tmp_path / "north").touch()
    assert cli("resume", "deals", "--retry-failed").status == 0


def test_jsonl_is_one_typed_value_a_line_in_order(cli, finished):
    assert [
        (line["item"], line["slot"], line["value"]) for line in lines(cli("table", "deals", "--format", "jsonl"))
    ] == [
        ("north", "law", "Oregon"),
        ("north", "party", "Alder Ltd"),
        ("north", "party", "Birch GmbH"),
        ("south", "fee", 0),
        ("south", "law", "Ohio"),
        ("south", "party", "Cedar Inc"),
    ]


def test_the_table_can_be_read_at_any_position(cli, finished):
    first = lines(cli("log", "deals", "--json", "--kind", "value.admitted"))[0]["position"]

    assert [len(lines(cli("table", "deals", "--format", "jsonl", "--at", at))) for at in (first - 1, first)] == [0, 1]


def test_why_shows_the_winner_its_rival_and_their_passages(cli, finished):
    out = cli("why", "deals", "north", "law", "--prompts").out

    assert "✓ Oregon   score 2, admitted" in out
    assert "✗ Texas   score 1, outscored" in out
    assert "office in «Texas»" in out
    assert "Whose law governs?" in out.split("prompt:")[1]


def test_why_says_how_a_tie_was_lost(cli, ledger, tmp_path):
    ledger.run(job(tmp_path, items={"east": ["law=Texas;", "law=ohio;"]}, run={"rounds": 1}))

    out = cli("why", "job", "east", "law").out

    assert "✓ ohio   score 1" in out
    assert "✗ Texas   score 1, lost the tie: it is later in alphabetical order of the normalized values" in out


def test_status_says_how_an_unknown_cost_is_charged(cli, finished):
    assert "unknown cost is charged at its reservation" in cli("status", "deals").out


def test_help_cuts_no_summary_short(cli):
    listed = cli("--help").out.partition("Commands:")[2]

    assert "say what is wrong." in " ".join(listed.split())
    assert "..." not in listed


def test_import_erase_and_delete_report_as_json(cli, finished):
    (exported,) = lines(cli("export", "deals", "--out", "deals.bundle", "--json"))
    (imported,) = lines(cli("import", "deals.bundle", "--db", "other.db", "--json"))
    assert imported == {"job": "deals", "events": exported["events"], "head": exported["head"], "withheld": []}

    losses = [{"job": "deals", "items": ["north"], "documents": [], "remarks": []}]
    asked = cli("erase", "deals", "north", "--json")
    assert (asked.status, lines(asked)) == (2, [{"done": False, "losses": losses}])
    assert lines(cli("erase", "deals", "north", "--json", "--yes")) == [{"done": True, "losses": losses}]

    (deleted,) = lines(cli("delete", "deals", "--json", "--yes"))
    assert (deleted["done"], deleted["job"], deleted["relatives"]) == (True, "deals", [])


def test_the_log_has_every_position_once(cli, finished):
    entries = lines(cli("log", "deals", "--json"))

    assert [entry["position"] for entry in entries] == list(range(1, len(entries) + 1))
    assert {"call.dispatched", "call.returned", "value.proposed", "item.stopped"} <= {e["kind"] for e in entries}
    assert lines(cli("log", "deals", "--json", "--follow")) == entries


def test_verify_and_replay_report_through_their_exit_status(cli, finished):
    head = json.loads(cli("verify", "deals", "--json").out)["head"]

    assert [cli("verify", "deals", "--head", hash).status for hash in (head, "0" * 64, "nonsense")] == [0, 1, 2]
    assert cli("replay", "deals").status == 0


def test_override_sets_a_cell(cli, finished):
    assert cli("override", "deals", "north", "fee", "--set", "1,200", "--reason", "see the annex").status == 0

    assert "1200 ✎ overridden" in cli("table", "deals").out


def test_an_override_that_breaks_a_constraint_stands_and_names_it(cli, ledger, tmp_path):
    slots = {name: {"ask": "How many?", "type": "number"} for name in ("low", "high", "other")}
    constraints = [
        {"rule": "increasing", "slots": ["low", "high"]},
        {"rule": "python", "slots": ["other"], "function": "check.py:small"},
    ]
    (tmp_path / "check.py").write_text("def small(values):\n    return 'too large' * (values['other'] > 5)\n")
    ran = ledger.run(job(tmp_path, items={"a": ["low=1; high=2; other=9;"]}, slots=slots, constraints=constraints))

    def said(slot, value):
        outcome = cli("override", "job", "a", slot, "--set", value, "--reason", "see the annex")
        assert (outcome.status, ran.row("a")[slot].value) == (0, value)
        return outcome.err

    assert "low must come before high" in said("low", 3)
    assert "low must come before high" in cli("why", "job", "a", "low").out
    assert "too large" in said("other", 9)
    assert re.search("not run.*check.py:small", said("other", 4))
    assert "warning" not in said("high", 4)
    assert "constraint" not in ran.row("a")["low"].detail


@pytest.mark.parametrize(("command", "said", "rounds"), [("approve", "Approved", 1), ("deny", "Denied", 0)])
def test_approve_and_deny_answer_what_waits(cli, ledger, tmp_path, command, said, rounds):
    created = ledger.create(questions(tmp_path, lambda _: {"answer": "yes"}, gates={"rounds": [1]}))
    created.resume(on_progress=lambda tally: tally.count("gate.reached") and not tally.halt and created.halt())

    assert f"{said} 1:round-1." in cli(command, "job", "--all").err
    assert (created.resume().state, created.row("q0").rounds) == ("finished", rounds)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["status", "deal"], "Did you mean 'deals'?"),
        (["status", "deals", "--db", "elsewhere.db"], "there is no log at"),
        (["--db", "items.jsonl", "jobs"], "is not a unitledger log"),
        (["status", "deals", "--db", "."], "is a folder"),
        (["run", "deals.toml", "--db", "."], "is a folder"),
        (["why", "deals", "west", "law"], "has no item 'west'"),
        (["run", "missing.toml"], "there is no job file"),
        (["run", "deals.toml", "--input", "nowhere"], "nowhere"),
        (["run", "deals.toml", "--on", "ray"], "must share a Postgres log"),
        (["approve", "deals"], "nothing in 'deals' waits"),
        (["log", "deals", "--kind", "call.retruned"], "Did you mean 'call.returned'?"),
        (["table", "deals", "--out", "deals.xls"], "cannot be saved as .xls"),
        (["report", "deals", "--out", "deals.toml"], "cannot be saved as .toml"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, finished, arguments, complaint):
    outcome = cli(*arguments)

    assert (outcome.status, outcome.out) == (2, "")
    assert complaint in outcome.err


def test_a_models_text_stays_text_in_a_terminal_and_a_spreadsheet(cli, ledger, tmp_path):
    value = "=HYPERLINK(1) [red]\x9b2J\u202e"
    ledger.run(questions(tmp_path, lambda _: "\x1b]0;title\x07" + json.dumps({"answer": value})))

    for command in ("table job", "why job q0 answer --prompts", "log job", "log job --json"):
        assert not set(cli(*command.split()).out) & set("\x1b\x07\x9b\u202e")
    assert "[red]" in cli("table", "job").out
    assert list(csv.reader(io.StringIO(cli("table", "job", "--format", "csv").out)))[1][1].startswith("'=HYPERLINK")


def test_init_writes_a_job_and_overwrites_nothing(cli, ledger, tmp_path):
    assert cli("init", "start").status == 0

    assert (
        ledger.create(tmp_path / "start" / "job.toml", changes={"models.m.function": lambda _: {}}).status().items == 3
    )
    assert cli("init", "start").status == 2


def test_an_empty_list_of_jobs_names_the_log(cli, tmp_path):
    assert str(tmp_path / "typo.db") in cli("jobs", "--db", "typo.db").err


def test_progress_in_a_pipe_says_at_once_that_the_job_waits(ledger, tmp_path, capsys):
    created = ledger.create(questions(tmp_path, lambda _: {}, gates={"rounds": [1]}))

    def halt_at_the_gate(tally):
        update(tally)
        if tally.count("gate.reached") and not tally.halt:
            created.halt()

    with progress("job") as update:
        update(created.log.tally())
        created.resume(on_progress=halt_at_the_gate)

    assert "1 waiting for a person" in capsys.readouterr().err


def test_doctor_blames_only_the_tool_at_fault(cli, job_file, tmp_path):
    (tmp_path / "tools.py").write_text('def good(name: str):\n    """Look it up."""\n')
    changes = [
        "tools.good.function=tools.py:good",
        "tools.bad.function=tools.py:bad",
        "roles.reader.tools=['good','bad']",
    ]

    out = cli("doctor", job_file, *(f"--set={change}" for change in changes)).out

    assert re.findall(r"(\w+) +tools\.(\w+)", out) == [("ok", "good"), ("FAIL", "bad")]


def test_a_detached_run_outlives_the_command(ledger, tmp_path, job_file):
    (tmp_path / "model.py").write_text(
        "import os, time\ndef read(request):\n    while not os.path.exists('go'): time.sleep(0.01)\n"
    )
    command = spawn(tmp_path, "run", job_file, "--detach", "--set", "models.fake.function=model.py:read")

    assert (command.communicate()[0], command.returncode) == ("deals\n", 0)
    assert ledger.job("deals").status().state == "running"
    (tmp_path / "go").touch()
    wait_for(lambda: ledger.job("deals").status().state == "finished")
