"""Slots: the named parts of an answer, which are the table's columns."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

Json: TypeAlias = Any
SlotType = Literal["text", "number", "date", "duration", "boolean", "choice", "call", "code", "json"]
Support = Literal["value", "quote", "none"]


class Slot(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One question, and the form that its answer must have.

    A slot holds one value, a set of values (`many`), or one value for each of an open set of
    entities (`keyed`). Each of those is a unit, which the merge decides by itself.
    """

    ask: str
    type: SlotType = "text"
    many: bool = False
    keyed: bool = False
    choices: tuple[str, ...] = ()
    search: str = ""  # more words by which to rank passages
    near: Literal["anywhere", "start"] = "anywhere"  # where in a document to look first

    support: Support = "value"
    support_without_documents: Support = "none"

    # How to read what is ambiguous: 01/02/2024, and 1.234. Unset, such a value is refused.
    date_order: Literal["DMY", "MDY"] | None = None
    decimal: Literal[".", ","] = "."

    minimum: int | float | str | None = None  # a string is a date or a duration
    maximum: int | float | str | None = None
    pattern: str | None = None
    most: int | None = None  # the output budget of a set
    exhaustive: bool = True  # whether a set is asked for more members once it has some

    # When two spellings are one value.
    aliases: dict[str, tuple[str, ...]] = {}
    tolerance: float = 0.0
    fuzzy: float | None = None

    @property
    def is_set(self) -> bool:
        return self.many or self.keyed

    def required_support(self, *, has_documents: bool) -> Support:
        return self.support if has_documents else self.support_without_documents
