"""The store: jobs and their events in SQLite or Postgres."""
