"""A fork's items and corpus, copied from its parent's log."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from unitledger.errors import InputError, did_you_mean
from unitledger.events.evidence import Document
from unitledger.events.facts import ItemOpened
from unitledger.events.header import Header
from unitledger.events.job_events import InputEnded
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.runtime.audit.fork_people import gate_answers
from unitledger.runtime.inputs import Survey
from unitledger.runtime.inputs.passages import cut_passages
from unitledger.runtime.jobfile.consistency import check_against_input
from unitledger.runtime.opening import Opener, emptied
from unitledger.runtime.views.table import find_item

_ITEMS_A_FLUSH = 64


class Copy:
    """The parent's items and corpus as the fork is to see them. The fork then needs no input file."""

    def __init__(
        self,
        log: JobLog,
        header: Header,
        settings: Settings,
        items: Collection[str] | None,
        without: Collection[str],
        until: int | None,
    ) -> None:
        self._log, self._header, self._settings, self._until = log, header, settings, until
        self._without, self._unmet = frozenset(without), set(without)
        self._names: dict[str, None] = {}  # some of the documents, for a hint
        before, after = header.settings, settings
        self._recut = before.input.passage_words != after.input.passage_words
        self._ranked = [
            name
            for name, slot in after.slots.items()
            if not self._recut and (old := before.slots.get(name)) and (old.ask, old.search) == (slot.ask, slot.search)
        ]
        if items is None:
            self.numbers: Sequence[int] = sorted(entry.number for entry in log.items.entries())
        else:
            self.numbers = sorted({log.items.number(id) or find_item(log, id)[0] for id in items})
        if not self.numbers:
            raise InputError(f"the log of {log.name!r} holds no item to fork. To read the input, add --reread")

    def corpus(self) -> list[Document]:
        return [self._document(document) for document in self._header.corpus.values()]

    def into(self, transaction: Transaction, header: Header) -> None:
        opener = Opener(header)
        fields: frozenset[str] | None = None
        has_documents = False
        for number, (old_number, opened) in enumerate(self._items(), 1):
            ranking = {slot: opened.ranking[slot] for slot in self._ranked if slot in opened.ranking}
            opened = replace(opened, documents=tuple(map(self._document, opened.documents)), ranking=ranking)
            transaction.append(opener.rank(opened), number)
            for answer in gate_answers(self._log, old_number, self._settings, self._until):
                transaction.append(answer, number)
            fields = frozenset(opened.fields) if fields is None else fields.intersection(opened.fields)
            has_documents |= bool(opened.documents)
            if number % _ITEMS_A_FLUSH == 0:
                transaction.flush()
        if self._unmet:
            name = min(self._unmet)
            raise InputError(f"{self._log.name!r} has no document {name!r}. {did_you_mean(name, self._names)}")
        check_against_input(self._settings, Survey(len(self.numbers), fields or frozenset(), has_documents))
        transaction.append(InputEnded())

    def _items(self) -> Iterator[tuple[int, ItemOpened]]:
        for number in self.numbers:
            for record in self._log.records(item=number, kinds=("item.opened",)):
                if isinstance(opened := record.event(), ItemOpened):
                    yield number, opened

    def _document(self, document: Document) -> Document:
        if len(self._names) < 2000:
            self._names[document.name] = None
        if document.name in self._without:
            self._unmet.discard(document.name)
            return emptied(document, document.name)
        if self._recut and document.text:
            return replace(document, passages=cut_passages(document.text, self._settings.input.passage_words))
        return document
