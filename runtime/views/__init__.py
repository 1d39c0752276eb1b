"""What people read: tables, provenance and status, each a fold of the log."""
