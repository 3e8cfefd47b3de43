"""Times each job beside its peers, in turn. `ours` and `peer` are rates, so higher is faster."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tabulate
from absl import flags

from benchmarks import generate, whole
from tfdegen import binary
from tfdegen.errors import UserError

# Each row's unit, then our side and the peers, as a module, a function and its arguments.
ROWS = {
    "encode": ("images", "ours encode", "keras_peers encode", "torch_peers encode"),
    "train_captioner": (
        "tokens",
        "ours train flickr8k",
        "keras_peers train flickr8k",
        "torch_peers train flickr8k",
    ),
    "train_captioner_paper": (
        "tokens",
        "ours train paper",
        "keras_peers train paper",
        "torch_peers train paper",
    ),
    "decode": ("captions", "ours decode 0", "torch_peers decode 0"),
    "decode_dropout": ("captions", "ours decode 0.2", "torch_peers decode 0.2"),
    "sweep": ("conditions", "ours sweep", "torch_peers sweep"),
    "train_agreement": ("examples", "ours train agreement", "keras_peers train_agreement"),
    "serve": ("requests", "ours serve", "keras_peers serve"),
}
_TOLERANCE = 1e-3
Result = dict[str, Any]


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("rows", [*ROWS, "generate"], "Which to run.", values)
    flags.DEFINE_string("workdir", "runs/bench", "Keeps the inputs between runs.", values)
    flags.DEFINE_list(
        "runs", [], "Two trained flickr8k_gru runs, in place of invented ones.", values
    )
    flags.DEFINE_integer("rounds", 3, "How often the sides take turns.", 1, flag_values=values)
    flags.DEFINE_bool("json", False, "Print one JSON object.", values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    folder = Path(values.workdir)
    results: dict[str, Result] = {}
    if unknown := set(values.rows) - {*ROWS, "generate"}:
        raise UserError(f"no row {unknown.pop()}; use {', '.join(ROWS)} or generate")
    if set(values.rows) & set(ROWS) and not (folder / "vgg16.npz").exists():
        _side(folder, "materials", "prepare", *values.runs)
    for name in values.rows:
        results |= _generate() if name == "generate" else _compare(name, folder, values.rounds)
    if values.json:
        binary.print_json(results)
    else:
        rows = [{"name": name, **result} for name, result in results.items()]
        print(tabulate.tabulate(rows, "keys", floatfmt=".4g"))


def _side(folder: Path, *words: str) -> Result:
    usage = whole.run("benchmarks.side", folder, *words)
    timing = json.loads(usage.output.splitlines()[-1])
    return timing | {"side": words[0].split("_")[0], "gigabytes": usage.gigabytes}


def _compare(name: str, folder: Path, rounds: int) -> dict[str, Result]:
    unit, *sides = ROWS[name]
    # Several turns each, so that a slow minute on a shared machine does not fall on one side.
    turns = [
        [_side(folder, *side.split()) for side in sides]
        for _ in range(1 if name == "sweep" else rounds)
    ]
    ours, *peers = (
        own[0] | {"seconds": [seconds for turn in own for seconds in turn["seconds"]]}
        for own in zip(*turns, strict=True)
    )
    for peer in peers:
        if np.asarray(ours["answer"]).dtype.kind == "f":
            np.testing.assert_allclose(ours["answer"], peer["answer"], rtol=0, atol=_TOLERANCE)
        else:
            np.testing.assert_array_equal(ours["answer"], peer["answer"])

    def at(percentile: float) -> Result:
        def rate(side: Result) -> float:
            return side["work"] / float(np.percentile(side["seconds"], percentile))

        peer = max(peers, key=rate)
        rates = {"ours": rate(ours), "peer": rate(peer), "ratio": rate(ours) / rate(peer)}
        memory = {"ours_gb": ours["gigabytes"], "peer_gb": peer["gigabytes"]}
        return rates | {"unit": f"{unit}/s", "fastest_peer": peer["side"]} | memory

    return {name: at(50)} | ({"serve_p99": at(99)} if name == "serve" else {})


def _generate() -> dict[str, Result]:
    """A row for each family; `generate` itself repeats `multishape`."""
    families = {name: row | {"unit": "instances/CPU-s"} for name, row in generate.measure().items()}
    return {"generate": families["multishape"]} | {f"generate_{n}": r for n, r in families.items()}


if __name__ == "__main__":
    sys.exit(binary.execute("python -m benchmarks", sys.modules[__name__], sys.argv[1:]))
