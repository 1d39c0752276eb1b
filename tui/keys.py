"""Key bindings that take effect in the order in which they were typed."""

from textual.binding import Binding


def key(keys: str, action: str, help: str = "", *, footer: str = "", shown_as: str | None = None) -> Binding:
    """A key with `help` is listed under `?` and in the command palette.

    Textual resolves an ordinary binding only after the key has passed through every widget, by when later keys have
    been sent to the old screen: text typed ahead, as over a slow link, would run as commands. Priority prevents that.
    """
    return Binding(keys, action, footer, show=bool(footer), key_display=shown_as, priority=True, tooltip=help)
