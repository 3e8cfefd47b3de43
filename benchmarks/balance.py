"""How well the label of a ShapeWorld example can be guessed from its caption or its world alone.

Each classifier is a logistic regression, fitted on one seed's examples and scored on another's.
"""

import sys
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from tfdegen.formats import schema
from tfdegen.shapeworld import Batch, Dataset, split_words

Features = list[Hashable]


def caption_features(batch: Batch) -> list[Features]:
    """Words, their places, pairs and triples of them, the length, and the whole sentence."""
    rows = []
    for sentence in batch.captions:
        words = split_words(sentence)
        runs = [tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1)]
        rows.append([*runs, *enumerate(words), len(words), sentence])
    return rows


def world_features(batch: Batch) -> list[Features]:
    """The count, the variety, how much is lit, and each object's attributes in coarse steps."""
    worlds = batch.worlds
    cell = (worlds.center * 4).astype(int) @ [1, 4]
    steps = [worlds.shade * 5 + 5, worlds.size[..., 0] * 40, worlds.rotation * 8]
    table = np.stack([worlds.combination, worlds.color, worlds.shape, cell, *steps], -1).astype(int)
    lit = np.count_nonzero(batch.images.reshape(len(batch), -1), axis=1) // 100
    rows: list[Features] = []
    for objects, count, pixels in zip(table.tolist(), worlds.count.tolist(), lit, strict=True):
        attributes = [pair for entry in objects[:count] for pair in enumerate(entry)]
        variety = [("kinds", n, len({entry[n] for entry in objects[:count]})) for n in range(3)]
        rows.append([*attributes, *variety, ("count", count), ("lit", pixels)])
    return rows


def accuracy(rows: Sequence[Features], labels: np.ndarray) -> float:
    """Fits on the first half, and scores the second."""
    numbers: dict[Hashable, int] = {}
    columns = [numbers.setdefault(feature, len(numbers)) for row in rows for feature in row]
    starts = np.cumsum([0, *map(len, rows)])
    table = scipy.sparse.csr_matrix((np.ones(len(columns)), columns, starts))
    half = len(rows) // 2
    seen, signs = table[:half], labels[:half] * 2.0 - 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (seen @ weights)
        slope = seen.T @ (-signs * scipy.special.expit(-margins)) + 2 * weights
        return np.logaddexp(0, -margins).sum() + weights @ weights, slope

    fitted = scipy.optimize.minimize(
        loss, np.zeros(len(numbers)), jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    return float(np.mean((table[half:] @ fitted.x > 0) == labels[half:]))


def measure(dataset: Dataset, count: int = 20_000, split: str = "train") -> dict[str, float]:
    captions, worlds, labels = [], [], []
    for seed in (0, 1):
        for batch in dataset.batches(1024, count=count, seed=seed, split=split):
            captions += caption_features(batch)
            worlds += world_features(batch)
            labels += batch.labels.tolist()
    truth = np.array(labels)
    return {"caption_only": accuracy(captions, truth), "world_only": accuracy(worlds, truth)}


def main() -> None:
    bundled = sorted(path.stem for path in (schema.BUNDLED / "datasets").glob("*.yaml"))
    print(f"{'accuracy':<16}{'caption only':>14}{'world only':>12}")
    for name in sys.argv[1:] or bundled:
        scores = measure(Dataset.load(name))
        print(f"{name:<16}{scores['caption_only']:>14.1%}{scores['world_only']:>12.1%}", flush=True)


if __name__ == "__main__":
    main()
