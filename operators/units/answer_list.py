"""The `list` unit map: the answers to one question."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.grids import read_grids
from unitledger.operators.units.json_object import find_bare
from unitledger.operators.units.markdown import Line, after_marker, is_only_reasoning, lines_of, plain
from unitledger.operators.units.separators import split_members, unit_of, units_on_line
from unitledger.operators.units.wording import is_phrase, is_placeholder, is_refusal, says_none, slot_named

BARE_ANSWER_WORDS = 10

_STATED = re.compile(r"\b[Tt]he (?:final |correct )?answers? (?:is|are):? (.+)|\\boxed\{([^{}]+)\}")
_NOT_AN_ANSWER = re.compile(
    r"[{}<>\x00-\x08\ufffd]|[?!:]\Z|\A[\W_]*+\Z|\A\["
    r"|\A(?:ok(?:ay)?|sure|certainly|hello|hi|thanks|thank you|hmm+)\b(?:[,.]|\Z)",
    re.IGNORECASE,
)


def read_list(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if len(slots) != 1:
        return None
    ((name, slot),) = slots.items()
    marked = after_marker(answer)
    text = answer if marked is None else marked
    if is_only_reasoning(answer):  # its answer never came, unless it is a last "None"
        return [] if says_none(answer.strip().rpartition("\n")[2], slot) and not cut_off else None
    units = find_bare(text, name, slot)
    if units is None:
        units = read_grids(text, slots, cut_off)
    if units is not None:
        return units
    lines = lines_of(text, cut_off)
    if not lines or all(is_placeholder(line.text) for line in lines):
        return None
    alone = len(lines) == 1 or lines[1].after_gap or not _is_answer(lines[1].text, slot)
    if says_none(lines[0].text, slot) and alone and not lines[0].bullet and not _STATED.search(text):
        return []
    if is_refusal(lines[0].text):
        return None
    return _unmarked(name, slot, lines) if marked is None else read_block(name, slot, lines)


def read_block(name: str, slot: Slot, lines: list[Line]) -> list[Unit] | None:
    """Read the answers that start at the first line, up to the first remark."""
    if lines[0].heading or lines[0].bullet:
        return _bulleted(name, slot, lines) or _short_lines(name, slot, lines[1:])
    block = lines[:1]
    for line in lines[1:] if slot.many else ():
        if line.after_gap or not _is_answer(line.text, slot):
            break
        block.append(line)
    return _plain_lines(name, slot, block)


def _unmarked(name: str, slot: Slot, lines: list[Line]) -> list[Unit] | None:
    last = lines[-1]
    if not last.bullet:
        if len(lines) > 1 and says_none(last.text, slot) and last.after_gap:
            return []
        if stated := _STATED.search(last.text):
            value = stated[1] or stated[2]
            clear = _is_answer(value, slot) and not re.match(r"not\b|un(?:clear|certain)", value)
            return units_on_line(name, slot, value, closed=last.closed) if clear else None
    if any(slot_named(line.text.partition(":")[0], {name: slot}) for line in lines if ":" in line.text):
        return None  # "slot: value" lines have a reader of their own
    first_bullet = next((i for i, line in enumerate(lines) if line.bullet), None)
    if first_bullet is not None:
        introduced = first_bullet == 0 or lines[first_bullet - 1].heading
        bullets = [line.text for line in lines if line.bullet]
        # A numbered line of thought is not a list of answers: its items are sentences from the start.
        named = sum(is_phrase(re.split(r"[:(]|\s[-\u2013\u2014]\s", text)[0], 15) for text in bullets)
        return _bulleted(name, slot, lines) if introduced and named * 2 > len(bullets) else None
    return _short_lines(name, slot, lines[1:] if lines[0].heading else lines)


def _bulleted(name: str, slot: Slot, lines: list[Line]) -> list[Unit] | None:
    """Read the first run of bullets. Deeper bullets are remarks, unless they are under a heading."""
    units: list[Unit] = []
    member_indent: int | None = None
    for line in lines:
        if member_indent is not None and line.indent > member_indent + 1:
            continue
        if line.bullet and not line.heading:
            member_indent = line.indent
            if line.closed:
                units += unit_of(name, slot, line.text)
        elif member_indent is not None and not (line.heading and _is_group(line.text)):
            break
    return None if member_indent is None else units


def _is_group(heading: str) -> bool:
    return is_phrase(heading, 8) and not re.match(r"(?i)notes?|sources?|references|explanation|reason", heading)


def _short_lines(name: str, slot: Slot, lines: list[Line]) -> list[Unit] | None:
    closed = [line for line in lines if line.closed or len(lines) == 1]
    if not closed or not all(_is_answer(line.text, slot) for line in closed):
        return None
    return _plain_lines(name, slot, lines) if slot.many or len(lines) == 1 else None


def _plain_lines(name: str, slot: Slot, lines: list[Line]) -> list[Unit]:
    if len(lines) == 1 or lines[0].text.endswith((",", ";")):
        return [unit for line in lines for unit in units_on_line(name, slot, line.text, closed=line.closed)]
    return [unit for line in lines if line.closed for unit in unit_of(name, slot, line.text)]


def _is_answer(text: str, slot: Slot) -> bool:
    text = plain(text)
    if text in slot.choices:
        return True
    parts = split_members(text, slot) if slot.many else [text]
    return not _NOT_AN_ANSWER.search(text) and all(is_phrase(part, BARE_ANSWER_WORDS) for part in parts)
