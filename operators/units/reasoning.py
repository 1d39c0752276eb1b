"""Reasoning that a model wrote inline, from which no proposal is taken."""

import re

import msgspec

# A tag between quotes or backticks is being talked about, not used.
_TAG = re.compile(r"""(?<!["'`])</?think(?:ing)?>|</?think(?:ing)?>(?!["'`])""", re.IGNORECASE)


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply into its reasoning and its answer.

    Chat templates often write the opening tag themselves, so all that precedes a lone closing tag
    is reasoning. So is all that follows a tag that never closes.
    """
    if "<" not in text or not _TAG.search(text) or _is_json(text):
        return "", text
    reasoning: list[str] = []
    answer: list[str] = []
    inside, position = False, 0
    for tag in _TAG.finditer(text):
        closes = tag[0].startswith("</")
        (reasoning if inside else answer).append(text[position : tag.start()])
        if closes and not inside:
            reasoning += answer
            answer = []
        inside, position = not closes, tag.end()
    (reasoning if inside else answer).append(text[position:])
    return "\n\n".join(filter(None, map(str.strip, reasoning))), "".join(answer).lstrip("\r\n")


def _is_json(text: str) -> bool:
    """Whether the tags can only be inside strings."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
