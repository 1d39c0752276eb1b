"""Run the unit maps on recorded replies, and count what they read.

    python benchmarks/unit_maps.py DATA_FOLDER [--show N]

Only items.jsonl and replies.jsonl are opened. The counts do not say that a reading is right.
"""

import argparse
import json
import random
import time
from pathlib import Path

from unitledger.operators.slots import Slot
from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.units.base import UnreadableReplyError

TRIALS = [
    ("lmkbc", ["list", "auto"], {"many": True}),
    ("bfcl", ["calls", "auto"], {"many": True, "type": "call"}),
    ("fanoutqa", ["table", "auto"], {"keyed": True}),
    ("fanoutqa", ["list", "readings", "claims"], {"many": True}),
]


def records(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_all(folder, unit_map, shape):
    """Return each reply with its units, or None if it is unreadable, and the seconds that reading took."""
    questions = {item["id"]: item.get("question", "") for item in records(folder / "items.jsonl")}
    name = "call" if shape.get("type") == "call" else "answer"
    replies = records(folder / "replies.jsonl")
    results = []
    started = time.perf_counter()
    for reply in replies:
        try:
            units = unit_map(reply["text"], {name: Slot(ask=questions[reply["item"]], **shape)}, cut_off=False)
        except UnreadableReplyError:
            units = None
        results.append((reply["text"], units))
    return results, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N replies with their units")
    arguments = parser.parse_args()
    print('| set | map | replies | with units | "not here" | unreadable | units | µs a reply |')
    print("| --- " * 8 + "|")
    for folder, names, shape in TRIALS:
        for name in names:
            results, seconds = read_all(arguments.data / folder, UNIT_MAPS[name], shape)
            read = [units for _, units in results if units is not None]
            empty = read.count([])
            counts = [len(results), len(read) - empty, empty, len(results) - len(read), sum(map(len, read))]
            counts.append(round(seconds / len(results) * 1e6))
            print(f"| {folder} | `{name}` | {' | '.join(f'{count:,}' for count in counts)} |")
            for text, units in random.Random(0).sample(results, arguments.show):
                print(f"{text!r}\n  -> {units!r}")


if __name__ == "__main__":
    main()
