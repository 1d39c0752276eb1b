"""What a seed draws: a job, and the faults that it will meet."""

import random
from dataclasses import dataclass, replace

from unitledger.runtime.jobfile.topologies import TOPOLOGIES

TIMEOUT_S = 5
PRICE = {"input": 10, "output": 100}
SLOTS = {
    "law": {"ask": "Whose law governs?"},
    "party": {"ask": "Who are the parties?", "many": True},
    "low": {"ask": "What is the least fee?", "type": "number"},
    "high": {"ask": "What is the greatest fee?", "type": "number"},
}
VALUES = {
    "law": ["Oregon", "Texas", "Ohio"],
    "party": ["Alder Ltd", "Birch GmbH", "Cedar Inc", "Dune SA"],
    "low": [10, 25, 70],
    "high": [20, 45, 90],
}

STORE_FAULTS = ("crash_before_commit", "crash_after_commit", "lost_acknowledgement", "disk_full", "disk_stays_full")
STORE_FAULTS += ("log_away",)
INTERRUPTIONS = ("kill", "cancel", "halt", "drain", "override")
CALL_FAULTS = ("retry", "retry_after", "billed_failure", "unreachable", "silence", "late_reply", "refusal", "no_credit")
OTHER_FAULTS = ("tool_timeout", "denial")
FAULTS = (*STORE_FAULTS, *INTERRUPTIONS, *CALL_FAULTS, *OTHER_FAULTS)
_CHANGE_THE_TABLE = ("override", "refusal", "denial")


@dataclass(frozen=True)
class Scenario:
    seed: int
    records: list
    tables: dict  # of the job, but for its input and its functions
    threaded: bool  # the models are synchronous functions, which nothing can stop
    thread_s: float  # the longest that a thread takes to start, or to report back
    harmless: bool  # no fault loses a reply for good or changes a cell
    faults: dict  # the chance of each, whenever it could happen
    most_faults: int  # of each kind

    def without_faults(self):
        """Nor limits, which must delay a table and never change it."""
        models = {name: {k: v for k, v in m.items() if "minute" not in k} for name, m in self.tables["models"].items()}
        return replace(self, tables=self.tables | {"limits": {}, "models": models}, faults={}, thread_s=0)


def draw(seed):
    rng = random.Random(seed)
    tables, harmless = _tables(rng), rng.random() < 0.5
    # A fallback is another voter, so its replies may rightly give another table.
    barred = (*_CHANGE_THE_TABLE, *["no_credit"] * ("spare" in tables["models"])) if harmless else ()
    # Each seed has only some kinds, and so meets them thickly enough to overlap.
    kinds = rng.sample([kind for kind in FAULTS if kind not in barred], rng.randint(2, 9))
    documents = rng.choice([0, 1, 3, 4])
    return Scenario(
        seed=seed,
        records=[_record(rng, number, documents) for number in range(rng.randint(1, 4))],
        tables=tables,
        threaded=rng.random() < 0.2,
        thread_s=rng.choice([0, 0.01, 0.4]),
        harmless=harmless,
        faults={kind: rng.choice([0.03, 0.1, 0.3]) for kind in kinds},
        most_faults=rng.randint(1, 5),
    )


def _record(rng, number, documents):
    def document():
        return " ".join(f"The {slot} is {rng.choice(VALUES[slot])}." for slot in rng.sample(list(VALUES), 3))

    return {"id": f"item-{number}"} | ({"documents": [document() for _ in range(documents)]} if documents else {})


def _tables(rng):
    def sometimes(chance, **keys):
        return keys if rng.random() < chance else {}

    def model():
        return {
            "concurrency": rng.choice([1, 2, 3, 8]),
            "retries": rng.randint(0, 3),
            "timeout_s": TIMEOUT_S,
            "max_tokens": 100,
            "price": PRICE,
            **sometimes(0.12, requests_per_minute=rng.randint(4, 12)),
            **sometimes(0.12, tokens_per_minute=rng.randint(3000, 6000)),
        }

    slots = {name: SLOTS[name] for name in rng.sample(list(SLOTS), rng.randint(1, 4))}
    topology = rng.choice([*TOPOLOGIES, *["independent"] * 12])
    tables = {
        "slots": slots,
        "models": {"main": model()},
        "run": {"topology": topology, "rounds": rng.randint(1, 3), "items_in_flight": rng.randint(1, 4), "steps": 3},
        "limits": sometimes(0.25, calls=rng.randint(0, 12))
        | sometimes(0.2, tokens=rng.randint(500, 5000))
        | sometimes(0.2, cost=rng.randint(1, 10) / 100)
        | sometimes(0.1, seconds=rng.randint(1, 20)),
        "gates": sometimes(0.25, rounds=[rng.randint(1, 2)]) | sometimes(0.2, spend=[rng.randint(1, 8) / 100]),
        "constraints": [],
    }
    if topology == "independent":
        tables["roles"] = {"reader": {"model": "main", "count": rng.randint(1, 3)} | sometimes(0.2, slots_per_call=2)}
        if rng.random() < 0.45:
            tables["tools"] = {"notify": {"safe": rng.random() < 0.3, "timeout_s": TIMEOUT_S}}
            tables["roles"]["reader"]["tools"] = ["notify"]
        if rng.random() < 0.15:
            tables["roles"]["checker"] = {"model": "main", "duty": "check"}
            tables["merge"] = {"checker": "checker"}
        if rng.random() < 0.35:
            tables["models"] = {"main": model() | {"fallback": "spare"}, "spare": model()}
    if {"low", "high"} <= slots.keys():
        tables["constraints"].append({"rule": "increasing", "slots": ["low", "high"]})
    if rng.random() < 0.25:
        tables["constraints"].append({"rule": "python", "slots": [next(iter(slots))]})
    return tables
