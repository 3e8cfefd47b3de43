"""Answers TensorFlow Serving's REST calls for an export."""

import contextlib
import socket
from pathlib import Path

import uvicorn

from tfdegen.errors import UserError
from tfdegen.server import app
from tfdegen.server.model import ServedModel


def serve(
    export_dir: Path,
    port: int = 8501,
    *,
    host: str = "127.0.0.1",
    batch_size: int = 16,
    max_body_mb: int = 32,
) -> None:
    """Prints the address to post to, and serves the newest version until it is interrupted.

    Args:
        export_dir: what `export` wrote, or one version in it.
        port: 0 takes any free one.
        host: the address to listen on. There is no authentication.
        batch_size: the most instances that the model runs at once.
        max_body_mb: larger requests are refused.
    """
    with _listen(host, port) as listener:
        model = ServedModel(export_dir)
        application = app.create(model, batch_size, max_body_mb)
        place = f"[{host}]" if ":" in host else host
        address = (
            f"http://{place}:{listener.getsockname()[1]}/v1/models/{export_dir.resolve().name}"
        )
        print(f"serving {model.folder} at {address}:predict", flush=True)
        config = uvicorn.Config(
            application, log_config=None, access_log=False, timeout_graceful_shutdown=30
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise UserError("--host is empty; give an address, such as 127.0.0.1")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise UserError(f"cannot listen: {error}; choose another --port or --host") from None
    # Or each reply's body would wait 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
