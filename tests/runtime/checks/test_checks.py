import json
import os
import shutil
import sys
import time
from pathlib import Path

import anyio
import pytest

from unitledger.errors import InputError
from unitledger.events.decisions import CheckRequested
from unitledger.events.facts import ItemOpened
from unitledger.operators.pool import Value
from unitledger.runtime.checks import Checks
from unitledger.runtime.checks.base import LONGEST_OBJECTION
from unitledger.runtime.jobfile.loading import load_job

from helpers.jobs import assert_sound, bodies, questions, spawn, values, wait_for

pytestmark = pytest.mark.anyio

SLOTS = {
    "law": {"ask": "?"},
    "party": {"ask": "?", "many": True},
    "fee": {"ask": "?", "type": "number", "keyed": True},
    "../empty": {"ask": "?"},
}
VALUES = (
    Value(slot="fee", value=5, key="5", entity="alder", label="Alder"),
    Value(slot="law", value="Ohio", key="ohio"),
    Value(slot="party", value="Alder", key="alder"),
    Value(slot="party", value="Birch", key="birch"),
)
TABLE = {"fee": {"Alder": 5}, "law": "Ohio", "party": ["Alder", "Birch"]}


def checks(folder, **constraint):
    rule = "python" if "function" in constraint else "command"
    tables = questions(folder, print, slots=SLOTS, constraints=[{"rule": rule, "slots": list(SLOTS)} | constraint])
    loaded = load_job(tables | {"folder": str(folder)})
    return Checks(loaded.settings, loaded.code)


async def objection(folder, given=VALUES, **constraint):
    return await checks(folder, **constraint).run(CheckRequested(0, given), ItemOpened(id="a", fields={"year": 2020}))


def python(source):
    return [sys.executable, "-S", "-c", source]


def is_running(pid_file):
    stat = Path(f"/proc/{int(pid_file.read_text())}/stat")
    return stat.exists() and " Z " not in stat.read_text()


def lingering(pid_file, then="wait"):
    return ["sh", "-c", f"sleep 60 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; {then}"]


async def test_a_function_gets_the_values_and_if_it_asks_the_fields(tmp_path):
    seen = []

    async def with_fields(values, fields):
        seen.append((values, fields))

    assert await objection(tmp_path, function=lambda values: seen.append(values)) == ""
    assert await objection(tmp_path, function=with_fields) == ""
    assert seen == [TABLE, (TABLE, {"id": "a", "year": 2020})]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda values: True, ""),
        (lambda values: False, "the check failed"),
        (lambda values: "Ohio is too far", "Ohio is too far"),
        (lambda values: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda values: sys.exit(3), "SystemExit: 3"),
        (lambda values: exec(values["law"]), "NameError: name 'Ohio' is not defined"),
    ],
)
async def test_a_function_fails_with_false_a_message_or_an_exception(tmp_path, function, expected):
    assert await objection(tmp_path, function=function) == expected


async def test_a_slow_function_fails(tmp_path):
    said = await objection(tmp_path, function=lambda values: time.sleep(0.3), timeout_s=0.01)
    assert said == "the check did not finish within 0.01 s"


async def test_a_function_cannot_change_the_values(tmp_path):
    given = (Value(slot="law", value={"state": "Ohio"}, key="x"),)
    await objection(tmp_path, given, function=lambda values: values["law"].clear())
    assert given[0].value == {"state": "Ohio"}


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({"function": lambda: True}, r"must take \(values\)"),
        ({"function": lambda values: []}, "returned a list"),
        ({"function": lambda values: __import__("no_such_package")}, "cannot run: ModuleNotFoundError"),
        ({"command": ["no-such-program"]}, "there is no program"),
        ({"command": ["sh check.sh"]}, "No shell reads the command"),
        ({"command": ["./items.jsonl"]}, "Make it executable"),
        ({"command": [sys.executable, "missing.py"]}, "there is no file 'missing.py'"),
        ({"command": [sys.executable, "-m", "no_such_package"]}, "cannot run.*No module named"),
        ({"command": ["sh", "-c", "no-such-program"]}, "cannot run.*not found"),
    ],
)
async def test_a_check_that_cannot_run_is_an_error_and_no_objection(tmp_path, constraint, message):
    with pytest.raises(InputError, match=rf"constraints\[0\]: .*{message}"):
        await objection(tmp_path, **constraint)


async def test_no_more_checks_run_at_once_than_there_are_cores(tmp_path, monkeypatch):
    monkeypatch.setattr("unitledger.runtime.checks.running._cores", lambda: 2)
    running, most = [], []

    async def check(values):
        running.append(1)
        await anyio.sleep(0.01)
        most.append(len(running))
        running.pop()

    shared = checks(tmp_path, function=check)
    async with anyio.create_task_group() as tasks:
        for _ in range(6):
            tasks.start_soon(shared.run, CheckRequested(0, VALUES), ItemOpened(id="a"))
    assert max(most) == 2


async def test_a_command_gets_the_values_in_a_scratch_folder_and_no_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    (tmp_path / "look.py").write_text(
        "import json, os, pathlib, sys\n"
        "files = {str(p): p.read_text() for p in pathlib.Path().rglob('*') if p.is_file()}\n"
        "json.dump([files, json.load(sys.stdin), dict(os.environ), os.getcwd(), sys.argv[2:]], open(sys.argv[1], 'w'))"
    )
    (tmp_path / "test").mkdir()
    command = [sys.executable, "look.py", str(tmp_path / "seen"), "$HOME; *", "test", "test/", "."]
    assert await objection(tmp_path, command=command) == ""
    files, stdin, environment, folder, arguments = json.loads((tmp_path / "seen").read_text())
    assert stdin == json.loads(files.pop("values.json")) == TABLE
    assert json.loads(files.pop("fields.json")) == {"id": "a", "year": 2020}
    assert files == {"slots/law": "Ohio\n", "slots/party": "Alder\nBirch\n", "slots/fee": "Alder: 5\n"}
    assert "secret" not in environment.values()
    assert environment["HOME"] == folder
    assert not await anyio.Path(folder).exists()
    assert arguments == ["$HOME; *", "test", str(tmp_path / "test"), "."]


async def test_a_slots_name_cannot_lead_out_of_the_scratch_folder(tmp_path):
    given = (Value(slot="../empty", value="x", key="x"),)
    assert await objection(tmp_path, given, command=["sh", "-c", "ls slots; false"]) == "%2E.%2Fempty"


async def test_the_end_of_a_commands_output_is_the_objection(tmp_path):
    said = await objection(
        tmp_path, command=python("import os; print('x' * 10**7, flush=True); raise SystemExit(os.getcwd() + '/a.py')")
    )
    assert said.endswith("xx\na.py")
    assert len(said) == LONGEST_OBJECTION
    assert await objection(tmp_path, command=["false"]) == "the check exited with status 1"
    assert await objection(tmp_path, command=["sh", "-c", "kill -9 $$"]) == "the check was killed by signal 9"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
async def test_a_command_has_a_memory_limit(tmp_path):
    assert "MemoryError" in await objection(tmp_path, command=python("bytearray(200 << 20)"), memory_mb=100)
    assert await objection(tmp_path, command=python("bytearray(20 << 20)"), memory_mb=100) == ""


@pytest.mark.parametrize(("then", "expected"), [("wait", "the check did not finish within 0.5 s"), ("true", "")])
async def test_a_commands_children_end_with_it(tmp_path, then, expected):
    assert await objection(tmp_path, command=lingering(tmp_path / "pid", then), timeout_s=0.5) == expected
    wait_for(lambda: not is_running(tmp_path / "pid"), 10)


@pytest.mark.parametrize("ending", ["halt", "kill"])
def test_a_command_ends_with_its_runner(tmp_path, ledger, ending):
    (tmp_path / "model.py").write_text("def answer(request): return {'answer': 'x'}")
    constraint = {"rule": "command", "slots": ["answer"], "command": lingering(tmp_path / "pid")}
    job = ledger.create(questions(tmp_path, f"{tmp_path}/model.py:answer", constraints=[constraint]))
    (scratch := tmp_path / "scratch").mkdir()
    with spawn(tmp_path, "resume", job.name, env=os.environ | {"TMPDIR": str(scratch)}) as runner:
        wait_for((tmp_path / "pid").exists)
        job.halt() if ending == "halt" else runner.kill()
    wait_for(lambda: not is_running(tmp_path / "pid"), 10)
    wait_for(lambda: not list(scratch.iterdir()), 10)
    assert not bodies(job, "check.returned")


def test_a_missing_program_is_refused_before_any_call(tmp_path, ledger):
    calls = []
    constraint = {"rule": "command", "slots": ["answer"], "command": ["no-such-program"]}
    with pytest.raises(InputError, match="no program"):
        ledger.run(questions(tmp_path, calls.append, constraints=[constraint]))
    assert not calls


def test_a_run_that_a_broken_check_stopped_resumes_without_paying_again(tmp_path, ledger):
    (script := tmp_path / "check.sh").write_text("no-such-program")
    constraint = {"rule": "command", "slots": ["answer"], "command": ["sh", str(script)]}
    job = ledger.create(questions(tmp_path, lambda request: {"answer": "x"}, constraints=[constraint]))
    with pytest.raises(InputError, match="cannot run"):
        job.resume()
    script.write_text("true")
    assert job.resume().calls == 1
    assert values(job) == {("q0", "answer"): ["x"]}


STACK_TESTS = """
import pathlib, textwrap
open({runs!r}, "a").write("x")
exec("class Stack(list):\\n" + textwrap.indent(pathlib.Path("slots/methods").read_text(), "    "))
if hasattr(Stack, "top"):
    assert Stack([1, 2]).top() == 2, "top() must give the last item"
if hasattr(Stack, "size"):
    assert Stack([1, 2]).size() == 2, "size() must count the items"
"""


def stack(top, size):
    methods = f"    def top(self):\n        return {top}\n\n    def size(self):\n        return {size}"
    return f"```python\nclass Stack(list):\n{methods}\n```"


def stack_job(folder, model, workers):
    (folder / "test_stack.py").write_text(STACK_TESTS.format(runs=str(folder / "runs")))
    slots = {"methods": {"ask": "Write Stack.", "type": "code", "keyed": True, "exhaustive": False}}
    constraint = {"rule": "command", "slots": ["methods"], "command": [sys.executable, "-S", "test_stack.py"]}
    roles = {"coder": {"count": workers, "units": "methods"}}
    tables = questions(folder, model, slots=slots, constraints=[constraint], roles=roles, run={"rounds": 2})
    return tables | {"folder": str(folder)}


def test_methods_from_workers_that_each_fail_the_tests_merge_into_a_class_that_passes(tmp_path, ledger):
    replies = [stack("self[0]", "len(self)"), stack("self[0]", "len(self)"), stack("self[-1]", "0")]
    job = ledger.run(stack_job(tmp_path, lambda request: replies[request.worker], 3))
    assert sorted(values(job)["q0", "methods"]) == [
        "def size(self):\n    return len(self)",
        "def top(self):\n    return self[-1]",
    ]
    loser = next(c for c in job.why("q0", "methods").contenders if "self[0]" in c.value)
    assert loser.verdict == "infeasible"
    assert "top() must give the last item" in loser.detail
    runs = (tmp_path / "runs").read_text()
    assert len(runs) == len(bodies(job, "check.returned"))
    assert_sound(job)
    assert (tmp_path / "runs").read_text() == runs


def test_a_failed_check_goes_back_to_the_workers(tmp_path, ledger):
    def coder(request):
        return stack("self[-1]" if "top() must give the last item" in request.prompt else "self[0]", "len(self)")

    job = ledger.run(stack_job(tmp_path, coder, 1))
    assert "def top(self):\n    return self[-1]" in values(job)["q0", "methods"]
    assert job.status().calls == 2
    assert_sound(job)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_hunks_from_two_workers_apply_as_one_patch(tmp_path, ledger):
    (tmp_path / "a.txt").write_text("".join(f"{n}\n" for n in range(1, 13)))
    header = "--- a/a.txt\n+++ b/a.txt\n"
    replies = [f"{header}@@ -2,2 +2,3 @@\n 2\n+new\n 3\n", f"{header}@@ -10,3 +10,2 @@\n 10\n-11\n 12\n"]
    script = 'cp "$UNITLEDGER_JOB_FOLDER/a.txt" . && git apply slots/patch && cp a.txt "$UNITLEDGER_JOB_FOLDER/b.txt"'
    tables = questions(
        tmp_path,
        lambda request: replies[request.worker],
        slots={"patch": {"ask": "Fix it.", "type": "code", "keyed": True}},
        constraints=[{"rule": "command", "slots": ["patch"], "command": ["sh", "-c", script]}],
        roles={"coder": {"count": 2, "units": "hunks"}},
    )
    ledger.run(tables | {"folder": str(tmp_path)})
    assert " ".join((tmp_path / "b.txt").read_text().split()) == "1 2 new 3 4 5 6 7 8 9 10 12"
