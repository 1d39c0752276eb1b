"""A simulation for searches: models whose best prompt differs, and advisers that know nothing of which is which."""

import json
import re
from hashlib import sha256

from unitledger import Reply, Usage

from helpers.jobs import write_jsonl

STYLES = ("Be terse.", "Go step by step.")
# The share of items that a model gets right under each style. The optimum is the small model, step by step.
ACCURACY = {
    "small": {"": 0.25, "Be terse.": 0.1, "Go step by step.": 1.0},
    "large": {"": 0.7, "Be terse.": 1.0, "Go step by step.": 0.4},
}
PRICES = {"small": 1, "large": 30, "coach": 1}
calls = []


def draw(options, *seed):
    return options[int(sha256(repr(seed).encode()).hexdigest(), 16) % len(options)]


def _reply(model, request, text):
    calls.append((model, request.role, request.worker, request.item, request.prompt))
    return Reply(text, Usage(100, 10))


def _answer(model, request):
    if request.role == "selector":
        return _reply(model, request, draw(["reader", "answerer"], request.item))
    number = int(request.item.removeprefix("ticket-"))
    style = next((style for style in STYLES if style in request.prompt), "")
    is_right = number * 7 % 20 < 20 * ACCURACY[model][style]
    return _reply(model, request, json.dumps({"answer": f"right{number}" if is_right else f"{model}{number}"}))


async def small(request):
    return _answer("small", request)


async def large(request):
    return _answer("large", request)


async def coach(request):
    """It judges by the word that right answers hold, and advises at random."""
    text = request.prompt
    if request.role == "judge":
        first, second = ("right" in re.search(f"<{side}>(.*)</{side}>", text, re.DOTALL)[1] for side in "AB")
        return _reply("coach", request, "TIE" if first == second else "A" if first else "B")
    models, form = re.findall(r"^- (\w+): \$", text, re.MULTILINE), re.search("^MODELS: .*", text, re.MULTILINE)
    choice = re.sub("its model", draw(models, text), form[0]) if form else f"MODEL: {draw(models, text)}"
    return _reply("coach", request, f"ANALYSIS: A guess.\n{choice}\nPROMPT: {draw(STYLES, text, 'style')}")


def tables(folder, items=16, *, roles=None, coach=f"{__name__}:coach", **more):
    records = [{"id": f"ticket-{n}", "question": f"What is in parcel {n} of zebra{n}x?"} for n in range(items)]
    write_jsonl(folder / "gold.jsonl", [{"item": f"ticket-{n}", "gold": {"answer": f"right{n}"}} for n in range(items)])
    functions = {"small": f"{__name__}:small", "large": f"{__name__}:large", "coach": coach}
    return {
        "input": {"path": write_jsonl(folder / "items.jsonl", records)},
        "slots": {"answer": {"ask": "{question}"}},
        "models": {
            name: {"function": function, "max_tokens": 10, "price": {"input": PRICES[name], "output": PRICES[name]}}
            for name, function in functions.items()
        },
        "roles": roles or {"reader": {"model": "large", "count": 1}},
        "run": {"rounds": 1},
    } | more


def options(folder, **more):
    """With no optimizer named, the prompts stay."""
    without = [*more.pop("without", ()), *["prompts"] * ("optimizer" not in more)]
    return {"budget": 100, "gold": folder / "gold.jsonl", "models": ["small", "large"], "without": without} | more
