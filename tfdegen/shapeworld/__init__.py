"""ShapeWorld: seeded scenes of coloured shapes, with captions whose meaning is exact."""

from tfdegen.shapeworld.config import DatasetConfig
from tfdegen.shapeworld.dataset import SPLITS, Batch, Dataset
from tfdegen.shapeworld.edits import FALSE_KINDS, Neighbor, neighbors
from tfdegen.shapeworld.english import WORDS, parse, realize
from tfdegen.shapeworld.grammar import split_words
from tfdegen.shapeworld.judging import VERDICTS, evaluate, judge
from tfdegen.shapeworld.proposals import CONSTRUCTION_NAMES
from tfdegen.shapeworld.rendering import render
from tfdegen.shapeworld.sentences import is_complete
from tfdegen.shapeworld.shapes import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.tree import Caption
from tfdegen.shapeworld.worlds import Worlds

__all__ = [
    "COLOR_NAMES",
    "CONSTRUCTION_NAMES",
    "FALSE_KINDS",
    "SHAPE_NAMES",
    "SPLITS",
    "VERDICTS",
    "WORDS",
    "Batch",
    "Caption",
    "Dataset",
    "DatasetConfig",
    "Neighbor",
    "Worlds",
    "evaluate",
    "is_complete",
    "judge",
    "neighbors",
    "parse",
    "realize",
    "render",
    "split_words",
]
