import json
from contextlib import suppress

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.units.base import UnreadableReplyError

from helpers.unit_maps import slot

SLOTS = {
    "one": slot(),
    "set": slot(many=True),
    "map": slot(keyed=True),
    "raw": slot(type="json"),
    "call": slot(type="call", many=True),
    "code": slot(type="code", keyed=True),
}
PIECES = [
    *"{}[]()\"':,;|\\*#.=-+@ \n\r\t\x00é",
    *[f'"{name}":' for name in [*SLOTS, "value", "quote", "name", "arguments", "answer", "aliases"]],
    *[
        '{"one":',
        '{"map":{',
        "one: ",
        "map:\n",
        "set:",
        "null",
        "None",
        "1e999",
        "12",
        "Oslo",
        "\\ud800",
        "- ",
    ],
    *[
        "<think>",
        "</think>",
        "\n```\n",
        "ANSWER:",
        "|a|b|\n|-|-|\n",
        "f(x=",
        "class A:\n",
        "  def f(s):",
        '"""',
    ],
    *["--- a\n+++ b\n", "@@ -1 +1 @@\n"],
]
replies = st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text()
asked = st.lists(st.sampled_from(list(SLOTS)), min_size=1, max_size=2).map(lambda names: {n: SLOTS[n] for n in names})

words = st.text("ab \"'\\{}[],:\né`", max_size=6)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words
cells = scalars | st.fixed_dictionaries({"value": scalars, "quote": words})
objects = st.fixed_dictionaries(
    {},
    optional={
        "one": cells,
        "set": st.lists(cells, max_size=3),
        "map": st.dictionaries(words, cells, max_size=3),
        "raw": st.dictionaries(words, st.lists(scalars, max_size=2), max_size=2),
    },
)


@settings(max_examples=300, deadline=None)
@given(replies, asked, st.booleans())
def test_any_reply_gives_units_that_can_be_logged_or_is_unreadable(reply, slots, cut_off):
    for unit_map in UNIT_MAPS.values():
        with suppress(UnreadableReplyError):
            units = unit_map(reply, slots, cut_off=cut_off)
            assert {unit.slot for unit in units} <= slots.keys()
            assert b"unclosed" not in msgspec.json.encode(units)


@settings(max_examples=80, deadline=None)
@given(objects, st.sampled_from([None, 1]), st.sampled_from(["json", "auto"]), st.sampled_from(["", "```json\n"]))
def test_a_prefix_gives_only_units_of_the_whole_reply(answer, indent, name, fence):
    reply = fence + json.dumps(answer, indent=indent)
    whole = UNIT_MAPS[name](reply, SLOTS, cut_off=False)
    for length in range(len(reply)):
        try:
            units = UNIT_MAPS[name](reply[:length], SLOTS, cut_off=True)
        except UnreadableReplyError:
            continue
        assert units, "a cut must never pass for 'not here'"
        assert units == whole[: len(units)]
