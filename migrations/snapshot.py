"""The SQLite schema as the revisions leave it, so that a new log is made without importing Alembic.

After adding a revision, run `python -m unitledger.migrations.snapshot`. A test fails until then.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from unitledger.migrations import upgrade

SNAPSHOT = Path(__file__).with_name("sqlite.sql")


def migrated_schema() -> str:
    from sqlalchemy import create_engine

    with closing(sqlite3.connect(":memory:")) as scratch:
        with create_engine("sqlite://", creator=lambda: scratch).begin() as connection:
            upgrade(connection)
        statements = [line for line in scratch.iterdump() if "sqlite_sequence" not in line]
    return "\n".join(["-- Written by snapshot.py. Do not edit.", *statements, ""]).replace(" \n", "\n")


if __name__ == "__main__":
    SNAPSHOT.write_text(migrated_schema())
