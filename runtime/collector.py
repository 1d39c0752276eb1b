"""Keeping Python's cycle collector out of a run's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 50_000  # at Python's default it walks every call in flight many times a second


@contextmanager
def collecting_seldom() -> Iterator[None]:
    before = gc.get_threshold()
    if raised := 0 < before[0] < _YOUNG_OBJECTS:  # or the program, or a run in another thread, has seen to it
        gc.set_threshold(_YOUNG_OBJECTS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)
