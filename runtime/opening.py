"""Opening an item: reading its documents, and ranking their passages for each slot."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest

from msgspec.structs import replace

from unitledger.events.evidence import Document
from unitledger.events.facts import ItemOpened
from unitledger.events.header import Header
from unitledger.events.prompt import field_texts, substitute
from unitledger.events.settings import Role
from unitledger.operators.pool import PassageId
from unitledger.operators.slots import Json
from unitledger.runtime.inputs import Entry, PassageIndex, UnreadableDocumentError, read_documents

MOST_RANKED = 200  # passages for each slot; the rest follow in reading order
_LONGEST_QUERY_FIELD = 500

Search = Callable[[str, int], list[PassageId]]


class _Shelf:
    """Numbered documents, indexed on the first search."""

    def __init__(self, documents: Mapping[int, Document]) -> None:
        self._documents = documents
        self._passages = [(n, index) for n, document in documents.items() for index in range(len(document.passages))]

    @cached_property
    def _index(self) -> PassageIndex:
        return PassageIndex([d.text[start:end] for d in self._documents.values() for start, end in d.passages])

    def search(self, query: str, most: int) -> list[PassageId]:
        return [self._passages[found] for found in self._index.rank(query, most)] if self._passages else []


class Opener:
    """Does blocking work, so it is called from threads."""

    def __init__(self, header: Header) -> None:
        self._header, self._settings = header, header.settings
        self._corpus = _Shelf(header.corpus)

    def open(self, entry: Entry) -> ItemOpened:
        try:
            documents = read_documents(entry, self._settings.input.passage_words)
        except UnreadableDocumentError as error:
            return ItemOpened(id=entry.id, fields=entry.fields, unreadable=str(error))
        return self.rank(ItemOpened(id=entry.id, fields=entry.fields, documents=documents))

    def rank(self, opened: ItemOpened) -> ItemOpened:
        """Add the rankings that the item needs and lacks. A fork brings those that still hold."""
        passages = len(self._header.passages) + sum(len(document.passages) for document in opened.documents)
        if opened.unreadable or all(passages <= _first_helping(role) for role in self._settings.roles.values()):
            return opened
        search = self.searcher(opened.documents)
        ranking = {
            slot: opened.ranking[slot]
            if slot in opened.ranking
            else tuple(search(self.query(slot, opened.id, opened.fields), MOST_RANKED))
            for slot in self._settings.slots
        }
        return replace(opened, ranking=ranking)

    def searcher(self, documents: Sequence[Document]) -> Search:
        """Search an item's documents and the corpus by turns: their scores are not comparable."""
        shelves = _Shelf(dict(enumerate(documents, 1))), self._corpus

        def search(query: str, most: int) -> list[PassageId]:
            by_turns = chain.from_iterable(zip_longest(*(shelf.search(query, most) for shelf in shelves)))
            return list(filter(None, by_turns))[:most]

        return search

    def query(self, name: str, id: str, fields: Mapping[str, Json]) -> str:
        slot, texts = self._settings.slots[name], field_texts(id, fields)
        asked = substitute(f"{slot.ask} {slot.search}", texts)
        if asked == f"{slot.ask} {slot.search}":  # it names no field, so any of them may hold the question
            asked = " ".join([asked, *(texts[field] for field in fields if len(texts[field]) <= _LONGEST_QUERY_FIELD)])
        return f"{name.replace('_', ' ')} {asked}"


def emptied(document: Document, name: str) -> Document:
    """Its passages stay, with no text, so that the others are dealt to the same workers as before."""
    return Document(name, "", ((0, 0),) * len(document.passages))


def _first_helping(role: Role) -> int:
    """How many passages the role takes at once. With no more than that, their order is of no use."""
    return role.window * (role.count or 1) if role.evidence == "split" else role.window
