"""Jobs with words that a test can search for, and ways to look for them."""

import subprocess
from pathlib import Path

from helpers.jobs import job

PEOPLE = {
    "patient-quill": ["Zanzibar marmalade is prescribed. " * 400 + "law=Xanadu;", "party=Quillon Vex;"],
    "patient-other": ["Ordinary tea is served. law=Ohio;"],
}
SECRETS = ["patient-quill", "Zanzibar", "Xanadu", "xanadu", "Quillon"]
POLICIES = {
    "otters.txt": "Otters juggle pebbles at Wyvernhall. law=Wyvernhall;",
    "bees.txt": "Bees dance. law=Hiveton;",
}


def people(folder, **tables):
    return job(folder, items=PEOPLE, **tables)


def with_corpus(folder, **tables):
    """Two items, each of which is sent only the shared document on its own topic."""
    corpus = Path(folder) / "policies"
    corpus.mkdir(exist_ok=True)
    for name, text in POLICIES.items():
        (corpus / name).write_text(text)
    defaults = {"slots": {"law": {"ask": "{topic}"}}, "roles": {"reader": {"count": 1, "window": 1}}}
    items = {"first": {"topic": "otters"}, "second": {"topic": "bees"}}
    built = job(folder, items=items, run={"rounds": 1}, **defaults | tables)
    built["input"]["corpus"] = str(corpus)
    return built


def stored_bytes(ledger):
    """All of a SQLite log's files, or every row of a Postgres one."""
    if "://" not in ledger.location:
        # Another process reads them: closing a file here would drop this one's locks on it.
        path = Path(ledger.location)
        files = [file for file in path.parent.glob(f"{path.name}*") if file.is_file()]
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout
    tables = ("jobs", "events", "salts", "tally_cache", "item_cache")
    rows = (row for table in tables for row in ledger.store.database.execute(f"SELECT * FROM {table}"))
    return b"\n".join(cell if isinstance(cell, bytes) else str(cell).encode() for row in rows for cell in row)


def found_in(data, words):
    return [word for word in words if (word if isinstance(word, bytes) else word.encode()) in data]
