"""The page under `?`, made from each region's own help and bindings."""

from collections.abc import Iterator, Sequence
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from unitledger.tui.dialogs import Dialog
from unitledger.tui.lines import Page
from unitledger.tui.session import Session
from unitledger.tui.words import BLANK, FAINT, TITLE, line, quote, say


class HelpDialog(Dialog):
    BINDINGS = [Binding("question_mark,q", "dismiss", system=True)]

    def __init__(self, session: Session, regions: Sequence[Any]) -> None:
        super().__init__("Keys")
        self._session, self._regions = session, regions

    def body(self) -> ComposeResult:
        yield Page()

    def on_mount(self) -> None:
        text = list(self._text())
        self.query_one(Page).show(lambda _: text)

    def _text(self) -> Iterator[Content]:
        for region in self._regions:
            yield say(region.TITLE, TITLE)
            if region.HELP:
                yield quote(region.HELP, FAINT)
            for binding in vars(region).get("BINDINGS", ()):
                if binding.tooltip and self._session.offers(binding.action):
                    key = self.app.get_key_display(Binding(binding.key.split(",")[0], ""))
                    yield line(quote(f"{key:>7}", "bold"), binding.tooltip)
            yield BLANK
