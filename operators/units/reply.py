"""What every unit map does before it reads its own form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit, UnreadableReplyError
from unitledger.operators.units.json_object import find_object, read_object
from unitledger.operators.units.loose_json import decode
from unitledger.operators.units.reasoning import split_reasoning
from unitledger.operators.units.wording import says_absent

MAX_REPLY_CHARS = 1_000_000

# Takes the answer, the slots and whether the reply was cut off. None means "not in my form".
Reader = Callable[[str, Mapping[str, Slot], bool], list[Unit] | None]


@dataclass(frozen=True)
class FormMap:
    """A unit map that reads a JSON object from slot to value, and otherwise its own form."""

    expected: str
    read: Reader

    def __call__(self, reply: str, slots: Mapping[str, Slot], *, cut_off: bool) -> list[Unit]:
        if len(reply) > MAX_REPLY_CHARS:
            raise UnreadableReplyError(f"the reply is longer than {MAX_REPLY_CHARS:,} characters")
        try:
            units = read_object(decode(reply), slots)
        except msgspec.DecodeError:
            units = None
        except UnicodeError:
            raise UnreadableReplyError("the reply is not valid Unicode") from None
        return self._read_untidy(reply, slots, cut_off) if units is None else units

    def _read_untidy(self, reply: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit]:
        reasoning, answer = split_reasoning(reply.removeprefix("\ufeff").replace("\r\n", "\n"))
        if not answer.strip():
            raise UnreadableReplyError("the reply has only reasoning" if reasoning else "the reply is empty")
        if not cut_off and all(says_absent(answer, slot) for slot in slots.values()):
            return []
        units = find_object(answer, slots)
        if units is None:
            units = self.read(answer, slots, cut_off)
        if cut_off and not units:
            raise UnreadableReplyError("the reply was cut off before any value closed")
        if units is None:
            raise UnreadableReplyError(f"the reply is not {self.expected}")
        return units
