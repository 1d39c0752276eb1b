"""Reading a bundle, which anyone may have written: a valid chain says nothing of what it holds."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import BinaryIO, TypeVar, get_args

import msgspec
from msgspec.structs import astuple

from unitledger.errors import InputError, LogError
from unitledger.events.chain import Record
from unitledger.events.codec import KINDS, Event
from unitledger.events.decisions import RoundMerged
from unitledger.events.facts import CallDispatched, CallEnded, ItemOpened
from unitledger.events.job_events import JOB, DocumentShared, ItemErased, JobStarted
from unitledger.events.search_events import VariantDefined
from unitledger.events.settings import MOST_WORKERS
from unitledger.events.store.bundle_format import LONGEST_LINE, VERSION, EventLine, Manifest, SaltLine
from unitledger.events.store.item_cache import ItemState
from unitledger.events.store.salts import FINGERPRINT_KEY, WITHHELD
from unitledger.events.store.transaction import Transaction
from unitledger.events.verify import Verification, verify_chain
from unitledger.operators.table import Standing

DEEPEST = 200  # levels of JSON in a body
MOST_SHARED_PASSAGES = 2_000_000
_BATCH_EVENTS, _BATCH_BYTES = 2048, 2**23
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

T = TypeVar("T")


class BadBundleError(LogError):
    """A bundle does not verify, and so none of it is used."""

    def __init__(self, source: str, verification: Verification) -> None:
        super().__init__(f"{source} does not verify at position {verification.position}: {verification.problem}")
        self.verification = verification


class _FaultError(Exception):
    pass


class _Versioned(msgspec.Struct):
    version: int


class BundleReader:
    def __init__(self, file: BinaryIO, source: str) -> None:
        self._file, self._source = file, source
        self._corpus: tuple[int, ...] = ()
        try:
            first = self._line().removeprefix(BOM_UTF8)
            if (version := _parse(first, _Versioned).version) > VERSION:
                raise InputError(f"{source} is a bundle of version {version}, which needs a newer unitledger")
            self.manifest = _parse(first, Manifest)
        except _FaultError as fault:
            raise InputError(f"the first line of {source} is not a bundle's: {fault}") from None

    def load(self, transaction: Transaction) -> None:
        """Fill a new job, a batch at a time. After an error the caller must roll it back."""
        manifest, log, tally = self.manifest, transaction.log, transaction.tally
        withheld = set(manifest.withheld)
        try:
            self._load_salts(transaction, withheld)
            head = bytes.fromhex(manifest.head)
            result = verify_chain(log.uid, self._records(transaction), log.salt, head=head, withheld=withheld)
            if not result.ok:
                raise BadBundleError(self._source, result)
            if result.head != manifest.head or self._line().strip() or self._file.read(1):
                raise _FaultError("the bundle goes on past its head")
        except _FaultError as fault:
            result = Verification(
                ok=False, events=tally.position, head=tally.head.hex(), position=tally.position + 1, problem=str(fault)
            )
            raise BadBundleError(self._source, result) from None
        transaction.flush()
        self._check_items(transaction)

    def _line(self) -> bytes:
        if len(line := self._file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
            raise _FaultError(f"a line is longer than {LONGEST_LINE >> 20} MiB")
        return line

    def _load_salts(self, transaction: Transaction, withheld: set[int]) -> None:
        log = transaction.log
        if withheld & {JOB, FINGERPRINT_KEY}:
            raise _FaultError("only items and shared documents can be withheld")
        for item in withheld:
            log.add_salt(item, WITHHELD)
        for _ in range(self.manifest.salts):
            line = _parse(self._line(), SaltLine)
            if log.salt(line.item) is not None:
                raise _FaultError(f"item {line.item} has two salts, or has one and is withheld")
            log.add_salt(line.item, bytes.fromhex(line.salt))

    def _records(self, transaction: Transaction) -> Iterator[Record]:
        lines = (_parse(self._line(), EventLine) for _ in range(self.manifest.events))
        for record in in_batches(transaction, map(EventLine.record, lines)):
            if record.body and (b"\0" in record.body or _is_too_deep(record.body)):
                raise _FaultError(f"the body holds a NUL, or is nested over {DEEPEST} levels deep")
            yield record  # first, so that only a record that matches its hash is looked into
            try:
                transaction.put(record, self._event(record))
            except LogError as error:
                raise _FaultError(str(error)[:300]) from None
            except (LookupError, OverflowError, ValueError):
                raise _FaultError(f"the {record.kind} event does not follow from those before it") from None

    def _event(self, record: Record) -> Event | None:
        if (record.kind, record.version) not in KINDS:
            raise _FaultError(f"a {record.kind[:50]!r} event of version {record.version} needs a newer unitledger")
        event = record.event()
        if isinstance(event, JobStarted):
            self._corpus = event.corpus
        if not self._is_in_place(record) or (event and not self._is_plausible(record, event)):
            raise _FaultError(f"the {record.kind} event is out of place, or holds a number that cannot be right")
        return event

    def _is_in_place(self, record: Record) -> bool:
        if record.position == 1 or record.kind == JobStarted.kind:
            return (record.position, record.kind, record.item, record.quotes) == (1, JobStarted.kind, JOB, "")
        if record.position <= len(self._corpus) + 1:
            return (record.kind, record.item) == (DocumentShared.kind, 1 - record.position)
        allowed = range(record.kind == ItemOpened.kind, 1 if record.kind == ItemErased.kind else FINGERPRINT_KEY)
        return record.kind != DocumentShared.kind and record.item in allowed

    def _is_plausible(self, record: Record, event: Event) -> bool:
        match event:
            case JobStarted(settings=settings):
                return (
                    0 <= event.items < FINGERPRINT_KEY
                    and len(event.corpus) < self.manifest.events
                    and min(event.corpus, default=0) >= 0
                    and sum(event.corpus) <= MOST_SHARED_PASSAGES
                    and all((role.count or 1) <= MOST_WORKERS for role in settings.roles.values())
                    and all(role.model in settings.models for role in settings.roles.values())
                )
            case VariantDefined():
                return all((role.count or 1) <= MOST_WORKERS for role in event.roles.values())
            case DocumentShared(document):
                return len(document.passages) == self._corpus[-record.item - 1]
            case ItemOpened():
                return bool(event.id)
            case Standing(score=score, signals=signals):  # they are shown as floats
                return all(abs(number or 0) < 2**128 for number in (score, *(astuple(signals) if signals else ())))
            case RoundMerged(supply=supply):
                return all(0 <= count < 2**62 for count in astuple(supply))
            case CallDispatched():
                return all(0 <= amount < 2**62 for amount in astuple(event.reserved))
            case CallEnded():
                return astuple(event.charge) == record[6:9] and all(0 <= n < 2**62 for n in astuple(event.released))
        return True

    def _check_items(self, transaction: Transaction) -> None:
        log = transaction.log
        header = log.header()
        for number in log.items.in_states(get_args(ItemState)):
            try:
                item = log.item(header, number)
            except LogError:
                item = None
            if item is None or log.items.number(item.opened.name) != number:
                position = next(log.records(item=number)).position
                problem = f"the events of item {number} do not fit together, or its id is another item's"
                result = Verification(ok=False, events=position - 1, head="", position=position, problem=problem)
                raise BadBundleError(self._source, result)


def in_batches(transaction: Transaction, records: Iterable[Record]) -> Iterator[Record]:
    """Hand on records for the caller to put, and flush them often enough to bound memory."""
    size = 0
    for record in records:
        yield record
        size += len(record.body or b"")
        if size > _BATCH_BYTES or not record.position % _BATCH_EVENTS:
            transaction.flush()
            size = 0


def _parse(line: bytes, shape: type[T]) -> T:
    if not line:
        raise _FaultError("the bundle ends here: it was cut short")
    try:
        return msgspec.json.decode(line, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _FaultError(f"the line is damaged: {str(error)[:200]}") from None


def _is_too_deep(body: bytes) -> bool:
    if len(body) <= DEEPEST or body.count(b"[") + body.count(b"{") <= DEEPEST:
        return False
    brackets = _STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
    return any(depth > DEEPEST for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets))
