"""Whatever a job file, a change or a calibration holds, the job runs or is refused with a message."""

import json
import tomllib
from contextlib import suppress
from itertools import count

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unitledger import InputError, Ledger, load_job
from unitledger.runtime.jobfile.loading import parse_change

from helpers.fuzzing import ODD, TEXTS, damaged, fuzz, mutated, places
from helpers.jobs import assert_sound, write_jsonl

JOB = b"""
input = { path = "items.jsonl", passage_words = 20 }
run = { rounds = 2, supply = 0.1 }
limits = { calls = 40, tokens = 1000000, cost = 5.0, seconds = 60 }
merge = { score = "share", margin = 0.1, threshold = 0.1, near_miss = 0.05, checker = "checker" }
graph = [{ role = "reader" }, { name = "again", role = "critic", after = ["reader"] }]
constraints = [{ rule = "sum", slots = ["fee"], equals = 12, tolerance = 0.5 }, { rule = "different", slots = ["law"] }]

[slots]
law = { ask = "Whose law, {who}?", pattern = "[A-Z].*", aliases = { Ohio = ["OH"] }, fuzzy = 0.9 }
party = { ask = "Who?", many = true, most = 2, support = "none" }
fee = { ask = "How much?", type = "number", minimum = 0, maximum = 99, tolerance = 0.01 }
kind = { ask = "Which?", type = "choice", choices = ["lease", "sale"] }

[models.fake]
function = "fake.py:answer"
price = { input = 1.0, output = 2.0 }
max_tokens = 50
extra = { seed = 1 }

[roles]
reader = { count = 2, window = 3, slots_per_call = 4, prompt = "Read {passages} {slots}" }
critic = { model = "fake", evidence = "inherited", from_round = 1, to_round = 1 }
checker = {}
"""
FAKE = """
async def answer(request):
    return "yes" if request.role == "checker" else {"law": "Ohio", "party": ["A", "B"], "fee": 12, "kind": "sale"}
"""
FIT = {
    "items": 9,
    "trust": {"models": {"fake": 1.5}, "workers": {"reader#1": 0.5}},
    "curves": {"right": [0.5] * 8, "empty": [-1.0, 2.0], "size": [0.0, 1.0]},
}
CALIBRATION = {"slots": dict.fromkeys(["law", "party"], FIT), "by": "who", "groups": {"law": {"0123456789ab": FIT}}}
TABLES = tomllib.loads(JOB.decode())
_names = count()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "fake.py").write_text(FAKE)
    (folder / "job.toml").write_bytes(JOB)
    write_jsonl(folder / "items.jsonl", [{"id": "a", "who": "me", "documents": ["Ohio law.", "A sale for 12."]}])
    return folder


def run(folder, source, changes=None):
    """None if the job is refused. One that is taken must also work."""
    with Ledger(folder / "log.db") as ledger:
        try:
            loaded = load_job(source, changes)
            if any(model.provider != "function" for model in loaded.settings.models.values()):
                return None
            job = ledger.create(loaded, name=str(next(_names)))
        except InputError:
            return None
        state = job.resume().state
        assert_sound(job)
        job.table()
        return state


def calibrated(folder, calibration):
    (folder / "fit.json").write_bytes(calibration)
    removed = dict.fromkeys(["constraints", "roles.checker", "slots.fee", "slots.kind"])
    return run(folder, folder / "job.toml", removed | {"merge": {"calibration": "fit.json", "price": "f1"}})


def test_the_samples_are_valid(folder):
    assert run(folder, folder / "job.toml") == calibrated(folder, json.dumps(CALIBRATION).encode()) == "finished"


@fuzz(60)
@given(damaged(JOB))
def test_any_bytes_as_a_job_file(folder, data):
    (folder / "damaged.toml").write_bytes(data)
    with suppress(InputError):
        load_job(folder / "damaged.toml")


@fuzz(60)
@given(mutated(TABLES))
def test_any_tables_as_a_job(folder, tables):
    run(folder, tables | {"folder": str(folder)})


def _keys():
    """All that a job has once its defaults are filled in."""
    settings = msgspec.to_builtins(load_job(TABLES).settings)
    return [".".join(map(str, path)) for path in places(json.loads(json.dumps(settings)))]


@fuzz(60)
@given(
    st.deferred(lambda: st.sampled_from(_keys())) | st.lists(st.sampled_from([*TABLES, *TEXTS])).map(".".join),
    st.sampled_from([*map(json.dumps, ODD), *TEXTS, "inf", "nan", "2024-01-01", "9" * 5000, "[" * 5000]),
)
def test_any_change_from_the_command_line(folder, key, value):
    try:
        changes = dict([parse_change(f"{key}={value}")])
    except InputError:
        return
    run(folder, folder / "job.toml", changes)


@fuzz(30)
@given(mutated(CALIBRATION).map(json.dumps).map(str.encode) | damaged(json.dumps(CALIBRATION).encode()))
def test_any_calibration_file(folder, data):
    calibrated(folder, data)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("models.fake.timeout_s=inf", "timeout_s: expected a finite number"),
        ("slots.fee.maximum=nan", "maximum: expected a finite number"),
        (f"run.rounds={2**63}", "rounds: expected a finite number"),
        (f"models.fake.max_tokens={2**62}", "max_tokens: expected a whole number <="),
        (f"input.passage_words={2**62}", "passage_words: expected a whole number <="),
        ("limits.calls=" + "9" * 5000, "calls: expected a whole number"),
        ("limits.calls=" + "[" * 5000, "calls: expected a whole number"),
        ("limits.calls=\udcff", "not text"),
        ("folder=0", "folder: expected a path"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_value_that_no_log_or_runner_could_hold_is_refused(folder, change, complaint):
    with pytest.raises(InputError, match=complaint):
        load_job(folder / "job.toml", dict([parse_change(change)]))
