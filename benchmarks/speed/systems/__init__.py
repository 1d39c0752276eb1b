"""The standard job on each system. A `run` does it in a folder, times the work alone, and returns the sets."""
