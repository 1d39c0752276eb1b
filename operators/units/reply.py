"""What every unit map does before it reads its own form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit, UnreadableReplyError
from unitledger.operators.units.json_object import NOTHING_CLOSED, read_object
from unitledger.operators.units.loose_json import decode
from unitledger.operators.units.reasoning import split_reasoning
from unitledger.operators.units.wording import says_absent

MAX_REPLY_CHARS = 1_000_000

# Takes the answer, the slots and whether the reply was cut off. None means "not in my form".
Reader = Callable[[str, Mapping[str, Slot], bool], list[Unit] | None]


@dataclass(frozen=True)
class FormMap:
    """A unit map that reads a clean JSON object from slot to value, or else tries its readers in turn."""

    expected: str
    readers: tuple[Reader, ...]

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
        readings = (read(answer, slots, cut_off) for read in self.readers)
        units = next((units for units in readings if units is not None), None)
        if cut_off and not units:
            raise UnreadableReplyError(NOTHING_CLOSED)
        if units is None:
            raise UnreadableReplyError(f"the reply is not {self.expected}")
        return units
