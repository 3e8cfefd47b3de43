"""How the clinic's healthy speakers talk: what its network is taught, and what counts as fluent.

A description opens with one object, and then places that against each of the others:
"there is a red square. it is above a blue circle. the red one is left of a green cross."
What is not clearly in mind is said vaguely: "it is near something".
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.lesion import Draws
from tfdegen.lesion.draws import key_of, mix
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES, Worlds

Sentence = list[str]
# Where the first object is, with y downwards: its x is less, its x is more, and so for y.
PLACES = ("left", "right", "above", "below")
_KINDS = COLOR_NAMES, SHAPE_NAMES, PLACES
CONTENT_WORDS = tuple(itertools.chain(*_KINDS))
PAUSE = "…"

# A wording that is listed twice is twice as common.
_OPENINGS = ("there is", "there is", "i see")
_TOPICS = ("it", "it", "it", "the {color} {shape}", "the {shape}", "the {color} one")
# By whether the colour, and the shape, are clearly in mind.
_PHRASES = {
    (True, True): ("a {color} {shape}",),
    (True, False): ("a {color} thing",),
    (False, True): ("this {shape}",),
    (False, False): ("something", "a thing"),
}
_SIDES = ("to the {place} of", "{place} of")


class Thing(NamedTuple):
    """An object as the speaker has it in mind. What is not clear is ""."""

    color: str
    shape: str


def describe(
    worlds: Worlds, keys: np.ndarray, is_clear: np.ndarray | None = None, and_name: bool = False
) -> list[list[Sentence]]:
    """A sentence for each object of each scene.

    Args:
        worlds: the scenes.
        keys: choose the wordings.
        is_clear: [N, objects, 3], whether its colour, shape and place are in mind; by default all.
        and_name: add the name of the last object.
    """
    count = worlds.shape.shape[1]
    is_clear = np.ones((len(worlds), count, 3), bool) if is_clear is None else is_clear
    x, y = np.moveaxis(worlds.center[:, :1] - worlds.center, 2, 0)
    codes = worlds.color, worlds.shape, np.argmax([-x, x, -y, y], 0)
    words = [np.take(names, code) for names, code in zip(_KINDS, codes, strict=True)]
    in_mind = np.where(is_clear, np.stack(words, 2), "").tolist()
    styles = Draws(mix(key_of("wording"), keys), 3 * count).uniform().reshape(-1, count, 3)
    said = []
    for objects, (first, *later), present in zip(
        in_mind, styles.tolist(), worlds.count, strict=True
    ):
        topic, *others = (Thing(color, shape) for color, shape, _ in objects)
        parts = zip((place for *_, place in objects[1:]), others, later, strict=True)
        named = [name(others[-1], first[2])] * and_name
        sentences = [opening(topic, first), *(placing(topic, *each) for each in parts)]
        said.append(sentences[:present] + named)
    return said


def name(thing: Thing, style: float = 0) -> Sentence:
    """`style`, here and below, is a uniform draw that chooses among the wordings."""
    return _worded(_PHRASES[bool(thing.color), bool(thing.shape)], style, thing)


def opening(topic: Thing, styles: Sequence[float]) -> Sentence:
    return _worded(_OPENINGS, styles[0], topic) + name(topic, styles[1])


def placing(topic: Thing, place: str, other: Thing, styles: Sequence[float]) -> Sentence:
    """A later sentence, which says where the topic is.

    >>> " ".join(placing(Thing("red", "square"), "left", Thing("blue", ""), [0, 0, 0]))
    'it is to the left of a blue thing'
    """
    subject = _worded(_TOPICS if all(topic) else ("it",), styles[0], topic)
    return [*subject, "is", *preposition(place, styles[1]), *name(other, styles[2])]


def preposition(place: str, style: float = 0) -> Sentence:
    wordings = _SIDES if place in PLACES[:2] else (place or "near",)
    return wordings[int(style * len(wordings))].format(place=place).split()


def _worded(wordings: Sequence[str], style: float, thing: Thing) -> Sentence:
    return wordings[int(style * len(wordings))].format(**thing._asdict()).split()


def _every_form() -> list[Sentence]:
    things = [Thing(color, shape) for color in ("", "red") for shape in ("", "square")]
    styles = list(itertools.product([n / 6 for n in range(6)], (0, 0.5), (0, 0.5)))
    parts = itertools.product(things, ("", *PLACES), things, styles)
    return [placing(*each) for each in parts] + [
        opening(*each) for each in itertools.product(things, styles)
    ]


def _transitions(sentence: Sentence) -> list[tuple[str, str]]:
    """From the start, through the words, to the end. Any colour or shape is like any other."""
    classes = ["red" if w in COLOR_NAMES else "square" if w in SHAPE_NAMES else w for w in sentence]
    return list(itertools.pairwise(["", *classes, ""]))


_FORMS = _every_form()
_WELL_FORMED = {pair for sentence in _FORMS for pair in _transitions(sentence)}
# "and" is only heard, in requests.
WORDS = sorted({*CONTENT_WORDS, "and", *itertools.chain(*_FORMS)})
MOST_WORDS = max(map(len, _FORMS))


def sentences_of(description: str) -> list[Sentence]:
    """Those that have a word, without their pauses."""
    parts = (part.replace(PAUSE, " ").split() for part in description.split("."))
    return list(filter(None, parts))


def fluency(description: str, objects: int) -> float:
    """How much is said in grammatical form, from 0 to 1, whether or not it is true.

    It is the share of the steps from word to word that a healthy speaker could take. Speech that is
    shorter than the shortest full description of so many objects is taken to fail the rest.

    >>> fluency("there is a red square. it is above a blue circle.", 2)
    1.0
    >>> round(fluency("red square. above … blue circle.", 2), 2)
    0.31
    """
    steps = [pair for sentence in sentences_of(description) for pair in _transitions(sentence)]
    clear, style = Thing("red", "square"), (0, 0, 0)
    shortest = [opening(clear, style), *[placing(clear, "above", clear, style)] * (objects - 1)]
    due = sum(len(sentence) + 1 for sentence in shortest)
    return sum(map(_WELL_FORMED.__contains__, steps)) / max(len(steps), due)
