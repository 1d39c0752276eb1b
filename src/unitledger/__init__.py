"""Long, supervised LLM jobs: many models propose, code admits, and a log explains every cell."""

from importlib import import_module
from typing import TYPE_CHECKING

from unitledger.errors import InputError, JobBusyError, LogError, UnitledgerError

if TYPE_CHECKING:
    from unitledger.events.messages import Reply as Reply
    from unitledger.events.messages import Usage as Usage
    from unitledger.events.search_settings import Goal as Goal
    from unitledger.runtime.api import Job as Job
    from unitledger.runtime.api import Ledger as Ledger
    from unitledger.runtime.audit.bundles import export_job as export_job
    from unitledger.runtime.audit.bundles import import_bundle as import_bundle
    from unitledger.runtime.audit.bundles import open_bundle as open_bundle
    from unitledger.runtime.audit.diff import diff as diff
    from unitledger.runtime.audit.erasure import erase_document as erase_document
    from unitledger.runtime.audit.erasure import erase_item as erase_item
    from unitledger.runtime.audit.fork import fork as fork
    from unitledger.runtime.audit.retention import delete_job as delete_job
    from unitledger.runtime.audit.seals import make_key_pair as make_key_pair
    from unitledger.runtime.audit.seals import seal_job as seal_job
    from unitledger.runtime.audit.seals import verify_seals as verify_seals
    from unitledger.runtime.calibration.fitting import calibrate as calibrate
    from unitledger.runtime.calibration.fitting import save_calibration as save_calibration
    from unitledger.runtime.drop_in.in_memory import Merged as Merged
    from unitledger.runtime.drop_in.in_memory import merge as merge
    from unitledger.runtime.drop_in.logged import merge_file as merge_file
    from unitledger.runtime.evaluation.evaluate import evaluate as evaluate
    from unitledger.runtime.evaluation.gold import read_gold as read_gold
    from unitledger.runtime.evaluation.results import Evaluation as Evaluation
    from unitledger.runtime.fleet.placement import Ray as Ray
    from unitledger.runtime.jobfile.loading import load_job as load_job
    from unitledger.runtime.models.base import CallError as CallError
    from unitledger.runtime.models.base import Request as Request
    from unitledger.runtime.mqtt.bridge import run_bridge as run_bridge
    from unitledger.runtime.mqtt.sending import send_command as send_command
    from unitledger.runtime.mqtt.watching import watch_jobs as watch_jobs
    from unitledger.runtime.preflight.doctor import Diagnosis as Diagnosis
    from unitledger.runtime.preflight.doctor import adoctor as adoctor
    from unitledger.runtime.preflight.doctor import doctor as doctor
    from unitledger.runtime.preflight.estimate import Estimate as Estimate
    from unitledger.runtime.preflight.estimate import estimate as estimate
    from unitledger.runtime.report.page import write_report as write_report
    from unitledger.runtime.report.workbook import write_workbook as write_workbook
    from unitledger.runtime.search.best import best_job as best_job
    from unitledger.runtime.search.best import write_best as write_best
    from unitledger.runtime.search.optimize import create_search as create_search
    from unitledger.runtime.search.optimize import optimize as optimize
    from unitledger.runtime.search.report import SearchReport as SearchReport
    from unitledger.runtime.search.report import search_report as search_report
    from unitledger.runtime.views.provenance import Explanation as Explanation
    from unitledger.runtime.views.status import Status as Status
    from unitledger.runtime.views.table import Cell as Cell
    from unitledger.runtime.views.table import Row as Row

__version__ = "0.1.0"

# Each name loads on first use, so that a quick command stays quick.
_HOMES = {
    "CallError": "runtime.models.base",
    "Cell": "runtime.views.table",
    "Diagnosis": "runtime.preflight.doctor",
    "Estimate": "runtime.preflight.estimate",
    "Evaluation": "runtime.evaluation.results",
    "Explanation": "runtime.views.provenance",
    "Goal": "events.search_settings",
    "Job": "runtime.api",
    "Ledger": "runtime.api",
    "Merged": "runtime.drop_in.in_memory",
    "Ray": "runtime.fleet.placement",
    "Reply": "events.messages",
    "Request": "runtime.models.base",
    "Row": "runtime.views.table",
    "Status": "runtime.views.status",
    "Usage": "events.messages",
    "adoctor": "runtime.preflight.doctor",
    "calibrate": "runtime.calibration.fitting",
    "delete_job": "runtime.audit.retention",
    "diff": "runtime.audit.diff",
    "doctor": "runtime.preflight.doctor",
    "erase_document": "runtime.audit.erasure",
    "erase_item": "runtime.audit.erasure",
    "estimate": "runtime.preflight.estimate",
    "evaluate": "runtime.evaluation.evaluate",
    "export_job": "runtime.audit.bundles",
    "fork": "runtime.audit.fork",
    "import_bundle": "runtime.audit.bundles",
    "load_job": "runtime.jobfile.loading",
    "make_key_pair": "runtime.audit.seals",
    "merge": "runtime.drop_in.in_memory",
    "merge_file": "runtime.drop_in.logged",
    "open_bundle": "runtime.audit.bundles",
    "read_gold": "runtime.evaluation.gold",
    "run_bridge": "runtime.mqtt.bridge",
    "save_calibration": "runtime.calibration.fitting",
    "seal_job": "runtime.audit.seals",
    "send_command": "runtime.mqtt.sending",
    "verify_seals": "runtime.audit.seals",
    "watch_jobs": "runtime.mqtt.watching",
    "write_report": "runtime.report.page",
    "write_workbook": "runtime.report.workbook",
    "SearchReport": "runtime.search.report",
    "best_job": "runtime.search.best",
    "create_search": "runtime.search.optimize",
    "optimize": "runtime.search.optimize",
    "search_report": "runtime.search.report",
    "write_best": "runtime.search.best",
}
__all__ = ["InputError", "JobBusyError", "LogError", "UnitledgerError"]

if not TYPE_CHECKING:
    __all__.extend(name for name, home in _HOMES.items() if ".mqtt." not in home)  # those need an extra

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
