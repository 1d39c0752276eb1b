"""Text as words, less what does not change its meaning: case, accents, punctuation and spacing."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

_LOOKALIKES = {"\u2212": "-", "\u2019": "'", "\u2018": "'", "\u02bc": "'", "\u00b4": "'", "\u0130": "i"}
_UNACCENTED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2044": "/"}
)

_INVISIBLE = r"\xad\x02\ufffe\u200c\u200d\u2060"  # PDF text marks a word's break with one of the first three
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"
_LETTER = rf"[[\p{{L}}\p{{Nl}}\d]--[{UNSPACED}]]"
_WORD = regex.compile(
    rf"""(?V1x)
    (?: (?<![\w.,)%+-]) -?\.? (?=\d) )?           # -5 and .5, but not 4-5
    {_LETTER}++
    (?: [\p{{M}}{_INVISIBLE}]++ {_LETTER}*+
      | (?<=\d) [.,/:] \d {_LETTER}*+              # 1.5
      | (?<=n) 't\b                                # "can" is not in "can't"
    )*+
    (?: \+\++ | [+\#](?!\w) | (?<=\b(?:[a-fo]|[ab]{{2,3}})) - (?![\w\r\n-]) )?    # C++, C#, AB-
    | [{UNSPACED}] [\p{{M}}\uff9e\uff9f]*          # with no spaces, a word may end at any character
    | -(?=\p{{Sc}}\d)
    | [[\p{{Sc}}\p{{Sm}}\p{{So}}\p{{No}}%&]--[|~™®©℠\u25a0-\u25ff\ufffd]]
    """
)
# Accents, and the optional vowels of Hebrew and Arabic. Other marks, and the breve of й, make other letters.
_ACCENT = regex.compile(rf"(?!(?<=и)\u0306)[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u0652\ufe00-\ufe0f {_INVISIBLE}]")
_LEGAL_FORMS = {"incorporated": "inc", "corporation": "corp", "limited": "ltd", "company": "co"}
_OTHER_FORM = _LEGAL_FORMS | {short: full for full, short in _LEGAL_FORMS.items()}
_LONGEST_CACHED = 200
_THOUSANDS = regex.compile(r",(?=\d{3}(?!\d))")


class _PlainCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if "\uff01" <= character <= "\uff5e":
            character = unicodedata.normalize("NFKC", character)
        if character.isdecimal():
            character = str(int(character))
        elif character in "\u2010\u2011\u2012\u2013\ufe63":
            character = "-"
        self[code] = simple = _LOOKALIKES.get(character) or character.lower()
        return simple


_PLAIN = _PlainCharacters()


def plain(text: str) -> str:
    """Lower case, with ASCII digits, hyphens and apostrophes. Every character keeps its offset."""
    return text.lower() if text.isascii() else text.translate(_PLAIN)


def fold(text: str) -> str:
    """The identity of a text: "Wal-Mart, Inc." and "WALMART INC" both give "walmartinc"."""
    return _fold_short(text) if len(text) <= _LONGEST_CACHED else _fold(text)


def _fold(text: str) -> str:
    folded = words(text)
    if len(folded) > 1 and folded[-1] in _LEGAL_FORMS:
        folded[-1] = _LEGAL_FORMS[folded[-1]]
    return "".join(_pieces(folded)) or "".join(text.split())


_fold_short = lru_cache(maxsize=8192)(_fold)  # workers mostly propose the same few values


def words(text: str) -> list[str]:
    """The folded words of a text."""
    found = []
    for piece in plain(text).split(" "):  # no word spans a space, and most pieces are one that needs no folding
        if piece.isascii() and piece.isalnum():
            found.append(piece)
        elif piece:
            found += [
                w if w.isascii() and w.isalnum() else _fold_word(w) for w in _WORD.findall(piece, concurrent=False)
            ]
    return found


def _fold_word(word: str) -> str:
    if word == "&":
        return "and"
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    return _THOUSANDS.sub("", _ACCENT.sub("", letters)).replace(",", " ").translate(_UNACCENTED)


def _pieces(folded_words: Iterable[str]) -> Iterator[str]:
    """The words, with the only spaces that carry meaning: "1 5" is not "15"."""
    after_digit = False
    for word in folded_words:
        yield " " + word if after_digit and word[:1].isdigit() else word
        after_digit = word[-1:].isdigit()


class FoldedText:
    """A text's folded words, and where each stands in the original."""

    def __init__(self, text: str) -> None:
        self.words = words(text)
        # By default `regex` gives up the GIL at each word, and threads then spend most of their time passing it round.
        self.spans = [word.span() for word in _WORD.finditer(plain(text), concurrent=False)]
        pieces = list(_pieces(self.words))
        self.key = "".join(pieces)
        self._word_starting: dict[int, int] = {}
        self._word_ending: dict[int, int] = {}
        offset = 0
        for index, piece in enumerate(pieces):
            offset += len(piece)
            self._word_starting[offset - len(self.words[index])] = index
            self._word_ending[offset] = index

    @property
    def stem(self) -> str:
        """What the key of any text with an occurrence of this one must hold."""
        last = self.words[-1] if self.words else ""
        return self.key.removesuffix(last) if last in _OTHER_FORM else self.key

    def occurrences(self, wanted: "FoldedText") -> Iterator[range]:
        """Each run of whole words that folds as `wanted` does."""
        yield from self._runs(wanted.key)
        if len(wanted.words) > 1 and (last := wanted.words[-1]) in _OTHER_FORM:
            yield from self._runs(wanted.key.removesuffix(last) + _OTHER_FORM[last])

    def _runs(self, key: str) -> Iterator[range]:
        at = self.key.find(key) if key else -1
        while at >= 0:
            if at in self._word_starting and at + len(key) in self._word_ending:
                yield range(self._word_starting[at], self._word_ending[at + len(key)] + 1)
            at = self.key.find(key, at + 1)

    def span(self, run: range) -> tuple[int, int]:
        return self.spans[run[0]][0], self.spans[run[-1]][1]


folded_passage = lru_cache(maxsize=512)(FoldedText)
