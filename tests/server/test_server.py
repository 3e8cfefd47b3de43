"""`tfdegen serve`, on loopback, with a SavedModel whose answers are known."""

import asyncio
import base64
import concurrent.futures
import contextlib
import http.client
import io
import json
import socket
import threading

import numpy as np
import pytest
import tensorflow as tf
import uvicorn
from PIL import Image

from tfdegen.errors import UserError
from tfdegen.images.decoding import decode_batch
from tfdegen.server import app
from tfdegen.server.batching import Batcher
from tfdegen.server.model import ServedModel
from tfdegen.store import exports

PREDICT = "/v1/models/captioner:predict"


def picture(red, kind="PNG"):
    buffer = io.BytesIO()
    Image.new("RGB", (9, 5), (red, 0, 0)).save(buffer, kind)
    return {"b64": base64.b64encode(buffer.getvalue()).decode()}


def instance(red=1, **changes):
    return {"image": picture(red), "inference_dropout": 0.5, "seed": 0} | changes


@pytest.fixture(scope="module")
def export_dir(tmp_path_factory):
    def redness(image):
        return tf.cast(decode_batch(image, 4)[:, 0, 0, 0], tf.int64)

    def default(image, inference_dropout, seed):
        with tf.control_dependencies([tf.Assert(tf.reduce_all(inference_dropout <= 1), ["high"])]):
            return {"caption": "é " + tf.as_string(redness(image) + seed), "over_length": seed > 0}

    def traced(function, **types):
        specs = [tf.TensorSpec([None], kind, name) for name, kind in types.items()]
        return tf.function(function, specs, autograph=False)

    signatures = {
        "serving_default": traced(
            default, image=tf.string, inference_dropout=tf.float32, seed=tf.int64
        ),
        "from_image": traced(lambda image: {"red": redness(image)}, image=tf.string),
    }
    folder = tmp_path_factory.mktemp("exports")
    tf.saved_model.save(tf.Module(), str(folder / "10"), signatures)
    exports.write_note(folder / "10", {"image_size": 4})
    for unfinished in ("9", "11"):
        (folder / unfinished).mkdir()
    return folder


@contextlib.contextmanager
def serving(export_dir):
    """Yields a function that makes one call to a server on a free port."""
    application = app.create(ServedModel(export_dir), batch_size=4, max_body_mb=1)
    server = uvicorn.Server(uvicorn.Config(application, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def call(body=None, path=PREDICT, headers=None):
            connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
            with contextlib.closing(connection):
                encoded = json.dumps(body) if isinstance(body, dict) else body
                connection.request("GET" if body is None else "POST", path, encoded, headers or {})
                response = connection.getresponse()
                return response.status, json.load(response)

        try:
            yield call
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def call(export_dir):
    with serving(export_dir) as call:
        yield call


def test_rows_and_columns_are_answered_in_their_own_form(call):
    rows = [instance(red, seed=100) for red in range(9)]
    captions = [f"é {100 + red}" for red in range(9)]
    expected = [{"caption": caption, "over_length": True} for caption in captions]
    assert call({"instances": rows}) == (200, {"predictions": expected})
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert call({"inputs": columns})[1] == {
        "outputs": {"caption": captions, "over_length": [True] * 9}
    }


def test_an_image_alone_finds_its_signature(call):
    assert call({"instances": [picture(7)]})[1] == {"predictions": [7]}
    named = {"signature_name": "from_image", "instances": [{"image": picture(8, "TIFF")}]}
    assert call(named, "/v1/models/x/versions/10:predict")[1] == {"predictions": [8]}


def test_status_and_metadata(call):
    (status,) = call(path="/v1/models/captioner")[1]["model_version_status"]
    assert (status["version"], status["state"]) == ("10", "AVAILABLE")
    metadata = call(path="/v1/models/captioner/metadata")[1]["metadata"]
    inputs = metadata["signature_def"]["signature_def"]["serving_default"]["inputs"]
    assert inputs["seed"] == {"dtype": "DT_INT64", "tensor_shape": {"dim": [{"size": "-1"}]}}
    assert call(path="/v1/models/captioner/versions/9")[0] == 404
    assert "POST to" in call(path="/")[1]["error"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ({}, 'either "instances" or "inputs"'),
        ({"instances": []}, "1 to 256 instances"),
        ({"instances": [instance()] * 257}, "1 to 256 instances"),
        ({"instances": [instance(), {"image": picture(1)}]}, "the same inputs"),
        ({"instances": [{"picture": 1}]}, "serving_default takes image, inference_dropout, seed"),
        ({"signature_name": "\ud800", "instances": [instance()]}, "no signature '\ud800'"),
        ({"instances": [instance(seed=0.5)]}, "'seed' must be a whole number"),
        ({"instances": [instance(seed=2**70)]}, "'seed' must be a whole number"),
        ({"instances": [instance(inference_dropout=float("nan"))]}, "must be a finite number"),
        ({"instances": [instance(inference_dropout=2)]}, "high"),
        ({"instances": [instance(image={"b64": "a"})]}, "BASE64"),
        ({"instances": [instance(), instance(image="cat.jpg")]}, "image 1 is undecodable"),
        ({"inputs": {"image": [picture(1)], "inference_dropout": [0], "seed": [0, 1]}}, "as many"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_mistake_is_explained(call, body, message):
    status, reply = call(body)
    assert status == 400
    assert message in reply["error"]


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(call):
    assert call("", headers={"Content-Length": "1000001"})[0] == 413
    status, reply = call(iter([b" " * 1_000_001]))
    assert (status, "--max_body_mb" in reply["error"]) == (413, True)


def test_concurrent_clients_get_their_own_answers(call):
    def ask(red):
        return call({"instances": [instance(red, inference_dropout=2 * (red % 7 == 0))]})

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for red, (status, reply) in enumerate(pool.map(ask, range(48))):
            assert status == (200 if red % 7 else 400)
            assert red % 7 == 0 or reply["predictions"][0]["caption"] == f"é {red}"


def test_waiting_requests_share_a_batch_and_not_their_mistakes():
    batches, started, all_sent = [], threading.Event(), threading.Event()

    def predict(signature, inputs):
        started.set()
        all_sent.wait()
        batches.append(inputs["x"].tolist())
        if 3 in inputs["x"]:
            raise UserError("three")
        return {"y": 10 * inputs["x"]}

    async def send():
        batcher, tasks = Batcher(predict, 3), []
        for number in range(7):
            tasks.append(asyncio.create_task(batcher("s", {"x": np.array([number])})))
            await asyncio.sleep(0)
            started.wait()
        all_sent.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    results = [str(r) if isinstance(r, UserError) else r["y"].item() for r in asyncio.run(send())]
    assert results == [0, 10, 20, "three", 40, 50, 60]
    assert batches == [[0], [1, 2, 3], [1], [2], [3], [4, 5, 6]]


def test_the_command_refuses_a_taken_port_and_a_folder_with_no_export(tfdegen, export_dir):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port={taken.getsockname()[1]}"
        status, _, errors = tfdegen("serve", f"--export_dir={export_dir}", port)
    assert (status, "choose another --port" in errors) == (2, True)
    assert "holds no SavedModel" in tfdegen("serve", f"--export_dir={export_dir / '9'}")[2]
