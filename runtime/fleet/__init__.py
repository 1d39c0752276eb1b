"""Spreading a job's items over a Ray cluster that shares its Postgres log."""
