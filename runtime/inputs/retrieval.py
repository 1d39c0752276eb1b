"""Rank passages against a question with BM25."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from threading import Lock
from typing import Any

from unitledger.runtime.inputs.passages import UNSPACED

_ACCENTS = re.compile("[\u0300-\u036f]")
# \w leaves out the vowel signs of Indic scripts, and would split their words.
_TERM = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")


class PassageIndex:
    """Built on first use, so an item that is never ranked costs nothing. Safe to share among threads."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._passages = passages
        self._lock = Lock()  # a stemmer must not be used by two threads at once
        self._bm25: Any = None
        self._vocabulary: dict[str, int] = {}

    def rank(self, query: str, most: int) -> list[int]:
        """Up to `most` passages that share a term with the query: best first, ties by index."""
        with self._lock:
            if self._bm25 is None:
                self._build()
            known = [self._vocabulary[term] for term in self._terms(query) if term in self._vocabulary]
        if not known:
            return []
        scores = self._bm25.get_scores_from_ids(known)
        matching = scores.nonzero()[0]
        best: list[int] = matching[(-scores[matching]).argsort(kind="stable")[:most]].tolist()
        return best

    def _build(self) -> None:
        import bm25s
        from Stemmer import Stemmer

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG
        self._stemmer = Stemmer("english")
        self._stop_words = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
        vocabulary = self._vocabulary
        term_ids = [
            [vocabulary.setdefault(term, len(vocabulary)) for term in self._terms(passage)]
            for passage in self._passages
        ]
        self._bm25 = bm25s.BM25()
        if vocabulary:
            self._bm25.index((term_ids, vocabulary), create_empty_token=False, show_progress=False)

    def _terms(self, text: str) -> list[str]:
        """Stems, whatever their case and accents. A script without spaces gives characters and pairs."""
        terms: list[str] = []
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        for unspaced, word in _TERM.findall(plain):
            if unspaced:
                terms += [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]
            elif word not in self._stop_words:
                terms.append(self._stemmer.stemWord(word))
        return terms
