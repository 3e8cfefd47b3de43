"""The share of a training step's CPU time that goes to making its scenes.

python -m benchmarks.data_share
"""

import time
from pathlib import Path

import numpy as np
import tabulate

from tfdegen import config, machine
from tfdegen.store.runs import Run

_CONFIGS = ("recognition", "oneshape", "multishape", "multishape_best", "demo")
# Scenes are made in blocks, and these steps span whole ones.
_WARM_UP, _STEPS = 64, 256


def measure(name: str) -> dict[str, object]:
    from tfdegen.tasks import catalogue
    from tfdegen.training import step, strategies

    chosen, strategy = config.load(f"shapeworld/{name}"), strategies.create()
    with strategy.scope():
        task = catalogue.create(Run(Path(), chosen, None, {}))
    advance, size = step.Step(task, chosen.training, strategy), chosen.training.batch_size
    for number in range(_WARM_UP):
        advance(task.training_batch(np.arange(size) + size * number), number, False)
    start, data = time.process_time(), 0.0
    for number in range(_WARM_UP, _WARM_UP + _STEPS):
        before = time.process_time()
        batch = task.training_batch(np.arange(size) + size * number)
        data += time.process_time() - before
        advance(batch, number, False)
    whole = time.process_time() - start
    return {"config": name, "step ms": 1000 * whole / _STEPS, "data share": data / whole}


if __name__ == "__main__":
    machine.prepare()
    machine.start_tensorflow_with_onednn()
    print(tabulate.tabulate(map(measure, _CONFIGS), "keys", floatfmt=".3f"))
