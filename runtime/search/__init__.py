"""UniMASO: a job that searches over its own prompts, models and settings. `method.py` is the place to start."""
