"""Noun phrases: "a red square", "the circle", "the leftmost cross", "the square closest to …"."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning import comparisons, relations
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, UNDEFINED, Scene, crisp
from tfdegen.shapeworld.meaning.tree import ANY, Leaf, NounPhrase, Skeleton, Wording, next_variable
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, COLORS, SHAPE_NAMES, SHAPES

# The grammatical forms of "a square" and "the square", and of those and "the left square".
SIMPLE = "indefinite|definite"
PHRASE = f"{SIMPLE}|selected"


@dataclasses.dataclass(frozen=True)
class Kind(NounPhrase):
    """The objects of a colour and a shape, either of which may be ANY."""

    color: Leaf = ANY
    shape: Leaf = ANY

    CHOICES: ClassVar = {"color": len(COLORS), "shape": len(SHAPES)}
    LEXICON: ClassVar = {
        "color": [name.replace("gray", "gray|grey") for name in COLOR_NAMES],
        "shape": SHAPE_NAMES,
        "shape:plural": [shape.plural for shape in SHAPES],
    }
    WORDINGS: ClassVar[Sequence[Wording]] = (
        Wording("singular", "shape", color=ANY, shape=ANY),
        Wording("singular", "{color} shape", shape=ANY),
        Wording("singular", "{shape}", color=ANY),
        Wording("singular", "{color} {shape}"),
        Wording("plural", "shapes", color=ANY, shape=ANY),
        Wording("plural", "{color} shapes", shape=ANY),
        Wording("plural", "{shape:plural}", color=ANY),
        Wording("plural", "{color} {shape:plural}"),
        Wording("adjective", "{color}", shape=ANY),
        Wording("indefinite", "a {self:singular}"),
    )

    def members(self, scene: Scene) -> Array:
        color = (scene.color == self.color) | (self.color == ANY)
        return color & ((scene.shape == self.shape) | (self.shape == ANY)) & scene.present

    def truth(self, scene: Scene) -> Array:
        return crisp(self.members(scene))

    def description(self) -> tuple[Leaf, Leaf]:
        return self.color, self.shape

    def says_something(self) -> Leaf:
        return (self.color != ANY) | (self.shape != ANY)

    def formula(self, variable: str) -> str:
        names = [COLOR_NAMES[self.color]] * (self.color != ANY)
        names += [SHAPE_NAMES[self.shape]] * (self.shape != ANY)
        return " ∧ ".join(f"{name}({variable})" for name in names or ["shape"])

    def noun(self, graph: Skeleton, determiner: str, plural: bool = False) -> int:
        predicate = "_shape_n_1" if self.shape == ANY else SHAPES[self.shape].predicate
        noun = graph.thing(predicate, plural)
        graph.quantifier(determiner, noun)
        if self.color != ANY:
            graph.event(COLORS[self.color].predicate, ARG1_EQ=noun)
        return noun

    def skeleton(self, graph: Skeleton) -> int:
        return self.noun(graph, "_a_q")


def count_of(members: Array) -> Array:
    return members.view(np.uint8).sum(axis=0, dtype=np.int16)


@dataclasses.dataclass(frozen=True)
class Definite(NounPhrase):
    """A phrase with "the". It is undefined of each candidate where it fails to pick one."""

    kind: Kind

    def description(self) -> tuple[Leaf, Leaf]:
        return self.kind.description()

    def _picked(self, scene: Scene, members: Array, fitting: Array, best: Array) -> Array:
        picked = np.minimum(crisp(members), best * fitting)
        # Without a clear referent, no object clearly fails to be it.
        return comparisons.presupposing(scene, (picked == TRUE).any(axis=0), picked)


@dataclasses.dataclass(frozen=True)
class The(Definite):
    """As in "the square", of which there must be just one."""

    WORDINGS = (Wording("definite", "the {kind:singular}"),)

    def truth(self, scene: Scene) -> Array:
        members = self.kind.members(scene)
        return self._picked(scene, members, count_of(members) == 1, np.asarray(TRUE))

    def formula(self, variable: str) -> str:
        inner = next_variable(variable)
        return f"{variable} = ι{inner}[{self.kind.formula(inner)}]"

    def skeleton(self, graph: Skeleton) -> int:
        return self.kind.noun(graph, "_the_q")


def _enough(count: Array, superlative: Leaf) -> Array:
    """A comparative picks one of two, and a superlative one of two or more."""
    return (count == 2) | ((count > 2) & (superlative == 1))


def _beats_all(scene: Scene, pairs: Array, rivals: Array) -> Array:
    return np.maximum(scene.without_self(pairs, TRUE), -rivals[None]).min(axis=1)


def _graded_adjective(graph: Skeleton, adjective: int, superlative: int, inflected: bool) -> None:
    if superlative or inflected:
        graph.event("superl" if superlative else "more_comp", ARG1_EQ=adjective)


class Selector(NamedTuple):
    of_two: str
    of_many: str
    predicate: str
    inflected: bool = False


_SELECTORS = {
    "left_of": Selector("left", "leftmost", "_left_a_1"),
    "right_of": Selector("right", "rightmost", "_right_a_1"),
    "above": Selector("upper|top", "uppermost|topmost|highest", "_upper_a_1"),
    "below": Selector("lower|bottom", "lowermost|bottommost|lowest", "_lower_a_1"),
    "darker": Selector("darker", "darkest", "_dark_a_1", True),
    "lighter": Selector("lighter", "lightest", "_light_a_1", True),
    "smaller": Selector("smaller", "smallest", "_small_a_1", True),
    "bigger": Selector("bigger|larger", "biggest|largest", "_big_a_1", True),
}
# By the code of the relation that the selected object has to all the others.
SELECTORS = {relations.RELATION_CODES[name]: selector for name, selector in _SELECTORS.items()}


@dataclasses.dataclass(frozen=True)
class Extreme(Definite):
    """As in "the left square" or "the darkest red shape"."""

    relation: Leaf
    superlative: Leaf

    CHOICES: ClassVar = {"relation": len(SELECTORS), "superlative": 2}
    LEXICON: ClassVar = {
        "relation:two": {code: selector.of_two for code, selector in SELECTORS.items()},
        "relation:many": {code: selector.of_many for code, selector in SELECTORS.items()},
    }
    WORDINGS = (
        Wording("selected", "the {relation:two} {kind:singular}", superlative=0),
        Wording("selected", "the {relation:many} {kind:singular}", superlative=1),
        # The original sometimes puts the colour first.
        Wording("selected", "the {kind:adjective} {relation:two} shape", superlative=0),
        Wording("selected", "the {kind:adjective} {relation:many} shape", superlative=1),
    )

    def truth(self, scene: Scene) -> Array:
        members = self.kind.members(scene)
        pairs = relations.holds(self.relation, scene, "rank")
        best = _beats_all(scene, pairs, crisp(members))
        if not scene.clear:
            # A rival that cannot be compared matters only if it is plainly ahead.
            peers = relations.holds(self.relation, scene, "comparable") == TRUE
            peers &= members[None]
            ahead = peers.any(axis=1) & (~peers | (pairs == TRUE)).all(axis=1)
            best = np.where((best == UNDEFINED) & ahead, TRUE, best)
        return self._picked(scene, members, _enough(count_of(members), self.superlative), best)

    def formula(self, variable: str) -> str:
        selector = SELECTORS[self.relation]
        name = (selector.of_many if self.superlative else selector.of_two).split("|")[0]
        inner = next_variable(variable)
        return f"{variable} = {name}{{{inner} : {self.kind.formula(inner)}}}"

    def skeleton(self, graph: Skeleton) -> int:
        noun, selector = self.kind.noun(graph, "_the_q"), SELECTORS[self.relation]
        adjective = graph.event(selector.predicate, ARG1_EQ=noun)
        _graded_adjective(graph, adjective, self.superlative, selector.inflected)
        return noun


DISTANCE_WORDS = ("closer to|nearer to", "farther from|further from")
DISTANCE_PREDICATES = ("_close_a_to", "_far_a_from")
_ANCHOR = f"{{anchor:{SIMPLE}}}"


@dataclasses.dataclass(frozen=True)
class Nearest(Definite):
    """As in "the square closest to the circle", or the one farther from it."""

    farther: Leaf
    superlative: Leaf
    anchor: NounPhrase

    CHOICES: ClassVar = {"farther": 2, "superlative": 2}
    LEXICON: ClassVar = {
        "farther:two": DISTANCE_WORDS,
        "farther:many": ("closest to|nearest to", "farthest from|furthest from"),
    }
    WORDINGS = (
        Wording("selected", "the {kind:singular} {farther:two} " + _ANCHOR, superlative=0),
        Wording("selected", "the {kind:singular} {farther:many} " + _ANCHOR, superlative=1),
        *(
            Wording(
                "selected",
                f"the {word} {{kind:singular}} {preposition} {_ANCHOR}",
                farther=farther,
                superlative=superlative,
            )
            for farther, preposition, words in (
                (0, "to", ("closer", "closest")),
                (1, "from", ("farther", "farthest")),
            )
            for superlative, word in enumerate(words)
        ),
    )

    def truth(self, scene: Scene) -> Array:
        members, anchor = self.kind.members(scene), self.anchor.truth(scene)

        def beats_all(lead: Array, rivals: Array, cases: Array) -> Array:
            best = _beats_all(scene, scene.beyond(lead, "lead in distance"), rivals)
            return best * (count_of(rivals == TRUE) > 1)

        best = comparisons.from_anchor(scene, anchor, self.farther, crisp(members), beats_all)
        # With no anchor there is nothing to be closest to, which is not the same as being far.
        fitting = _enough(count_of(members), self.superlative) & (anchor > FALSE).any(axis=0)
        if scene.clear:
            fitting &= ~(members & (anchor > FALSE)).any(axis=0)
        return self._picked(scene, members, fitting, best)

    def formula(self, variable: str) -> str:
        name = (("closer", "closest"), ("farther", "farthest"))[self.farther][self.superlative]
        anchor = next_variable(variable)
        inner = next_variable(anchor)
        choice = f"{variable} = {name}({anchor}){{{inner} : {self.kind.formula(inner)}}}"
        return f"∃{anchor}[{self.anchor.formula(anchor)} ∧ {choice}]"

    def skeleton(self, graph: Skeleton) -> int:
        noun, anchor = self.kind.noun(graph, "_the_q"), self.anchor.skeleton(graph)
        adjective = graph.event(DISTANCE_PREDICATES[self.farther], ARG1_EQ=noun, ARG2=anchor)
        _graded_adjective(graph, adjective, self.superlative, inflected=True)
        return noun
