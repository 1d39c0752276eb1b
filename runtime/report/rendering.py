"""Templates, in which text from documents, models and people can only ever be text."""

from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unitledger.runtime.report import plots
from unitledger.runtime.views.text import (
    MARKS,
    count,
    duration,
    entry_text,
    halt_text,
    harmless,
    harmless_json,
    reason_text,
    spaced,
    spend,
    usd,
)


class Section(NamedTuple):
    """A part of the page, with its own heading and link."""

    id: str
    title: str
    html: Markup


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("unitledger.runtime.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    environment.globals.update(plots=plots, marks=MARKS)
    environment.filters.update(
        count=count, usd=usd, spend=spend, duration=duration, entry=entry_text, reason=reason_text
    )
    environment.filters.update(commas="{:,}".format, words=spaced, halt=halt_text)
    return environment


def render(template: str, **values: Any) -> Markup:
    return Markup(templates().get_template(template).render(values))


def script_json(value: object) -> Markup:
    """With no `<`, nothing in it can end the script element that holds it."""
    return Markup(harmless_json(value).replace("<", "\\u003c"))
