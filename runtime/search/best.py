"""The chosen candidate as an ordinary job."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events.search_settings import Goal
from unitledger.events.settings import Settings
from unitledger.runtime.jobfile.loading import JobFile
from unitledger.runtime.jobfile.writing import job_text
from unitledger.runtime.search.history import History
from unitledger.runtime.search.report import SearchReport, search_report
from unitledger.runtime.views.text import one_line

if TYPE_CHECKING:
    from unitledger.runtime.api import Job


def best_job(search: "Job", goal: Goal | None = None) -> JobFile:
    """What `Ledger.run` takes. Raises InputError if the search is unfinished, or nothing meets the goal."""
    settings = _chosen_settings(search, search_report(search, goal))
    return JobFile(settings, f"{search.name}-best", search._loaded.functions if search._loaded else {})


def write_best(search: "Job", out: str | Path, goal: Goal | None = None) -> None:
    """Write the chosen job, with paths that work from where it is written. It replaces no file."""
    report, path = search_report(search, goal), Path(out)
    text = job_text(_chosen_settings(search, report), path.resolve().parent)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"# From the search {search.name}. {one_line(report.verdict)}\n\n{text}")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. `unitledger front --out` tries again") from None


def _chosen_settings(search: "Job", report: SearchReport) -> Settings:
    if report.chosen is None:
        raise InputError(f"{search.name}: {report.verdict}")
    history = History.of(search.log)
    plan, settings = history.plan, history.variant(report.chosen).applied_to(search.settings)
    by = f"{search.name} ({search.log.uid}), candidate {report.chosen}"
    roles = {
        name: role if role.duty == "select" else replace(role, chosen_by=by) for name, role in settings.roles.items()
    }
    settings = replace(settings, roles=roles, limits=plan.limits, gates=plan.gates, reuse=plan.reuse)
    # A calibration must find the models that it was fitted on.
    return settings if settings.merge.calibration else replace(settings, models=settings.models_in_use)
