"""A Python function as a check. It runs inside the runner, with no sandbox."""

import inspect
from copy import deepcopy
from pathlib import Path

import anyio

from unitledger.errors import InputError
from unitledger.operators.constraints import Constraint
from unitledger.runtime.checks.base import LONGEST_OBJECTION, Check, Table, too_slow
from unitledger.runtime.user_code import Function, awaitable, describe


def python_check(constraint: Constraint, function: Function) -> Check:
    signature, call = inspect.signature(function), awaitable(function)
    wants_fields = "fields" in signature.parameters
    try:
        signature.bind({}, **{"fields": {}} if wants_fields else {})
    except TypeError:
        raise InputError(f"{constraint.function} must take (values) or (values, fields)") from None

    async def check(values: Table, fields: Table) -> str:
        with anyio.move_on_after(constraint.timeout_s) as limit:
            try:
                # Copies, as the originals are the item's state.
                answer = await call(deepcopy(values), **{"fields": deepcopy(fields)} if wants_fields else {})
            except (ImportError, NameError) as error:
                if not _raised_by_values(error):
                    raise InputError(f"the check cannot run: {describe(error)}") from error
                return describe(error)
            except (Exception, SystemExit) as error:
                return describe(error)
        return too_slow(constraint) if limit.cancelled_caught else _objection(answer)

    return check


def _raised_by_values(error: BaseException) -> bool:
    """Whether it comes from code that the check ran with `exec`, which has no file."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    name = traceback.tb_frame.f_code.co_filename if traceback else ""
    return not name.startswith("<frozen") and not Path(name).is_file()


def _objection(answer: object) -> str:
    if answer is None or isinstance(answer, str):
        return (answer or "").strip()[:LONGEST_OBJECTION]
    if type(answer).__name__ != "bool":  # NumPy's is no subclass of Python's
        raise InputError(f"the check returned a {type(answer).__name__}, not True, False, None or a message")
    return "" if answer else "the check failed"
