"""Checking a job after the fact."""
