"""An MCP server built on the official SDK. It serves on standard streams, or over HTTP through `serving`."""

import os
import socket
import threading
from contextlib import contextmanager

from mcp.server.mcpserver import MCPServer


def build():
    server = MCPServer("registry", log_level="CRITICAL")

    @server.tool()
    def capital(country: str) -> str:
        """Find a country's capital."""
        return {"Peru": "The capital is Lima."}[country]

    @server.tool(name="show.variable")
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool()
    def crash() -> str:
        os._exit(1)

    @server.tool()
    def wipe() -> str:
        return "wiped"

    return server


@contextmanager
def serving():
    """Yields the URL, and a set that gathers the authorization headers."""
    import uvicorn

    app, tokens = build().streamable_http_app(), set()

    async def watched(scope, receive, send):
        if scope["type"] == "http":
            tokens.add(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(watched, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", tokens
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    build().run()
