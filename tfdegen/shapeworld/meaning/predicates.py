"""What is said of an object: "is red", "is not above a cross", "is closer to … than …"."""

import dataclasses
from typing import ClassVar

import numpy as np

from tfdegen.shapeworld.meaning import comparisons, relations
from tfdegen.shapeworld.meaning.phrases import (
    DISTANCE_PREDICATES,
    DISTANCE_WORDS,
    PHRASE,
    SIMPLE,
    Kind,
)
from tfdegen.shapeworld.meaning.relations import BESIDES, COLOR, RELATION_NAMES, RELATIONS, SHAPE
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, Scene
from tfdegen.shapeworld.meaning.tree import (
    ANY,
    Head,
    Leaf,
    NounPhrase,
    Predicate,
    Skeleton,
    Wording,
    next_variable,
)
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.shapes import COLORS

_NOT = ("", "not")


def negate(truth: Array, negated: Leaf) -> Array:
    return truth * np.asarray(1 - 2 * negated, np.int8)


def _copular(complement: str) -> list[Wording]:
    return [Wording(verb, f"{verb} {{negated}} {complement}") for verb in ("is", "are")]


def _negated_formula(formula: str, negated: int) -> str:
    return f"¬{formula}" if negated else formula


def _has_other(phrase: Array) -> Array:
    """For each object, whether the phrase is true of some other object."""
    true = (phrase == TRUE).view(np.int8)
    return true.sum(axis=0, dtype=np.int16) > true


@dataclasses.dataclass(frozen=True)
class Is(Predicate):
    """As in "is red" or "is not a square"."""

    negated: Leaf
    kind: Kind

    CHOICES: ClassVar = {"negated": 2}
    LEXICON: ClassVar = {"negated": _NOT}
    WORDINGS = (
        Wording("is", "is {negated} {kind:adjective|indefinite}"),
        Wording("are", "are {negated} {kind:adjective|plural|indefinite}"),
        # The original writes "a third of the shapes is crosses".
        Wording("is-plural", "is {negated} {kind:plural}"),
    )

    def truth(self, scene: Scene) -> Array:
        return negate(self.kind.truth(scene), self.negated)

    def natural(self) -> Leaf:
        return self.kind.says_something()

    def formula(self, variable: str) -> str:
        formula = self.kind.formula(variable)
        return f"¬({formula})" if self.negated else formula

    def skeleton(self, graph: Skeleton, subject: int, plural: bool) -> Head:
        if self.kind.shape == ANY and self.kind.color != ANY:
            event = graph.event(COLORS[self.kind.color].predicate, ARG1=subject)
        else:
            noun = self.kind.noun(graph, "udef_q" if plural else "_a_q", plural)
            event = graph.event("_be_v_id", ARG1=subject, ARG2=noun)
        return graph.clause(event, self.negated)


@dataclasses.dataclass(frozen=True)
class Relation(Predicate):
    """True of an object that stands in the relation to some other object of the reference."""

    negated: Leaf
    relation: Leaf
    reference: NounPhrase

    # "Besides" has no opposite, and is read but never generated.
    CHOICES: ClassVar = {"negated": 2, "relation": len(RELATIONS) - 1}
    LEXICON: ClassVar = {"negated": _NOT, "relation": [relation.words for relation in RELATIONS]}
    WORDINGS = (
        *_copular(f"{{relation}} {{reference:{PHRASE}}}"),
        *(
            Wording(form, f"{verb} besides {{reference:{PHRASE}}}", relation=BESIDES, negated=flag)
            for form, flag, verb in (
                ("is", 0, "exists"),
                ("is", 1, "does not exist"),
                ("are", 0, "exist"),
                ("are", 1, "do not exist"),
            )
        ),
    )

    def truth(self, scene: Scene) -> Array:
        reference = self.reference.truth(scene)
        pairs = relations.holds(self.relation, scene)
        truth = negate(np.minimum(pairs, reference[None]).max(axis=1), self.negated)
        # "Is not above a circle" suggests that there is a circle.
        met = _has_other(reference) | (self.negated == 0)
        return comparisons.presupposing(scene, met, truth)

    def is_evident(self, subject: NounPhrase) -> Leaf:
        """Whether the words alone settle it: "a red cross is the same color as a red square"."""
        color, shape = (
            (ours != ANY) & (theirs != ANY)
            for ours, theirs in zip(
                subject.description(), self.reference.description(), strict=True
            )
        )
        about_color, about_shape = (relations.is_of(self.relation, each) for each in (COLOR, SHAPE))
        return (color & about_color) | (shape & about_shape)

    def formula(self, variable: str) -> str:
        other = next_variable(variable)
        related = f"{RELATION_NAMES[self.relation]}({variable}, {other})"
        formula = f"∃{other}[{self.reference.formula(other)} ∧ {related}]"
        return _negated_formula(formula, self.negated)

    def skeleton(self, graph: Skeleton, subject: int, plural: bool) -> Head:
        event = RELATIONS[self.relation].link(graph, subject, self.reference.skeleton(graph))
        return graph.clause(event, self.negated)


@dataclasses.dataclass(frozen=True)
class Proximity(Predicate):
    """True of an object that is closer to the anchor than the rival is, or farther from it."""

    negated: Leaf
    farther: Leaf
    anchor: NounPhrase
    rival: NounPhrase

    CHOICES: ClassVar = {"negated": 2, "farther": 2}
    LEXICON: ClassVar = {"negated": _NOT, "farther": DISTANCE_WORDS}
    WORDINGS = (
        # The closing verb rules out the reading "than to the rival".
        *_copular(f"{{farther}} {{anchor:{SIMPLE}}} than {{rival:{SIMPLE}}} is"),
        *_copular(f"{{farther}} {{anchor:{SIMPLE}}} than {{rival:{SIMPLE}}}"),
    )

    def truth(self, scene: Scene) -> Array:
        anchor, rival = self.anchor.truth(scene), self.rival.truth(scene)

        def beats_one(lead: Array, rivals: Array, cases: Array) -> Array:
            pairs = scene.without_self(scene.beyond(lead, "distance"))
            return np.minimum(pairs, rivals[None]).max(axis=1)

        truth = comparisons.from_anchor(scene, anchor, self.farther, rival, beats_one)
        three_objects = (anchor == FALSE) & _has_other(anchor)
        three_objects &= _has_other(np.minimum(rival, -anchor))
        met = three_objects | ((self.negated == 0) & (anchor == TRUE).any(axis=0))
        return comparisons.presupposing(scene, met, negate(truth, self.negated))

    def formula(self, variable: str) -> str:
        anchor = next_variable(variable)
        rival = next_variable(anchor)
        order = f"|{variable} − {anchor}| {'<>'[self.farther]} |{rival} − {anchor}|"
        inner = f"∃{rival}[{self.rival.formula(rival)} ∧ {order}]"
        return _negated_formula(f"∃{anchor}[{self.anchor.formula(anchor)} ∧ {inner}]", self.negated)

    def skeleton(self, graph: Skeleton, subject: int, plural: bool) -> Head:
        anchor, rival = self.anchor.skeleton(graph), self.rival.skeleton(graph)
        adjective = graph.event(DISTANCE_PREDICATES[self.farther], ARG1=subject, ARG2=anchor)
        graph.event("more_comp", ARG1_EQ=adjective, ARG2=rival)
        return graph.clause(adjective, self.negated)
