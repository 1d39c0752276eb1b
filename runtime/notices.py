"""Warnings for whoever runs a job. They go to the standard logger `unitledger`, so to standard error."""

import logging
from functools import cache
from typing import Any


@cache
def _logger() -> Any:
    import structlog

    # The renderer quotes each value, so a document's escape sequences never reach a terminal.
    renderer = structlog.processors.KeyValueRenderer(key_order=["event"])
    return structlog.wrap_logger(
        logging.getLogger("unitledger"), processors=[renderer], wrapper_class=structlog.stdlib.BoundLogger
    )


def warn(message: str, **details: object) -> None:
    _logger().warning(message, **details)
