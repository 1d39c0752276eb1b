"""Running the Python and command checks that a job's constraints name."""

from unitledger.events.decisions import CheckRequested
from unitledger.events.facts import ItemOpened
from unitledger.events.settings import Settings
from unitledger.runtime.user_code import UserCode


class Checks:
    def __init__(self, settings: Settings, code: UserCode) -> None:
        self._settings = settings

    async def run(self, check: CheckRequested, item: ItemOpened) -> str:
        """The check's objection to the values, or nothing if they pass."""
        raise NotImplementedError
