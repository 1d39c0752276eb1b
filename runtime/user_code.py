"""Finding and calling the functions that a job file names. Reading a log never comes here."""

import importlib
import importlib.util
import inspect
import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import anyio

from unitledger.errors import InputError, did_you_mean

Function = Callable[..., Any]
GIVEN = "python:"  # marks a function that was passed as an object, and so cannot be imported


class UserCode:
    def __init__(self, folder: Path, given: Mapping[str, Function]) -> None:
        self.folder, self.given = folder, given

    def load(self, reference: str) -> Function:
        """`reference` is "module:name" or "file.py:name", found from the job's folder."""
        if reference in self.given:
            return self.given[reference]
        if reference.startswith(GIVEN):
            raise InputError(f"{reference} was passed as a Python object: pass the job to resume() again")
        place, _, name = reference.rpartition(":")
        if not place:
            raise InputError(f'{reference!r} should be "module:function" or "file.py:function"')
        try:
            module = self._import(place)
        except Exception as error:
            raise InputError(f"cannot import {place}: {describe(error)}") from error
        function: Function | None = getattr(module, name, None)
        if function is None or not callable(function):
            known = [key for key, value in vars(module).items() if callable(value)]
            raise InputError(f"{place} has no function {name!r}. {did_you_mean(name, known)}")
        return function

    def _import(self, place: str) -> ModuleType:
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))  # so that the file can import its neighbours
        path = self.folder / (place if place.endswith(".py") else f"{place}.py")
        if not place.endswith(".py") and not path.is_file():
            return importlib.import_module(place)
        # Named by path and content: two jobs may each have a `model.py`, and one may be edited.
        name = f"_unitledger_user_{sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None
            assert spec.loader is not None
            sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def is_async(function: Function) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def awaitable(function: Function) -> Function:
    """A synchronous function runs in a thread, which a cancellation abandons: it cannot be stopped."""
    if is_async(function):
        return function
    unlimited = anyio.CapacityLimiter(math.inf)  # callers have limits of their own

    async def in_thread(*arguments: Any, **keywords: Any) -> Any:
        call = partial(function, *arguments, **keywords)
        result = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=unlimited)
        return await result if inspect.isawaitable(result) else result

    return in_thread


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:1000]
