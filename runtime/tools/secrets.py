"""Keeping the credentials that a job file names out of what its tools say."""

import os
import re

from unitledger.events.settings import Settings
from unitledger.runtime.models.keys import HIDDEN

_SECRET_NAME = re.compile("key|token|secret|passw|credential|auth", re.IGNORECASE)
_SHORTEST = 8  # hiding a stand-in such as "none" would damage results


class Secrets:
    def __init__(self, settings: Settings) -> None:
        names = [model.api_key_env for model in settings.models.values()]
        for tool in settings.tools.values():
            names += [tool.api_key_env, *filter(_SECRET_NAME.search, tool.env)]
        values = {os.environ.get(name, "").strip() for name in names}
        self._values = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, HIDDEN)
        return text
