"""Small modal screens: a line of text, a choice, and a form that writes to the log."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input, OptionList, RadioButton, RadioSet, Static

from unitledger import Ledger
from unitledger.errors import UnitledgerError
from unitledger.runtime.views.text import harmless
from unitledger.tui.keys import key
from unitledger.tui.reading import Connection
from unitledger.tui.words import BAD, FAINT, quote, say


class Dialog(ModalScreen[None]):
    BINDINGS = [key("escape", "dismiss")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title, frame.border_subtitle = say(self._title), "Esc closes"
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        # At once, so that keys typed straight after the one that opened it are not lost.
        self.set_focus(next(iter([*self.query(Input), *self.focus_chain]), None))

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()


class Prompt(Dialog):
    """`use` may refuse the text by raising an error, which the dialog then shows."""

    def __init__(self, title: str, hint: str, use: Callable[[str], None], value: str = "") -> None:
        super().__init__(title)
        self._hint, self._use, self._value = Static(quote(hint, FAINT)), use, value

    def body(self) -> ComposeResult:
        yield self._hint
        yield Input(self._value, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._use(event.value.strip())
        except UnitledgerError as error:
            self._hint.update(quote(str(error), BAD))
        else:
            self.dismiss()


class Choice(Dialog):
    def __init__(self, title: str, options: Sequence[str], use: Callable[[str], None], current: str = "") -> None:
        super().__init__(title)
        self._options, self._use, self._current = options, use, current

    def body(self) -> ComposeResult:
        options = OptionList(*map(say, self._options), compact=True)
        options.highlighted = self._options.index(self._current) if self._current else 0
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._use(self._options[event.option_index])
        self.dismiss()


class Answers(NamedTuple):
    texts: list[str]
    choice: str


class Form(Dialog):
    """Asks, and then acts on a new connection, so that it waits behind no read. A refusal leaves the form as it was."""

    BINDINGS = [
        key("enter", "submit"),
        key("tab", "app.focus_next"),
        key("up", "choose(-1)"),
        key("down", "choose(1)"),
    ]

    def __init__(
        self,
        title: str,
        note: Content,
        fields: Sequence[str],
        location: str,
        act: Callable[[Ledger, Answers], str],
        choices: Sequence[str] = (),
    ) -> None:
        super().__init__(title)
        self._note, self._location, self._act, self._choices = note, location, act, choices
        self._inputs = [Input(placeholder=field, compact=True) for field in fields]
        self._radios = [RadioButton(choice, value=choice == choices[0]) for choice in choices]
        self._outcome = Static(id="outcome")
        self.acting = self._done = False

    def body(self) -> ComposeResult:
        yield Static(self._note, id="note")
        if self._radios:
            yield _unfocused(RadioSet(*self._radios, compact=True))
        yield from self._inputs
        yield self._outcome
        with Horizontal(id="buttons"):
            yield _unfocused(
                Button(f"Enter: {self._title.split()[0]}", "primary", action="screen.submit", compact=True)
            )
            yield _unfocused(Button("Cancel", action="screen.dismiss", compact=True))

    @property
    def _chosen(self) -> int:
        return next((index for index, radio in enumerate(self._radios) if radio.value), 0)

    def action_choose(self, step: int) -> None:
        if self._radios:
            self._radios[(self._chosen + step) % len(self._radios)].value = True

    def action_submit(self) -> None:
        # After the keys that came before Enter have reached their field.
        (self.focused or self).call_later(self._submit)

    def _submit(self) -> None:
        if not self.acting:
            self.acting = True
            self._outcome.update(say("Working…", FAINT))
            texts = [field.value.strip() for field in self._inputs]
            self.app.run_worker(self._run(Answers(texts, self._choices[self._chosen] if self._choices else "")))

    async def _run(self, answers: Answers) -> None:
        app = self.app
        try:
            with closing(Connection(Ledger(self._location))) as connection:
                said = await connection.run(lambda ledger: self._act(ledger, answers))
        except UnitledgerError as error:
            self.acting = False
            if self in app.screen_stack:
                self._outcome.update(quote(str(error), BAD))
            else:
                app.notify(harmless(f"{self._title}: {error}"), severity="error", markup=False, timeout=30)
            return
        app.notify(harmless(said), markup=False)
        self._done = True
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._done and self.is_active:  # a halt's form may lie on top
            self.dismiss()


def _unfocused(widget: Widget) -> Widget:
    widget.can_focus = False
    return widget
