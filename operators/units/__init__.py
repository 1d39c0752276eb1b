"""Unit maps: each turns one reply into the values that it proposes."""

from collections.abc import Mapping

from unitledger.operators.units.answer_list import read_list
from unitledger.operators.units.auto import read_code, read_text
from unitledger.operators.units.base import UnitMap
from unitledger.operators.units.calls import read_calls
from unitledger.operators.units.claims import read_claims
from unitledger.operators.units.hunks import read_hunks
from unitledger.operators.units.json_object import find_object
from unitledger.operators.units.methods import read_methods
from unitledger.operators.units.readings import read_readings
from unitledger.operators.units.reply import FormMap
from unitledger.operators.units.slot_lines import read_slot_lines
from unitledger.operators.units.table import read_table

# Code is read before JSON is looked for, since code may hold what looks like a JSON answer.
UNIT_MAPS: Mapping[str, UnitMap] = {
    "auto": FormMap("a clear answer to the slots asked", (read_code, find_object, read_text)),
    "json": FormMap("a JSON object with the slots asked", (find_object,)),
    "list": FormMap("a list of answers", (find_object, read_list, read_slot_lines)),
    "table": FormMap("a table of entities and values", (find_object, read_table)),
    "readings": FormMap("a list of readings", (find_object, read_readings)),
    "claims": FormMap("a set of claims", (find_object, read_claims)),
    "calls": FormMap("a list of function calls", (read_calls, find_object)),
    "methods": FormMap("Python source with methods", (read_methods, find_object)),
    "hunks": FormMap("a unified diff with line numbers", (read_hunks, find_object)),
}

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
