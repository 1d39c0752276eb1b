"""The shell around the decider: it makes the calls, and commits what happens."""
