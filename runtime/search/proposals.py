"""Reading an adviser's reply, and finding what makes it unusable."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from unitledger.events.messages import Reply
from unitledger.events.prompt import PLACEHOLDER
from unitledger.events.search_events import AdviceRequested, Fault
from unitledger.operators.folding import fold
from unitledger.operators.units.reasoning import split_reasoning
from unitledger.runtime.prompts import BUILT_IN
from unitledger.runtime.search.history import History

_HEADING = r"^[#* ]*{}[* ]*:\**"
_PROMPT = re.compile(_HEADING.format("PROMPT"), re.IGNORECASE | re.MULTILINE)
_MODELS = re.compile(_HEADING.format("MODELS?"), re.IGNORECASE | re.MULTILINE)
_ANALYSIS = re.compile(_HEADING.format("ANALYSIS"), re.IGNORECASE | re.MULTILINE)
_WRAPPED = re.compile(r"\A(?:```\w*\n(.*)```|<prompt>(.*)</prompt>)\Z", re.DOTALL)
_MARKUP = " \n\"'`*."
_SHORTEST_ANSWER = 3  # a shorter one, such as 2, is too often there by chance
_LONGEST_ANSWER = 24  # words


class Proposal(NamedTuple):
    fault: Fault | None
    prompt: str = ""
    analysis: str = ""
    models: dict[str, str] = {}


def opening(prompt: str) -> str:
    """A prompt's instructions: its first paragraph, if that has no placeholder."""
    first = prompt.partition("\n\n")[0]
    return "" if PLACEHOLDER.search(first) else first


def read_proposal(history: History, asked: AdviceRequested, reply: Reply | None) -> Proposal:
    if reply is None or reply.cut_off:
        return Proposal("cut_off" if reply else "no_reply")
    head, *body = _PROMPT.split(split_reasoning(reply.text)[1], 1)
    if not (prompt := _WRAPPED.sub(r"\1\2", "".join(body).strip()).strip()):
        return Proposal("unreadable")
    shown = history.prompt_of(history.design(asked.candidate).seat(asked.role)) or ""
    if opening(shown) and not PLACEHOLDER.search(prompt):  # as in a job file, it gives only instructions
        prompt += shown.removeprefix(opening(shown))
    analysis, *named = _MODELS.split(head, 1)
    analysis, models = _ANALYSIS.sub("", analysis).strip(), dict(_assignments("".join(named), asked.role))
    fault = _model_fault(history, asked, models) or _prompt_fault(history, asked.role, prompt)
    return Proposal(fault, prompt, analysis, {} if fault else models)


def _assignments(text: str, role: str) -> Iterator[tuple[str, str]]:
    """`role = model` pairs, or a bare model for the role itself."""
    if pairs := re.findall(r"([^,;=\n]+)=([^,;\n]+)", text):
        yield from ((name.strip(f"-{_MARKUP}"), model.strip(_MARKUP)) for name, model in pairs)
    elif model := text.strip(_MARKUP).partition("\n")[0].strip(_MARKUP):
        yield role, model


def _model_fault(history: History, asked: AdviceRequested, models: Mapping[str, str]) -> Fault | None:
    """A co-evolver's view may break a constraint, which the consensus then settles. The optimizer may not."""
    space = history.space
    if asked.adviser == "coevolver":
        roles, allowed = space.roles, space.models
    else:
        roles, allowed = [asked.role], space.allowed(asked.role)
    return None if all(role in roles and model in allowed for role, model in models.items()) else "unknown_model"


def _prompt_fault(history: History, role: str, prompt: str) -> Fault | None:
    own = history.space.settings.roles[role].prompt
    before, after = set(PLACEHOLDER.findall(own)), set(PLACEHOLDER.findall(prompt))
    if before - after:
        return "lost_placeholder"
    if after - before - set(BUILT_IN):
        return "unknown_placeholder"
    slots = history.space.settings.slots
    innocent = " ".join([own, *slots, *(f"{slot.ask} {' '.join(slot.choices)}" for slot in slots.values())])
    return None if (_phrases(prompt) - _phrases(innocent)).isdisjoint(_answers(history)) else "gold_copied"


def _answers(history: History) -> Iterator[str]:
    slots = history.space.settings.slots
    for labels in history.labels.values():
        for target in (t for name, targets in labels.items() if slots[name].type != "boolean" for t in targets):
            forms: Sequence[str] = [target.call["name"]] if target.call else [*target.keys, target.entity]
            yield from (folded for form in forms if len(folded := fold(form)) >= _SHORTEST_ANSWER)


def _phrases(text: str) -> set[str]:
    """Each run of words, folded as a value is."""
    found = text.split(), re.findall(r"\w+", text)
    spans = ((words, start) for words in found for start in range(len(words)))
    return {fold(" ".join(words[start : start + size])) for words, start in spans for size in range(1, _LONGEST_ANSWER)}
