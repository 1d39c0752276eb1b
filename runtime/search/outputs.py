"""What a finished item shows of a role, at the three levels: as values for gold, and as text for a model."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from unitledger.events.codec import encode
from unitledger.events.item import Item, Work
from unitledger.events.prompt import field_texts, substitute
from unitledger.operators.table import best_first
from unitledger.operators.targets import Target
from unitledger.runtime.evaluation.gold import Answer

_EVIDENCE_CHARS = 6000
_REPLY_CHARS = 1200


def own_works(item: Item, role: str) -> list[Work]:
    """With no role, those of the whole system."""
    return [work for work in item.work if role in ("", work.task.role)]


def successors(item: Item, role: str) -> list[Work]:
    own = {work.task.number for work in item.work if work.task.role == role}
    followers = (work for work in item.work if not own.isdisjoint(chain(work.task.after, work.task.critiques)))
    return [work for work in followers if item.settings.roles[work.task.role].duty != "select"]


def table_of(item: Item) -> Answer:
    return {name: sorted(column.admitted.values(), key=best_first) for name, column in item.table.items()}


def table_text(item: Item) -> str:
    cells = {
        name: [{s.label: s.value} if s.label else s.value for s in sorted(column.admitted.values(), key=lambda s: s.id)]
        for name, column in item.table.items()
    }
    return encode(cells).decode()


def replies_text(works: Iterable[Work]) -> str:
    said = (work.reply.text or encode(work.reply.tool_calls).decode() if work.reply else "(no reply)" for work in works)
    return excerpt("\n".join(said), _REPLY_CHARS) or "(nothing)"


def task_text(item: Item, *others: Item, most: int = _EVIDENCE_CHARS) -> str:
    """The questions and fields, and the passages that were read in any of these runs of one item."""
    fields = field_texts(item.opened.id, item.opened.fields)
    asks = "\n".join(f"- {name}: {substitute(slot.ask, fields)}" for name, slot in item.settings.slots.items())
    rest = [f"{name}: {fields[name]}" for name in item.opened.fields if fields[name] not in asks]
    read = dict.fromkeys(passage for run in (item, *others) for work in run.work for passage in work.task.passages)
    evidence = "\n".join([*rest, *(item.text(item.span(passage)) for passage in read)])
    return f"{excerpt(asks, _EVIDENCE_CHARS)}\n{excerpt(evidence, most)}".strip()


def gold_text(labels: Mapping[str, Sequence[Target]]) -> str:
    cells = {
        name: [{t.entity: min(t.keys)} if t.entity and t.keys else t.call or min(t.keys) for t in targets]
        for name, targets in labels.items()
    }
    return excerpt(encode(cells).decode(), _REPLY_CHARS)


def excerpt(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} […]"
