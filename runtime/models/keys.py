"""Reading an API key, and keeping it out of whatever an endpoint sends back."""

import os
import re

from unitledger.errors import InputError

HIDDEN = "[key]"

# Local servers take stand-ins such as "ollama" or "none", and hiding those would damage replies.
_SHORTEST_SECRET = 12
_TELLTALE_RUN = 8
_MASK = re.compile(r"\*+|\.{3}|…|•+|x{4,}")
_WORD = re.compile(r"""[^\s"'`,;:=()<>\[\]{}]+""")


class Key:
    """The key in an environment variable. With no variable named, it is empty and hides nothing."""

    def __init__(self, variable: str) -> None:
        self.value = key = _read(variable) if variable else ""
        head, tail = re.escape(key[:3]), re.escape(key[-3:])
        masked = rf"{head}[\w-]{{0,32}}(?>{_MASK.pattern})[\w-]{{0,32}}{tail}"
        self._echo = re.compile(f"{re.escape(key)}|{masked}")
        self._runs = {key[i : i + _TELLTALE_RUN] for i in range(len(key) - _TELLTALE_RUN + 1)}

    def hide_in_reply(self, text: str) -> str:
        """Hide only what is surely the key, whole or masked, since a reply is data."""
        if len(self.value) < _SHORTEST_SECRET:
            return text
        return self._echo.sub(HIDDEN, text)

    def hide_in_error(self, text: str) -> str:
        """Hide every word that may hold a piece of the key."""
        if not self.value:
            return text
        return _WORD.sub(lambda word: HIDDEN if self._shows(word[0]) else word[0], self.hide_in_reply(text))

    def _shows(self, word: str) -> bool:
        key = self.value
        if word.rstrip(".") == key or any(run in word for run in self._runs):
            return True
        return bool(_MASK.search(word)) and (key[:4] in word or key[-4:] in word)


def _read(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if re.fullmatch(r"[!#-\[\]-~]+", key):
        return key
    if not re.fullmatch(r"[A-Z_][A-Z\d_]*|[A-Za-z_]{1,24}", variable):  # it may be the key itself
        raise InputError("api_key_env must name an environment variable that holds the key, not give the key.")
    if not key:
        raise InputError(f"The environment variable {variable}, which api_key_env names, is unset or empty.")
    raise InputError(
        f"The environment variable {variable} holds a space, a line break, a double quote, a backslash "
        "or a character outside ASCII, so it is not an API key. Set it to the key alone."
    )
