"""The log's tables. The migrations must produce exactly these; the store's hot path uses plain SQL."""

from sqlalchemy import BigInteger, Index, LargeBinary, Text
from sqlmodel import Field, SQLModel


class JobRow(SQLModel, table=True):
    __tablename__ = "jobs"

    id: int | None = Field(default=None, primary_key=True)
    uid: str = Field(sa_type=Text, unique=True)
    name: str = Field(sa_type=Text, unique=True)
    imported: bool


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (Index("events_by_item", "job", "item", "position"),)

    job: int = Field(primary_key=True)
    position: int = Field(sa_type=BigInteger, primary_key=True)
    kind: str = Field(sa_type=Text)
    version: int
    item: int
    quotes: str = Field(sa_type=Text)
    time_us: int = Field(sa_type=BigInteger)
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    cost_nano_usd: int = Field(sa_type=BigInteger)
    body: str | None = Field(sa_type=Text)
    commitment: bytes | None = Field(sa_type=LargeBinary)
    hash: bytes = Field(sa_type=LargeBinary)


class SaltRow(SQLModel, table=True):
    __tablename__ = "salts"
    __table_args__ = ({"sqlite_with_rowid": False},)

    job: int = Field(primary_key=True)
    item: int = Field(primary_key=True)
    salt: bytes = Field(sa_type=LargeBinary)


class TallyCacheRow(SQLModel, table=True):
    __tablename__ = "tally_cache"

    job: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    tally: str = Field(sa_type=Text)


class ItemCacheRow(SQLModel, table=True):
    __tablename__ = "item_cache"
    __table_args__ = (
        Index("items_by_id", "job", "id"),
        Index("items_by_state", "job", "state"),
        {"sqlite_with_rowid": False},
    )

    job: int = Field(primary_key=True)
    item: int = Field(primary_key=True)
    id: bytes = Field(sa_type=LargeBinary)  # UTF-8, so that both databases sort it alike
    state: str = Field(sa_type=Text)
    unread_mail: int
