"""A search's section: its front beside the baselines, and how each prompt changed."""

from collections.abc import Sequence
from math import ceil, floor, log10

from unitledger.runtime.api import Job
from unitledger.runtime.report.plots import BOTTOM, LEFT, RIGHT, TOP, Dot, Plot, Tick
from unitledger.runtime.report.rendering import Section, render
from unitledger.runtime.search import wording
from unitledger.runtime.search.report import Contender, search_report


def search(job: Job, at: int) -> Section | None:
    if not job.log.header().started.search:
        return None
    report = search_report(job, at=at)
    html = render(
        "search.html",
        summary=wording.summary(report),
        plot=_front_plot(report.contenders) if report.contenders else None,
        heads=wording.HEADS,
        rows=map(wording.contender_row, report.contenders),
        changes=[(change, wording.change_title(change), wording.change_lines(change)) for change in report.prompts],
    )
    return Section("front", "Search", html)


def _front_plot(contenders: Sequence[Contender]) -> Plot:
    """Cost is on a log scale, at whose left end stands whatever is free."""
    powers = [log10(1000 * contender.usd_per_item) for contender in contenders if contender.usd_per_item] or [0]
    cheap, dear = floor(min(powers)), floor(max(powers)) + 1
    tenths = [10 * contender.quality for contender in contenders]
    low = min(floor(min(tenths)), 9) / 10
    high = max(ceil(max(tenths)) / 10, low + 0.1)

    def x(per_thousand: float) -> float:
        return round(
            LEFT + (RIGHT - LEFT) * ((log10(per_thousand) if per_thousand else cheap) - cheap) / (dear - cheap), 1
        )

    def y(quality: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (quality - low) / (high - low), 1)

    dots = [
        Dot(x(1000 * c.usd_per_item), y(c.quality), 6 if c.chosen else 3, c.baseline, f"#{c.candidate} {c.design}")
        for c in contenders
    ]
    return Plot(
        "Quality by USD per 1,000 items. Baselines are hollow, and the chosen job is large",
        "The table below holds the same figures.",
        [Tick(x(10.0**power), f"{10.0**power:g}") for power in range(cheap, dear + 1)],
        [Tick(y(quality), f"{quality:.2f}") for quality in (low, (low + high) / 2, high)],
        points=[(dot.x, dot.y) for dot, contender in zip(dots, contenders, strict=True) if contender.on_front],
        dots=dots,
    )
