"""A tab of a job's screen. To add one, write a subclass and list it in `job_screen.PANES`."""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from textual.containers import Container

from unitledger import Job
from unitledger.tui.reading import Loader, Reading
from unitledger.tui.session import View

R = TypeVar("R")

WIDE = 120  # columns, from which a pane's parts stand side by side
_PATIENCE_S = 0.2


class Pane(Container, Generic[R]):
    TITLE: ClassVar[str]
    HELP: ClassVar[str]
    SLOW: ClassVar[bool] = False  # it makes passes over the whole job
    NEEDS_MOMENT: ClassVar[bool] = False  # it draws `view.moment`, which is otherwise folded only for the past

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self._shown_at: int | None = None
        connection = view.session.slow if self.SLOW else view.session.quick
        self._loader = Loader(self, connection, self._plan, self._show)

    @classmethod
    def suits(cls, job: Job) -> bool:
        """Whether this job gets the tab. It runs in a thread."""
        return True

    def reading(self) -> Callable[[Job], R]:
        """Note what is to be read, and return what reads it. That runs in a thread, and must touch no widget."""
        raise NotImplementedError

    def show(self, result: R) -> None:
        raise NotImplementedError

    def travelled(self) -> None:
        """`view.step` has changed."""

    def back(self) -> bool:
        """Escape was pressed. True if that undid something here."""
        return False

    def reload(self) -> None:
        if not self.display:
            return
        if self._shown_at != self.view.at:
            self.set_timer(_PATIENCE_S, self.dim_if_outdated)
        self._loader.request()

    def dim_if_outdated(self) -> None:
        """One time's data never passes for another's while a slow read runs."""
        self.set_class(self._shown_at != self.view.at, "-outdated")

    def _plan(self) -> Reading[tuple[int | None, R]]:
        name, at, read = self.view.name, self.view.at, self.reading()
        return lambda ledger: (at, read(ledger.job(name)))

    def _show(self, result: tuple[int | None, R]) -> None:
        self._shown_at = result[0]
        self.remove_class("-outdated")
        self.show(result[1])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.view.session.offers(action, past=self.view.past)
