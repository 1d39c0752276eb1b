"""Nearly valid input, which gets deeper into a parser than noise does. FUZZ=100 tries 100 times as much."""

import copy
import os
from functools import reduce
from operator import getitem

from hypothesis import settings
from hypothesis import strategies as st

NUMBERS = [0, 1, -1, 2, 7, 0.5, -0.0, 1e-320, 1e308, 2**31, 2**63, 10**30, 10**400, float("inf"), float("nan")]
TEXTS = ["", " ", "x", "0", "1e999", "é", "İ", "\0", "\udcff", "\n", "{", "{x}", "(", "[", ".", "a:b", "x" * 200]
SHAPES = [None, True, False, [], {}, [[]], [None], [""], [0], [-1, -1], [[9, 9]], {"": ""}, {"x": {}}, ["x", "x"]]
ODD = [*NUMBERS, *TEXTS, *SHAPES]


def fuzz(examples):
    """The same examples each time, unless more are asked for."""
    times = int(os.environ.get("FUZZ", "0"))
    return settings(max_examples=examples * (times or 1), derandomize=not times, database=None)


def places(value, path=()):
    """The path to each part of JSON data."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def part(value, path):
    return reduce(getitem, path, value)


@st.composite
def mutated(draw, valid, odd=ODD):
    """JSON data with a few parts removed, renamed, or replaced by something odd or by another part."""
    value, rng = copy.deepcopy(valid), draw(st.randoms(use_true_random=True))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if not (paths := list(places(value))):
            break
        *path, key = rng.choice(paths)
        holder, new = part(value, path), rng.choice(odd)
        alike = [other for other in (*odd, *(part(value, path) for path in paths)) if type(other) is type(holder[key])]
        match rng.choice(["remove", "rename", "odd", "odd", "alike", "alike", "alike"]):
            case "remove":
                del holder[key]
            case "rename" if isinstance(holder, dict):
                holder[rng.choice(TEXTS)] = holder.pop(key)
            case how:
                holder[key] = copy.deepcopy(rng.choice(alike) if how == "alike" else new)
    return value


@st.composite
def damaged(draw, valid):
    """Bytes with a stretch cut out, repeated or overwritten."""
    start = draw(st.integers(0, len(valid)))
    end = draw(st.integers(start, min(len(valid), start + 20)) | st.just(len(valid)))
    pieces = [valid[start:end] * 2, b"\0", b"\xff\xfe", b'"', b"\r", b"\\ud800", b"9" * 5000, b"[" * 5000, b"{a=" * 999]
    return valid[:start] + draw(st.sampled_from(pieces) | st.binary(max_size=4)) + valid[end:]
