"""The text that an HTML page shows."""

import re
from pathlib import Path

from unitledger.runtime.inputs.text import FormatError, read_text

MAX_NESTING = 500

_DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)  # browsers read on, and libxml2 may not
_BLANK_LINES = re.compile(r"\n{3,}")


def read_html(path: Path) -> str:
    from inscriptis.html_engine import Inscriptis
    from lxml import etree, html

    # Without huge_tree, libxml2 silently drops all that follows 256 unclosed tags.
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = etree.fromstring(_DOCUMENT_END.sub("", read_text(path)).encode(), parser)
    if tree is None:
        return ""
    depth = 0
    for event, _ in etree.iterwalk(tree, events=("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > MAX_NESTING:
            raise FormatError(f"nests its tags deeper than the limit of {MAX_NESTING}")
    etree.strip_elements(tree, "script", "style", "template", with_tail=False)
    for element in tree.xpath("//*[@hidden]"):
        element.set("style", "display: none")
    # Inscriptis would draw cells side by side, which interleaves their sentences.
    for element in list(tree.iter("table", "tr", "td", "th")):
        is_cell = element.tag in ("td", "th")
        element.tag = "span" if is_cell else "p"
        if is_cell and element.getnext() is not None:
            element.tail = f" | {element.tail or ''}"
    try:
        lines = Inscriptis(tree).get_text().split("\n")
    except ValueError as error:  # an attribute that looks like a number and is none
        raise FormatError(f"is damaged ({error})") from None
    return _BLANK_LINES.sub("\n\n", "\n".join(line.strip() for line in lines)).strip()
