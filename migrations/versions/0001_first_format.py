"""The first format: jobs, events, salts, two caches, and the triggers that guard history."""

import sqlalchemy as sa
from alembic import op

revision = "unitledger_0001"
down_revision = None

ENVELOPE = "job position kind version item quotes time_us input_tokens output_tokens cost_nano_usd hash"
JOB_EXISTS = "EXISTS (SELECT 1 FROM jobs WHERE id = OLD.job)"
LAST_KIND = "SELECT kind FROM events WHERE job = OLD.job ORDER BY position DESC LIMIT 1"
JUST_ERASED = f"COALESCE(({LAST_KIND}), '') = 'item.erased'"
IS_ERASURE = " AND ".join(
    [
        *(f"NEW.{column} = OLD.{column}" for column in ENVELOPE.split()),
        "OLD.body IS NOT NULL AND NEW.body IS NULL AND NEW.commitment IS NOT NULL",
        "(OLD.item <> 0 OR OLD.quotes <> '')",
        JUST_ERASED,
    ]
)
REFUSED_WHEN = {
    ("UPDATE", "events"): f"NOT ({IS_ERASURE})",
    ("DELETE", "events"): JOB_EXISTS,
    ("UPDATE", "salts"): "TRUE",
    ("DELETE", "salts"): f"{JOB_EXISTS} AND NOT ({JUST_ERASED})",
    ("UPDATE", "jobs"): "TRUE",
}
REFUSAL = "unitledger: history cannot be changed"
DELETE_JOB = " ".join(
    f"DELETE FROM {table} WHERE job = OLD.id;" for table in ("events", "salts", "tally_cache", "item_cache")
)


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "sqlite":
        _guard_sqlite()
    else:
        _guard_postgres()


def _create_tables() -> None:
    def required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column[object]]:  # type: ignore[type-arg]
        return [sa.Column(name, kind, nullable=False) for name in names]

    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uid", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        *required(sa.Boolean, "imported"),
        sqlite_autoincrement=True,  # a deleted job's number is never used again
    )
    op.create_table(
        "events",
        *required(sa.Integer, "job"),
        *required(sa.BigInteger, "position"),
        *required(sa.Text, "kind"),
        *required(sa.Integer, "version", "item"),
        *required(sa.Text, "quotes"),
        *required(sa.BigInteger, "time_us", "input_tokens", "output_tokens", "cost_nano_usd"),
        sa.Column("body", sa.Text),
        sa.Column("commitment", sa.LargeBinary),
        *required(sa.LargeBinary, "hash"),
        sa.PrimaryKeyConstraint("job", "position"),  # on SQLite it keeps its rowid, so that pages fill right up
    )
    op.create_index("events_by_item", "events", ["job", "item", "position"])
    op.create_table(
        "salts",
        *required(sa.Integer, "job", "item"),
        *required(sa.LargeBinary, "salt"),
        sa.PrimaryKeyConstraint("job", "item"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tally_cache", sa.Column("job", sa.Integer, primary_key=True, autoincrement=False), *required(sa.Text, "tally")
    )
    op.create_table(
        "item_cache",
        *required(sa.Integer, "job", "item"),
        *required(sa.LargeBinary, "id"),
        *required(sa.Text, "state"),
        *required(sa.Integer, "unread_mail"),
        sa.PrimaryKeyConstraint("job", "item"),
        sqlite_with_rowid=False,
    )
    op.create_index("items_by_id", "item_cache", ["job", "id"])
    op.create_index("items_by_state", "item_cache", ["job", "state"])


def _guard_sqlite() -> None:
    for (verb, table), condition in REFUSED_WHEN.items():
        op.execute(
            f"CREATE TRIGGER refuse_{verb.lower()}_{table} BEFORE {verb} ON {table} WHEN {condition} "
            f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        )
    op.execute(f"CREATE TRIGGER delete_job AFTER DELETE ON jobs BEGIN {DELETE_JOB} END")


def _guard_postgres() -> None:
    def trigger(name: str, when: str, each: str, body: str) -> None:
        op.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$")
        op.execute(f"CREATE TRIGGER {name} {when} FOR EACH {each} EXECUTE FUNCTION {name}()")

    refuse = f"RAISE EXCEPTION '{REFUSAL}';"
    for (verb, table), condition in REFUSED_WHEN.items():
        body = f"IF {condition} THEN {refuse} END IF; RETURN {'NEW' if verb == 'UPDATE' else 'OLD'};"
        trigger(f"refuse_{verb.lower()}_{table}", f"BEFORE {verb} ON {table}", "ROW", body)
    for table in ("jobs", "events", "salts"):
        trigger(f"refuse_truncate_{table}", f"BEFORE TRUNCATE ON {table}", "STATEMENT", refuse)
    trigger("delete_job", "AFTER DELETE ON jobs", "ROW", f"{DELETE_JOB} RETURN OLD;")
