"""The routes. Every failure is answered with `{"error": ...}`, as TensorFlow Serving does."""

import asyncio
import concurrent.futures
import json
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tfdegen import machine
from tfdegen.errors import UserError
from tfdegen.server.batching import Batcher
from tfdegen.server.model import ServedModel
from tfdegen.server.protocol import Prediction

# With the limit on a body, this bounds the memory that waiting requests hold.
MOST_REQUESTS = 128
_SECONDS_TO_SEND = 60
_USAGE = "POST to /v1/models/NAME:predict, or GET /v1/models/NAME or /v1/models/NAME/metadata"


def create(model: ServedModel, batch_size: int, max_body_mb: int) -> Starlette:
    """An ASGI application that answers for `model` under any name."""
    calls = _Calls(model, batch_size, max_body_mb)
    routes = [
        Route(f"/v1/models/{{name}}{version}{call}", handler, methods=[method])
        for version in ("/versions/{version}", "")
        for call, handler, method in [
            (":predict", calls.predict, "POST"),
            ("/metadata", calls.metadata, "GET"),
            ("", calls.status, "GET"),
        ]
    ]
    handlers: dict[Any, Any] = dict.fromkeys([HTTPException, UserError, Exception], _failure)
    return Starlette(routes=routes, exception_handlers=handlers)


class _Calls:
    def __init__(self, model: ServedModel, batch_size: int, max_body_mb: int) -> None:
        self._model, self._max_body_mb = model, max_body_mb
        self._batcher = Batcher(model.predict, batch_size)
        self._room = asyncio.Semaphore(MOST_REQUESTS)
        # Few at once, since a large picture takes much memory while it is decoded.
        streams = min(machine.cores(), machine.MOST_STREAMS)
        self._readers = concurrent.futures.ThreadPoolExecutor(streams)

    async def predict(self, request: Request) -> Response:
        self._require_version(request)
        if self._room.locked():
            raise HTTPException(503, f"{MOST_REQUESTS} requests are waiting; try again shortly")
        async with self._room:
            loop, body = asyncio.get_running_loop(), await self._body(request)
            asked = await loop.run_in_executor(
                self._readers, Prediction.parse, body, self._model.signatures
            )
            inputs = await loop.run_in_executor(self._readers, self._model.prepare, asked.inputs)
            return _json(asked.reply(await self._batcher(asked.signature, inputs)))

    async def status(self, request: Request) -> Response:
        self._require_version(request)
        status = {"error_code": "OK", "error_message": ""}
        state = {"version": self._model.version, "state": "AVAILABLE", "status": status}
        return _json({"model_version_status": [state]})

    async def metadata(self, request: Request) -> Response:
        self._require_version(request)
        name, model = request.path_params["name"], self._model
        spec = {"name": name, "signature_name": "", "version": model.version}
        metadata = {"signature_def": {"signature_def": model.describe()}, "tfdegen": model.note}
        return _json({"model_spec": spec, "metadata": metadata})

    def _require_version(self, request: Request) -> None:
        if request.path_params.get("version", self._model.version) != self._model.version:
            raise HTTPException(404, f"only version {self._model.version} is being served")

    async def _body(self, request: Request) -> bytes:
        limit, body = self._max_body_mb * 10**6, bytearray()
        try:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                if (size := int(request.headers.get("content-length", 0))) <= limit:
                    async for chunk in request.stream():
                        body += chunk
                        if (size := len(body)) > limit:
                            break
        except TimeoutError, ClientDisconnect:
            raise HTTPException(408, f"send the body within {_SECONDS_TO_SEND} seconds") from None
        if size > limit:
            raise HTTPException(
                413,
                f"the body is over the limit of {self._max_body_mb} MB; send fewer or smaller "
                "images, or raise the server's --max_body_mb",
            )
        return bytes(body)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        is_routing = error.detail in ("Not Found", "Method Not Allowed")
        return _json({"error": _USAGE if is_routing else error.detail}, error.status_code)
    if isinstance(error, UserError):
        return _json({"error": str(error)}, 400)
    return _json({"error": "the server failed; its log says why"}, 500)


def _json(document: Any, status: int = 200) -> Response:
    """In ASCII, since a request may hold text that UTF-8 cannot, and an error may quote it."""
    return Response(json.dumps(document), status, media_type="application/json")
