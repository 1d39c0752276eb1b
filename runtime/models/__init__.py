"""Model clients. A provider is a module of this package with `check` and `connect`."""

import importlib
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from typing import Protocol, cast

from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import Client
from unitledger.runtime.models.function import FunctionClient
from unitledger.runtime.user_code import UserCode


class _Provider(Protocol):
    def check(self, model: Model, folder: Path) -> None:
        """Raise InputError for what can be seen to be wrong without a call."""

    def connect(self, model: Model, folder: Path) -> AbstractAsyncContextManager[Client]: ...


def check(model: Model, code: UserCode) -> None:
    if model.provider == "function":
        code.load(model.function)
    else:
        _provider(model).check(model, code.folder)


def connect(model: Model, code: UserCode) -> AbstractAsyncContextManager[Client]:
    if model.provider == "function":
        return nullcontext(FunctionClient(code.load(model.function)))
    return _provider(model).connect(model, code.folder)


def _provider(model: Model) -> _Provider:
    name = "openai" if model.provider == "azure" else model.provider
    return cast(_Provider, importlib.import_module(f"{__name__}.{name}"))
