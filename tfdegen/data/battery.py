"""The items of the clinic's battery. Each is a function of its key alone."""

from typing import NamedTuple

import numpy as np

from tfdegen.data import descriptions
from tfdegen.data.descriptions import CONTENT_WORDS, PLACES, Sentence, Thing
from tfdegen.lesion import Draws
from tfdegen.lesion.draws import key_of, mix
from tfdegen.scoring.battery import LEVELS
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES, Worlds
from tfdegen.shapeworld.generation.config import WorldSettings
from tfdegen.shapeworld.world import shapes
from tfdegen.shapeworld.world.worlds import ABSENT

REQUESTS, ECHOES = LEVELS["comprehension"], LEVELS["repetition"]
CHOICES = 4
_LIST_LENGTH = 5
# From the middle of a picture to the first of two objects, for each of `PLACES`.
_OFFSETS = 0.23 * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]], np.float32)
_JITTER = 0.05
_CHOOSING, _REPEATING, _NAMING = range(3)


class Requests(NamedTuple):
    """N requests to point at a picture.

    Attributes:
        pictures: `CHOICES` for each, one after another.
        answers: [N], which of them each request is about.
    """

    sentences: list[Sentence]
    pictures: Worlds
    answers: np.ndarray


def keys_of(split: str, rows: np.ndarray) -> np.ndarray:
    return mix(key_of(split), rows)


def requests(keys: np.ndarray, levels: np.ndarray, look: WorldSettings) -> Requests:
    """The foils differ from the answer only in what the request says, and only as its level needs.

    A `word` is a colour or a shape, and a `phrase` has both. A `pair` names two objects, and a foil
    has their colours swapped. A `relation` has a foil in which the two change places.
    """
    draws = Draws(mix(_CHOOSING, keys), len(SHAPE_NAMES))
    colors = np.argsort(draws.other(0).uniform()[:, : len(COLOR_NAMES)])
    forms, order = np.argsort(draws.other(1).uniform()), draws.other(2).uniform()
    sentences, objects, places = [], [], []
    for level, color, form, (style, turn, *_) in zip(levels, colors, forms, order, strict=True):
        sentence, shown, placed = _request(REQUESTS[level], color, form, style, int(4 * turn))
        sentences.append(sentence)
        objects.append(shown)
        places.append(placed)
    shuffled = np.argsort(order[:, -CHOICES:])
    rows = np.arange(len(keys))[:, None]
    picture_keys = mix(_CHOOSING, keys[:, None], np.arange(CHOICES)).ravel()
    pairs = np.array(objects)[rows, shuffled].reshape(-1, 2, 2)
    pictures = _drawn(pairs, np.array(places)[rows, shuffled].ravel(), picture_keys, look)
    return Requests(sentences, pictures, np.argmin(shuffled, 1))


def _request(
    level: str, c: np.ndarray, s: np.ndarray, style: float, turn: int
) -> tuple[Sentence, list, list[int]]:
    """With each picture's two (colour, shape) and the first's place. The answer comes first."""
    first, second = (["the", COLOR_NAMES[c[n]], SHAPE_NAMES[s[n]]] for n in range(2))
    none, places = (ABSENT, ABSENT), [turn] * CHOICES
    if level == "word" and style < 0.5:
        return [*first[:2], "one"], [[(c[n], s[0]), none] for n in range(CHOICES)], places
    if level == "word":
        return first[::2], [[(c[0], s[n]), none] for n in range(CHOICES)], places
    if level == "phrase":
        return first, [[(c[m], s[n]), none] for m in (0, 1) for n in (0, 1)], places
    if level == "pair":
        pairs = [[(c[m], s[0]), (c[1 - m], s[n])] for m in (0, 1) for n in (1, 2)]
        return [*first, "and", *second], pairs, places
    sentence = [*first, "is", *descriptions.preposition(PLACES[turn], style), *second]
    pairs = [[(c[0], s[0]), (c[n], s[1])] for n in (1, 2)]
    return sentence, pairs * 2, [turn, turn, turn ^ 1, turn ^ 1]


def echoes(keys: np.ndarray, levels: np.ndarray) -> list[Sentence]:
    """What is heard and must be said back. A `list` is of unrelated words, as in a test of span."""
    said = []
    for level, draws in zip(levels, Draws(mix(_REPEATING, keys), 8).uniform(), strict=True):
        words = [CONTENT_WORDS[int(draw * len(CONTENT_WORDS))] for draw in draws[:_LIST_LENGTH]]
        topic, other = (Thing(*_names(*draws[at : at + 2])) for at in (0, 2))
        sentence = descriptions.placing(topic, PLACES[int(4 * draws[4])], other, draws[5:])
        wordings = {"word": words[:1], "phrase": descriptions.name(topic), "sentence": sentence}
        said.append(wordings.get(ECHOES[level], words))
    return said


def objects_to_name(keys: np.ndarray, look: WorldSettings) -> Worlds:
    """Pictures of one object."""
    color, shape, place = Draws(mix(_NAMING, keys), 3).uniform().T
    objects = np.full((len(keys), 2, 2), ABSENT)
    objects[:, 0, 0], objects[:, 0, 1] = color * len(COLOR_NAMES), shape * len(SHAPE_NAMES)
    return _drawn(objects, (place * len(PLACES)).astype(int), mix(_NAMING, keys), look)


def _names(color: float, shape: float) -> tuple[str, str]:
    return COLOR_NAMES[int(color * len(COLOR_NAMES))], SHAPE_NAMES[int(shape * len(SHAPE_NAMES))]


def _drawn(
    objects: np.ndarray, places: np.ndarray, keys: np.ndarray, look: WorldSettings
) -> Worlds:
    """`objects` is [N, 2, (colour, shape)]. They look as the training scenes' do."""
    color, shape = objects.astype(np.int8).transpose(2, 0, 1)
    draws = Draws(mix(keys), 12).uniform().reshape(-1, 6, 2).transpose(1, 0, 2)
    width, distortion, shade, rotation, *jitter = draws
    size = shapes.half_extents(
        shape,
        np.interp(width, (0, 1), look.size) / 2,
        np.interp(distortion, (0, 1), look.distortion),
    )
    center = 0.5 + _OFFSETS[places][:, None] * np.array([[1], [-1]])
    center += _JITTER * (2 * np.stack(jitter, 2) - 1)
    numbers = look.shade * (2 * shade - 1), center, size, rotation * look.rotation
    return Worlds(shape, color, *(each.astype(np.float32) for each in numbers))
