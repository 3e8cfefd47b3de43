"""Holds `tfdegen serve` under concurrent clients on loopback, and checks every caption.

    python -m benchmarks.server_load --workdir=runs/siglip --images=flickr8k/images

It exports the run to a temporary folder, starts its own server on a free port, and prints one JSON
object. Each client sends its next request when it has the answer to its last.
"""

import base64
import concurrent.futures
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from absl import flags

from tfdegen import binary

_MOST_REQUESTS_EACH = 20_000
_TFDEGEN = [sys.executable, "-m", "tfdegen"]


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "A trained captioner.", values, required=True)
    flags.DEFINE_string("images", None, "A folder of image files.", values, required=True)
    flags.DEFINE_integer("count", 64, "How many of the images to send.", 1, 1000, values)
    flags.DEFINE_integer("clients", 8, "How many send at once.", 1, 64, values)
    flags.DEFINE_integer("seconds", 60, "For how long.", 1, 600, values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    paths, workdir = sorted(Path(values.images).iterdir())[: values.count], values.workdir
    lesion = {"inference_dropout": 0.2, "seed": 7}
    command = [*_TFDEGEN, "caption", f"--workdir={workdir}"]
    command += [f"--{name}={value}" for name, value in lesion.items()]
    printed = subprocess.check_output([*command, *paths], text=True)
    cases = []
    for path, line in zip(paths, printed.splitlines(), strict=True):
        instance = {"image": {"b64": base64.b64encode(path.read_bytes()).decode()}, **lesion}
        cases.append((json.dumps({"instances": [instance]}), line.split("\t")[1]))

    with tempfile.TemporaryDirectory() as scratch:
        folder = f"--export_dir={scratch}"
        subprocess.check_output([*_TFDEGEN, "export", f"--workdir={workdir}", folder])
        command = [*_TFDEGEN, "serve", folder, "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline() if server.stdout else ""
                (port,) = re.findall(r"127\.0\.0\.1:(\d+)", address)
                binary.print_json(_measure(int(port), cases, values.clients, values.seconds))
            finally:
                server.terminate()


def _measure(port: int, cases: list[tuple[str, str]], clients: int, seconds: int) -> dict:
    def ask(connection: http.client.HTTPConnection, number: int) -> tuple[float, str]:
        (body, expected), start = cases[number % len(cases)], time.perf_counter()
        try:
            connection.request("POST", "/v1/models/captioner:predict", body)
            (answer,) = json.load(connection.getresponse())["predictions"]
            outcome = "equal" if answer["caption"] == expected else "different"
        except OSError, http.client.HTTPException, ValueError, KeyError:
            connection.close()
            outcome = "errors"
        return time.perf_counter() - start, outcome

    def client(first: int, most: int) -> list[tuple[float, str]]:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        deadline = time.perf_counter() + seconds
        results: list[tuple[float, str]] = []
        while len(results) < most and time.perf_counter() < deadline:
            results.append(ask(connection, first + clients * len(results)))
        connection.close()
        return results

    # The first request builds the graph; the later ones give a lone client's latency.
    alone = [latency for latency, _ in client(0, 6)]
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        everyone = pool.map(client, range(clients), [_MOST_REQUESTS_EACH] * clients)
        latencies, outcomes = zip(*(result for each in everyone for result in each), strict=True)
    median, slowest = 1000 * np.percentile(latencies, [50, 99])
    return {
        "clients": clients,
        "requests": len(outcomes),
        **{name: outcomes.count(name) for name in ("equal", "different", "errors")},
        "requests_per_second": round(len(outcomes) / (time.perf_counter() - start), 1),
        "median_ms": round(median),
        "p99_ms": round(slowest),
        "one_client_median_ms": round(1000 * np.median(alone[1:] or alone)),
    }


if __name__ == "__main__":
    sys.exit(binary.execute("benchmarks.server_load", sys.modules[__name__], sys.argv[1:]))
