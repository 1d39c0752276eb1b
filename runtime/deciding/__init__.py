"""The decider: pure functions from an item's state to its next decisions."""
