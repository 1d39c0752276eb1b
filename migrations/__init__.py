"""Alembic revisions of the log, which the store applies by itself."""

from pathlib import Path
from typing import Any

REVISIONS = ("unitledger_0001",)  # oldest first. Listed here so that opening a current log needs no Alembic


def upgrade(connection: Any) -> None:
    """Bring the log behind this SQLAlchemy connection to the newest revision."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
