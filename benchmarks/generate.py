"""ShapeWorld instances (image, English and label) per CPU-second, beside a plain Pillow generator.

The peer makes one world at a time, with the same numbers and sizes of objects. It has less to do:
it says only "There is a red square", keeps only centres apart, and does not balance its labels.
"""

import math
import random
import time
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.generation.config import WorldSettings
from tfdegen.shapeworld.world.shapes import COLORS, SHAPES

TARGETS = {
    **dict.fromkeys(["oneshape", "multishape", "spatial"], 10_000),
    **dict.fromkeys(["existential", "relational", "selection", "quantification", "logical"], 2_000),
}
_SUPERSAMPLING = 4


def _outlines() -> dict[str, list[tuple[float, float]]]:
    circle = [(math.cos(step * math.pi / 16), math.sin(step * math.pi / 16)) for step in range(32)]
    box: list[tuple[float, float]] = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    arm = [(-1 / 3, -1), (1 / 3, -1), (1 / 3, -1 / 3)]
    half_cross = arm + [(-y, x) for x, y in arm]
    return {
        "square": box,
        "rectangle": box,
        "triangle": [(-1, -1), (1, -1), (0, 1)],
        "pentagon": [(-0.618, -1), (0.618, -1), (1, 0.236), (0, 1), (-1, 0.236)],
        "cross": half_cross + [(-x, -y) for x, y in half_cross],
        "circle": circle,
        "semicircle": [(x, 2 * y - 1) for x, y in circle[:17]],
        "ellipse": circle,
    }


_OUTLINES = _outlines()


def outline(
    shape: str, center: complex, width: float, height: float, turns: float, side: int
) -> list[tuple[float, float]]:
    """An object as a polygon, in the pixels of an image. Width and height are half-extents."""
    turn = complex(math.cos(turns * math.tau), math.sin(turns * math.tau))
    points = ((center + complex(x * width, y * height) * turn) * side for x, y in _OUTLINES[shape])
    return [(point.real - 0.5, point.imag - 0.5) for point in points]


def pillow_instances(settings: WorldSettings) -> Iterator[tuple[np.ndarray, str, bool]]:
    rng, side = random.Random(0), settings.resolution * _SUPERSAMPLING
    while True:
        image = Image.new("RGB", (side, side))
        canvas, names = ImageDraw.Draw(image), []
        placed: list[tuple[complex, float]] = []
        for _ in range(rng.randint(*settings.objects)):
            shape, color = rng.choice(SHAPES), rng.choice(COLORS)
            width = rng.uniform(*settings.size) / 2
            height = width * (shape.aspect or 1 / rng.uniform(*settings.distortion))
            for _ in range(50):
                center = complex(rng.uniform(width, 1 - width), rng.uniform(width, 1 - width))
                scale = 1 - settings.overlap
                if all(abs(center - other) > (width + reach) * scale for other, reach in placed):
                    break
            placed.append((center, width))
            names.append(f"{color.name} {shape.name}")
            brightness = 255 * (1 - rng.uniform(0, settings.shade))
            fill = tuple(round(channel * brightness) for channel in color.rgb)
            canvas.polygon(outline(shape.name, center, width, height, rng.random(), side), fill)
        other = f"{rng.choice(COLORS).name} {rng.choice(SHAPES).name}"
        said = rng.choice([rng.choice(names), other])
        yield np.asarray(image.reduce(_SUPERSAMPLING)), f"There is a {said}.", said in names


def measure(count: int = 16_384, peer_count: int = 2_000) -> dict[str, dict[str, float]]:
    """For each data set: our rate through the iterator, the peer's, and their ratio."""
    results = {}
    for name in TARGETS:
        start = time.process_time()
        dataset = Dataset.load(name)
        made = sum(len(batch) for batch in dataset.batches(64, count=count, seed=0))
        ours = made / (time.process_time() - start)
        instances, start = pillow_instances(dataset.config.worlds), time.process_time()
        for _ in range(peer_count):
            next(instances)
        peer = peer_count / (time.process_time() - start)
        results[name] = {"ours": ours, "peer": peer, "ratio": ours / peer}
    return results


def main() -> None:
    print(f"{'per CPU-second':<16}{'ours':>8}{'Pillow':>8}{'ratio':>7}{'target':>8}")
    for name, row in measure().items():
        rates = f"{row['ours']:>8,.0f}{row['peer']:>8,.0f}{row['ratio']:>7.1f}"
        print(f"{name:<16}{rates}{TARGETS[name]:>8,}")


if __name__ == "__main__":
    main()
