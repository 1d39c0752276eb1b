import json
import subprocess
import sys
from pathlib import Path

from helpers.jobs import write_jsonl

QUALITY = Path(__file__).parents[2] / "benchmarks" / "quality.py"
SAID = {"qwen3.5-9b": "Oslo", "gemma-3-12b": "Bern", "ministral-3-8b": "Bern"}


def made_up_folder(folder, ids):
    folder.mkdir()
    write_jsonl(folder / "items.jsonl", [{"id": id, "subject": id, "relation": "city"} for id in ids])
    replies = [{"item": id, "model": model, "text": f"ANSWER: {city}"} for id in ids for model, city in SAID.items()]
    write_jsonl(folder / "replies.jsonl", replies)
    return folder


def test_it_learns_from_one_folder_and_fills_another_that_has_no_gold(tmp_path):
    ids = [f"p{n}" for n in range(20)]
    fit, apply = made_up_folder(tmp_path / "x", ids), made_up_folder(tmp_path / "y", ["new"])
    write_jsonl(fit / "gold.jsonl", [{"item": id, "gold": {"answer": [["Oslo"]]}} for id in ids])

    command = [sys.executable, QUALITY, "lmkbc", "--fit", "x", "--apply", apply, "--out", "table.jsonl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert json.loads((tmp_path / "table.jsonl").read_text()) == {"item": "new", "slot": "answer", "value": "Oslo"}
    assert json.loads(done.stdout.splitlines()[-1])["usd_per_item"] == 0
