import json
import shutil
import subprocess

import pytest

from unitledger.operators.units.base import UnreadableReplyError

from helpers.unit_maps import entries, values

CALL = {"name": "geo.find", "arguments": {"city": "Oslo (N)", "at": [-1.5, True]}}
SOURCE = "geo.find(city='Oslo (N)', at=(-1.5, True))"
ENCODED = {**CALL, "arguments": json.dumps(CALL["arguments"])}


def calls(reply, name="calls", **options):
    return values(name, reply, type="call", many=True, **options)


@pytest.mark.parametrize(
    "reply",
    [
        SOURCE,
        f"I won't use geo.all(limit=1) here:\n```python\n[\n  {SOURCE},\n]\n```",
        f"You can call `{SOURCE}` for that.",
        json.dumps([ENCODED]),
        json.dumps({"thing": [ENCODED]}),
        json.dumps({"thing": [SOURCE]}),
        json.dumps([{CALL["name"]: CALL["arguments"]}]),
        json.dumps({"choices": [{"message": {"tool_calls": [{"id": "1", "function": ENCODED}]}}]}),
        json.dumps({"content": [{"type": "tool_use", "name": "geo.find", "input": CALL["arguments"]}]}),
        json.dumps({"parts": [{"functionCall": {"name": "geo.find", "args": CALL["arguments"]}}]}),
        f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>",
    ],
)
@pytest.mark.parametrize("name", ["calls", "auto"])
def test_a_call_is_the_same_however_it_is_written(name, reply):
    assert calls(reply, name) == [CALL]


@pytest.mark.parametrize(
    ("reply", "arguments"),
    [
        (r"[f(from='a', is\_on=true)]", {"from": "a", "is_on": True}),
        ("f(x=1/6, y=exit(1))", {"x": "1/6", "y": "exit(1)"}),
        ("f(3, x={'thing': 1})", {"0": 3, "x": {"thing": 1}}),
        ('{"name": "f", "arguments": {"thing": 1}}', {"thing": 1}),
        ("f(g(1), x=2)", {"0": "g(1)", "x": 2}),
        ("[f()]", {}),
    ],
)
def test_arguments_are_kept_and_never_evaluated(reply, arguments):
    assert calls(reply) == [{"name": "f", "arguments": arguments}]


def test_a_broken_call_beside_a_good_one_stays_as_text():
    assert calls(f"[{SOURCE}, pay(sum=$5)]") == [CALL, "pay(sum=$5)"]


@pytest.mark.parametrize("reply", [f"[{SOURCE}, f(x=g(y=1), z='a", json.dumps([CALL, CALL])[:-3]])
def test_a_cut_off_call_is_dropped(reply):
    assert calls(reply, cut_off=True) == [CALL]


def test_no_call_is_an_answer_but_a_refusal_is_not():
    assert calls("```json\n[]\n```") == []
    with pytest.raises(UnreadableReplyError):
        calls("I cannot use find(city='Oslo') for that.")


CLASS = '''Here's the class:
```python
class Box:
    """Holds things.

    def not_a_method(self): ...
    """

    @property
    def size(self):
        return {"thing": 1}

    @size.setter
    def size(self, value):
        self._size = value

    @retry(
        times=2,
    )
    async def load(
        self,
    ):
        def inner(): ...
        return """a
b"""

class TestBox:
    def test_one(self): ...
    def test_two(self): ...
    def test_three(self): ...
```
'''
SIZE = (
    '@property\ndef size(self):\n    return {"thing": 1}\n\n'
    "@size.setter\ndef size(self, value):\n    self._size = value"
)
LOAD = '@retry(\n    times=2,\n)\nasync def load(\n    self,\n):\n    def inner(): ...\n    return """a\nb"""'


@pytest.mark.parametrize("name", ["methods", "auto"])
def test_methods_are_dedented_with_their_decorators(name):
    assert entries(name, CLASS, type="code") == [("size", SIZE), ("load", LOAD)]


def test_a_cut_off_method_is_dropped_even_if_it_parses():
    assert entries("methods", CLASS[: CLASS.index('        return """a')], cut_off=True) == [("size", SIZE)]


def test_a_broken_method_costs_no_other():
    assert entries("methods", CLASS.replace("inner():", "inner(:")) == [("size", SIZE)]


DIFF = """```diff
diff --git a/notes.txt b/notes.txt
--- a/notes.txt\t2020-01-01
+++ b/notes.txt
@@ -1,9 +1,9 @@ miscounted
 a
+new

@@ -4,3 +5,3 @@
 d
-e
+E
 f
```
- I changed two places.
"""


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("name", ["hunks", "auto"])
def test_each_hunk_applies_by_itself(name, tmp_path):
    results = {}
    for entity, patch in entries(name, DIFF, type="code"):
        (tmp_path / "notes.txt").write_text("a\n\nc\nd\ne\nf\n")
        subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
        results[entity] = (tmp_path / "notes.txt").read_text()
    assert results == {"notes.txt:1": "a\nnew\n\nc\nd\ne\nf\n", "notes.txt:4": "a\n\nc\nd\nE\nf\n"}


def test_a_cut_off_hunk_is_dropped():
    assert [entity for entity, _ in entries("hunks", DIFF[: DIFF.index("+E")], cut_off=True)] == ["notes.txt:1"]


def test_a_remark_after_a_bare_diff_is_not_part_of_it():
    patch = "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,1 @@\n+a\n"
    assert entries("hunks", f"{patch}\n- I added a file.") == [("new.txt:0", patch)]
