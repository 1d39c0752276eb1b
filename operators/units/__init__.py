"""Unit maps: each turns one reply into the values that it proposes."""

from collections.abc import Mapping

from unitledger.operators.units.base import UnitMap
from unitledger.operators.units.reply import FormMap

_JSON = FormMap("a JSON object with the slots asked", lambda *_: None)

UNIT_MAPS: Mapping[str, UnitMap] = {"auto": _JSON, "json": _JSON}

# What to tell a model, so that it writes its reply in the form that the map reads.
FORMS: Mapping[str, str] = {
    "list": (
        'End your reply with a line "ANSWER:" and then the answers, one on each line after "- ". '
        'If there is none, write "ANSWER: None".'
    ),
    "table": (
        'Write one line for each entity, as "Name: value"; for several questions, write a Markdown table '
        'with the entity first and a column named after each question. If there is none, write "None".'
    ),
    "readings": (
        "The question may have several readings: write the answer to each on its own line, as "
        '"- answer (also: another name; another name)". If there is none, write "None".'
    ),
    "claims": (
        "Write short sentences, one on each line, that each state one fact and can be understood alone. "
        'If there is none, write "None".'
    ),
    "calls": (
        "Write only a list of calls in Python syntax, with named arguments and literal values: "
        "[function(argument=value)]. If no function applies, write []."
    ),
    "methods": "Write the Python class in one fenced code block, with each method in full.",
    "hunks": (
        'Write a unified diff in one fenced code block, with "---" and "+++" lines for each file '
        'and an "@@" line with line numbers for each hunk.'
    ),
}
