"""Before a run: `doctor` tries each part of a job, and `estimate` prices it. Neither writes a log."""
