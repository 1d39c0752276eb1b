"""Starting Ray on this machine alone, so that it opens no port to the network and calls nobody."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, it keeps Ray to loopback on any system
}


@contextmanager
def private_cluster() -> Iterator[None]:
    """Ray nodes that are started in this block stay on loopback."""
    with (
        mock.patch.dict(os.environ, _ENVIRONMENT),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", new=False),  # read when Ray was imported
        # Ray's API server asks the clouds' metadata addresses where it runs, even with usage statistics off.
        # No setting stops that, and actors do not need the server.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield
