"""Empty logs on Postgres, which are removed afterwards."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def postgres_server(url: str | None) -> Iterator[str]:
    if url:
        yield url
        return
    from tests.helpers.postgres import Postgres

    with closing(Postgres()) as server:
        yield server.url()


@contextmanager
def empty_log(url: str) -> Iterator[str]:
    import psycopg

    schema = f"speed_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        for setting in ("fsync", "synchronous_commit"):
            if connection.execute("SELECT current_setting(%s)", [setting]).fetchone() == ("off",):
                raise SystemExit(f"this server's commits are not durable: {setting} is off")
        connection.execute(f"CREATE SCHEMA {schema}")
        try:
            yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")
