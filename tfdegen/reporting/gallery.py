"""A page of scenes, each with its caption, label, formula and semantic graph."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfdegen.reporting import pages

# In pixels, for a 12-pixel monospace font.
_CHARACTER = 7.3
_NARROWEST = 58
_GAP = 14
_LEVEL = 19
_NODE_HEIGHT = 24


class Graph(NamedTuple):
    nodes: Sequence[str]
    links: Sequence[tuple[int, int, str]]  # from, to, label
    top: int


@dataclasses.dataclass(frozen=True)
class Example:
    index: int
    image: bytes
    caption: str
    label: bool
    formula: str
    construction: str
    false_kind: str
    graph: Graph | None


def write_gallery(path: Path, title: str, examples: Sequence[Example], total: int) -> None:
    drawings = [example.graph and _draw(example.graph) for example in examples]
    rows = list(zip(examples, drawings, strict=True))
    pages.write_page(path, "gallery.html", title=title, rows=rows, total=total)


def _draw(graph: Graph) -> dict[str, Any]:
    """Lays the nodes in a row, with each link as a bracket over the shorter links it spans."""
    widths = [max(len(name) * _CHARACTER + 12, _NARROWEST) for name in graph.nodes]
    lefts = [1 + sum(widths[:node]) + _GAP * node for node in range(len(widths))]
    spans = [(min(start, end), max(start, end)) for start, end, _ in graph.links]
    levels: dict[int, int] = {}
    for link in sorted(range(len(spans)), key=lambda link: spans[link][1] - spans[link][0]):
        low, high = spans[link]
        under = [
            levels[other] for other in levels if spans[other][0] < high and low < spans[other][1]
        ]
        levels[link] = max(under, default=0) + 1
    base = _LEVEL * max(levels.values(), default=0) + 14

    def foot(link: int, node: int) -> float:
        """The feet on a node are ordered so that nested brackets do not cross."""

        def order(other: int) -> tuple[bool, int]:
            rightward = spans[other][0] == node
            return rightward, -levels[other] if rightward else levels[other]

        feet = sorted((other for other, span in enumerate(spans) if node in span), key=order)
        return round(lefts[node] + widths[node] * (feet.index(link) + 1) / (len(feet) + 1), 1)

    return {
        "width": round(lefts[-1] + widths[-1] + 2),
        "height": base + _NODE_HEIGHT + 2,
        "base": base,
        "node_height": _NODE_HEIGHT,
        "nodes": [
            {
                "name": name,
                "left": round(left, 1),
                "width": round(width, 1),
                "top": node == graph.top,
            }
            for node, (name, left, width) in enumerate(zip(graph.nodes, lefts, widths, strict=True))
        ],
        "links": [
            {
                "start": foot(link, start),
                "end": foot(link, end),
                "y": base - _LEVEL * levels[link],
                "label": label,
            }
            for link, (start, end, label) in enumerate(graph.links)
        ],
    }
