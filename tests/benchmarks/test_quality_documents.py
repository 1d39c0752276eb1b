import json
import re
import subprocess
import sys
from pathlib import Path

from helpers.jobs import write_jsonl

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
STAND_IN = """
import json

def reply(request):
    with open("calls", "a") as calls:
        calls.write(".")
    text = request.passages[0]
    return json.dumps({"answer": [text.split()[-1]], "jurisdiction": "the State of Ohio"})
"""


def run(folder, name):
    """The set's own job, with a function in place of the embedded model."""
    (folder / "stand_in.py").write_text(STAND_IN)
    job = (BENCHMARKS / "jobs" / f"{name}.toml").read_text()
    (folder / "job.toml").write_text(
        re.sub(r'provider = "embedded"\nmodel = .*', 'function = "stand_in.py:reply"', job)
    )
    options = ["--fit", ".", "--apply", ".", "--out", "table.jsonl", "--job", "job.toml", "--db", "log.db"]
    subprocess.run([sys.executable, BENCHMARKS / "quality.py", name, *options], cwd=folder, check=True)
    return [json.loads(line)["value"] for line in (folder / "table.jsonl").read_text().splitlines()]


def test_a_contract_needs_no_gold_and_its_state_is_named_bare(tmp_path):
    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts" / "a.txt").write_text("The laws of the State of Ohio govern this agreement.")

    assert run(tmp_path, "nda") == ["Ohio"]


def test_each_document_is_read_once_however_often_the_benchmark_starts(tmp_path):
    documents = ["It lies in Peru", "It lies in Chad", "It lies in Fiji"]
    write_jsonl(tmp_path / "items.jsonl", [{"id": "q", "question": "Where is it?", "documents": documents}])

    assert sorted(run(tmp_path, "ramdocs")) == sorted(run(tmp_path, "ramdocs")) == ["Chad", "Fiji", "Peru"]
    assert (tmp_path / "calls").read_text() == "..."
