"""Long, supervised LLM jobs: many models propose, code admits, and a log explains every cell."""

from importlib import import_module
from typing import TYPE_CHECKING

from unitledger.errors import InputError, JobBusyError, LogError, UnitledgerError

if TYPE_CHECKING:
    from unitledger.events.messages import Reply as Reply
    from unitledger.events.messages import Usage as Usage
    from unitledger.runtime.api import Job as Job
    from unitledger.runtime.api import Ledger as Ledger
    from unitledger.runtime.doctor import Diagnosis as Diagnosis
    from unitledger.runtime.doctor import adoctor as adoctor
    from unitledger.runtime.doctor import doctor as doctor
    from unitledger.runtime.drop_in.in_memory import Merged as Merged
    from unitledger.runtime.drop_in.in_memory import merge as merge
    from unitledger.runtime.drop_in.logged import merge_file as merge_file
    from unitledger.runtime.estimate import Estimate as Estimate
    from unitledger.runtime.estimate import estimate as estimate
    from unitledger.runtime.evaluation.evaluate import evaluate as evaluate
    from unitledger.runtime.evaluation.results import Evaluation as Evaluation
    from unitledger.runtime.fleet.placement import Ray as Ray
    from unitledger.runtime.jobfile.loading import load_job as load_job
    from unitledger.runtime.models.base import CallError as CallError
    from unitledger.runtime.models.base import Request as Request
    from unitledger.runtime.views.provenance import Explanation as Explanation
    from unitledger.runtime.views.status import Status as Status
    from unitledger.runtime.views.table import Cell as Cell
    from unitledger.runtime.views.table import Row as Row

__version__ = "0.1.0"

# Each name loads on first use, so that a quick command stays quick.
_HOMES = {
    "CallError": "runtime.models.base",
    "Cell": "runtime.views.table",
    "Diagnosis": "runtime.doctor",
    "Estimate": "runtime.estimate",
    "Evaluation": "runtime.evaluation.results",
    "Explanation": "runtime.views.provenance",
    "Job": "runtime.api",
    "Ledger": "runtime.api",
    "Merged": "runtime.drop_in.in_memory",
    "Ray": "runtime.fleet.placement",
    "Reply": "events.messages",
    "Request": "runtime.models.base",
    "Row": "runtime.views.table",
    "Status": "runtime.views.status",
    "Usage": "events.messages",
    "adoctor": "runtime.doctor",
    "doctor": "runtime.doctor",
    "estimate": "runtime.estimate",
    "evaluate": "runtime.evaluation.evaluate",
    "load_job": "runtime.jobfile.loading",
    "merge": "runtime.drop_in.in_memory",
    "merge_file": "runtime.drop_in.logged",
}
__all__ = ["InputError", "JobBusyError", "LogError", "UnitledgerError"]

if not TYPE_CHECKING:
    __all__.extend(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
