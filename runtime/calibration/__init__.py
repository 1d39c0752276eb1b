"""Learning from a pilot run. `operators/calibration.py` holds what is learned."""
