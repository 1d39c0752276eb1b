"""All that a job's items share while it runs: endpoints, tools, unit maps and checks."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from unitledger.errors import InputError
from unitledger.events.header import Header
from unitledger.events.settings import Settings
from unitledger.operators.units.base import UnitMap
from unitledger.runtime import models
from unitledger.runtime.checks import Checks
from unitledger.runtime.opening import Opener
from unitledger.runtime.prompts import PromptKit
from unitledger.runtime.replies import unit_map
from unitledger.runtime.scheduling.endpoint import Endpoint
from unitledger.runtime.scheduling.reuse import runnable
from unitledger.runtime.tools import Toolbox, check_tools, open_toolbox
from unitledger.runtime.user_code import UserCode


@dataclass(frozen=True)
class Services:
    endpoints: Mapping[str, Endpoint]  # none in a job that may make no call
    unit_maps: Mapping[str, UnitMap]  # by role
    toolbox: Toolbox
    checks: Checks
    prompts: PromptKit
    opener: Opener


@asynccontextmanager
async def open_services(header: Header, code: UserCode, opener: Opener) -> AsyncIterator[Services]:
    settings = runnable(header.settings)
    async with AsyncExitStack() as stack:
        endpoints = {
            name: Endpoint(name, model, await stack.enter_async_context(models.connect(model, code)))
            for name, model in settings.models_in_use.items()
            if settings.reuse.live
        }
        yield Services(
            endpoints,
            {name: unit_map(role.units, code) for name, role in settings.roles.items()},
            await stack.enter_async_context(open_toolbox(settings, code)),
            Checks(settings, code),
            PromptKit(header),
            opener,
        )


def check_services(settings: Settings, code: UserCode) -> None:
    """Find a missing key, package or function before the job is logged."""
    settings = runnable(settings)
    for name, model in settings.models_in_use.items() if settings.reuse.live else ():
        try:
            models.check(model, code)
        except InputError as error:
            raise InputError(f"models.{name}: {error}") from error
    for role in settings.roles.values():
        unit_map(role.units, code)
    Checks(settings, code)
    check_tools(settings, code)
