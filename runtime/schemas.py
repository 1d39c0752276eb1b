"""The JSON schema that a reply should follow. Replies are validated whether or not a model obeys it."""

import re
from typing import Any, TypeAlias

from unitledger.events.settings import Settings
from unitledger.operators.slots import Slot

CRITIQUE = "_critique"  # the key under which a proposer writes for roles that may not see its values

Schema: TypeAlias = dict[str, Any]

_NOT_BLANK = r'[^\s"\\,.:;\[\]{}][^"\\\n]*'
_NOT_FOR_THE_ENGINE = re.compile(r"\(\?[^:]|\\[1-9bBAZ]")  # look-around, flags, back-references and anchors


def reply_schema(
    settings: Settings, role_name: str, slots: tuple[str, ...], has_documents: bool, critique: bool
) -> Schema | None:
    role, asked = settings.roles[role_name], {name: settings.slots[name] for name in slots}
    open_ended = any(slot.keyed or slot.type in ("call", "json") for slot in asked.values())
    if role.duty != "propose" or role.units not in ("auto", "json") or role.tools or open_ended:
        return None
    # Endpoints differ in which bounds they accept. The embedded engine takes them, and its models need them.
    bounded = all(settings.models[name].provider == "embedded" for name in settings.models_for(role_name))
    properties = {name: _slot(slot, has_documents=has_documents, bounded=bounded) for name, slot in asked.items()}
    return _object(properties | ({CRITIQUE: {"type": "string"}} if critique else {}))


def _slot(slot: Slot, *, has_documents: bool, bounded: bool) -> Schema:
    value: Schema = {"type": slot.type if slot.type in ("number", "boolean") else "string"}
    if slot.type == "choice":
        value["enum"] = list(slot.choices)
    if bounded and slot.type == "text":
        usable = slot.pattern and not _NOT_FOR_THE_ENGINE.search(slot.pattern)
        value["pattern"] = f"^({slot.pattern if usable else _NOT_BLANK})$"
    if slot.required_support(has_documents=has_documents) == "quote":
        value = _object({"quote": {"type": "string"}, "value": value})
    if slot.many:
        return {"type": "array", "items": value} | ({"maxItems": slot.most} if bounded and slot.most else {})
    return {"anyOf": [value, {"type": "null"}]}


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
