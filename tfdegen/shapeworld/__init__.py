"""ShapeWorld: seeded scenes of coloured shapes, with captions whose meaning is exact.

Each part imports only those before it:

- `world`: scenes as arrays, their pixels, and keyed random draws.
- `meaning`: a class for each construction, with its truth, formula, graph and English wordings.
- `language`: grammars, which turn trees into sentences and back.
- `generation`: data sets, and the probe's minimal pairs.
- `judging`: verdicts, content and errors of anyone's sentences.
"""

from tfdegen.shapeworld.generation.config import DatasetConfig
from tfdegen.shapeworld.generation.dataset import SPLITS, Batch, Dataset
from tfdegen.shapeworld.generation.proposals import CONSTRUCTION_NAMES
from tfdegen.shapeworld.judging.content import assess
from tfdegen.shapeworld.judging.verdicts import VERDICTS, judge
from tfdegen.shapeworld.language.english import WORDS, parse, realize
from tfdegen.shapeworld.language.grammar import split_words
from tfdegen.shapeworld.meaning.edits import FALSE_KINDS, Neighbor, neighbors
from tfdegen.shapeworld.meaning.evaluation import evaluate
from tfdegen.shapeworld.meaning.sentences import is_complete
from tfdegen.shapeworld.meaning.tree import Caption
from tfdegen.shapeworld.world.rendering import render
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.world.worlds import Worlds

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
    "assess",
    "evaluate",
    "is_complete",
    "judge",
    "neighbors",
    "parse",
    "realize",
    "render",
    "split_words",
]
