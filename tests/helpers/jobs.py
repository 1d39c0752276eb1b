"""Small jobs on fake models, and ways to tamper with their logs."""

import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from unitledger.events.codec import Event
from unitledger.events.decisions import Decision

CONTRACTS = {
    "north": [
        "Between Alder Ltd and Birch GmbH. party=Alder Ltd; party=Birch GmbH; law=Oregon;",
        "Signed on the 3rd day of May, 2021. date=2021-05-03; law=Oregon;",
        "Notices go to the office in Texas. law=Texas;",
    ],
    "south": ["Between Cedar Inc and Dune SA. party=Cedar Inc;", "The fee is nothing. fee=0; law=Ohio;"],
}
SLOTS = {
    "party": {"ask": "Who are the parties?", "many": True},
    "law": {"ask": "Whose law governs?"},
    "date": {"ask": "When was it signed?", "type": "date"},
    "fee": {"ask": "What is the fee?", "type": "number"},
}


def read_marks(request):
    """A fake model: it reports each `slot=value;` that it finds in its passages."""
    marks = re.findall(r"(\w+)=([^;]+);", " ".join(request.passages))
    return {slot: [value for name, value in marks if name == slot] for slot in request.slots}


async def reader(request):
    return read_marks(request)


def write_jsonl(path, records):
    Path(path).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return str(path)


def job(folder, model=reader, *, items=None, slots=None, **tables):
    """A job's tables. `items` gives each id its documents (a list) or its fields (a dict)."""
    records = [
        {"id": id} | ({"documents": content} if isinstance(content, list) else content)
        for id, content in (CONTRACTS if items is None else items).items()
    ]
    return {
        "input": {"path": write_jsonl(Path(folder) / "items.jsonl", records)},
        "slots": slots or SLOTS,
        "models": {"fake": model if isinstance(model, dict) else {"function": model}},
        **({} if "run" in tables and "topology" in tables["run"] else {"roles": {"reader": {"count": 3}}}),
        **tables,
    }


def questions(folder, model, count=1, **tables):
    """A job of `count` items with no documents, one slot `answer`, one worker and one round."""
    defaults = {"slots": {"answer": {"ask": "{question}"}}, "run": {"rounds": 1}, "roles": {}}
    return job(
        folder, model, items={f"q{n}": {"question": f"Question {n}?"} for n in range(count)}, **defaults | tables
    )


def values(job, at=None):
    return {
        (id, slot): cell.values for id, row in job.table(at).items() for slot, cell in row.cells.items() if cell.values
    }


def bodies(job, *kinds, item=None):
    return [entry.body for entry in job.events(kinds=kinds, item=item)]


def decisions(job):
    return {id: [body for body in bodies(job, item=id) if isinstance(body, Decision)] for id in job.table()}


def assert_sound(job):
    verified, replayed = job.verify(), job.replay()
    assert verified.ok, verified
    assert replayed.ok, replayed


def copy_job(job, ledger, name, *, until=None, edit=lambda position, event: event):
    """Write a job's events again with a valid chain. `edit` may return another event, or None to drop it."""
    with ledger.store.create(name) as transaction:
        for record in job.log.records(until=until):
            event = edit(record.position, record.event())
            if isinstance(event, Event):
                transaction.append(event, record.item)
    return ledger.job(name)


def tamper(path, *statements):
    """Run SQL on a SQLite log as someone who first drops its triggers."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            connection.execute(f"DROP TRIGGER {name}")
        for statement in statements:
            connection.execute(statement)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def spawn(folder, *arguments, **options):
    """The real command line in a process of its own."""
    command = [sys.executable, "-m", "unitledger", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
