"""One count against another: "two more squares than circles are red", "twice as many …"."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning.comparisons import presupposing
from tfdegen.shapeworld.meaning.phrases import Kind
from tfdegen.shapeworld.meaning.quantifiers import (
    COMPARATOR_WORDS,
    COMPARATORS,
    EXACTLY,
    LESS,
    MORE,
    NUMBERS,
    PLURAL_NUMBERS,
    Bounds,
    compare,
    count_bounds,
    counted,
)
from tfdegen.shapeworld.meaning.scene import Scene
from tfdegen.shapeworld.meaning.tree import (
    ANY,
    Caption,
    Head,
    Leaf,
    Predicate,
    Skeleton,
    Wording,
    codes,
)
from tfdegen.shapeworld.world.draws import Array

_MANY, _FEW = "much-many_a", "little-few_a"
_THAN = "{subject:plural} than {rival:plural} {predicate:are}"
_AS_MANY = "as many {subject:plural} as {rival:plural} {predicate:are}"


@dataclasses.dataclass(frozen=True)
class CountComparison(Caption):
    subject: Kind
    rival: Kind
    predicate: Predicate

    def _holds(self, scene: Scene, ours: Bounds, theirs: Bounds) -> Array:
        raise NotImplementedError

    def truth(self, scene: Scene) -> Array:
        predicate = self.predicate.truth(scene)
        subject, rival = self.subject.members(scene), self.rival.members(scene)
        truth = self._holds(scene, count_bounds(subject, predicate), count_bounds(rival, predicate))
        return presupposing(scene, subject.any(axis=0) & rival.any(axis=0), truth)

    def natural(self) -> Any:
        # Colours are counted against colours, and shapes against shapes.
        ours, theirs = np.array(self.subject.description()), np.array(self.rival.description())
        return (ours != theirs).any(axis=0) & ((ours == ANY) == (theirs == ANY)).all(axis=0)

    def _comparative(
        self, graph: Skeleton, amount: str, comparison: str, plural: bool = True
    ) -> tuple[Head, int]:
        """The clause, and the node that a number or "twice" modifies."""
        noun = self.subject.noun(graph, "udef_q", plural)
        rival = self.rival.noun(graph, "udef_q", plural=True)
        node = graph.event(comparison, ARG1_EQ=graph.event(amount, ARG1_EQ=noun), ARG2=rival)
        return self.predicate.skeleton(graph, noun, plural), node


@dataclasses.dataclass(frozen=True)
class Difference(CountComparison):
    fewer: Leaf
    number: Leaf

    CHOICES: ClassVar = {"fewer": 2, "number": len(NUMBERS)}
    LEXICON: ClassVar = {"fewer": ("more", "fewer|less"), "number": PLURAL_NUMBERS}
    WORDINGS = (
        Wording(
            "clause", "one {fewer} {subject:singular} than {rival:plural} {predicate:is}", number=1
        ),
        Wording("clause", "{number} {fewer} " + _THAN),
    )

    def _holds(self, scene: Scene, ours: Bounds, theirs: Bounds) -> Array:
        target = self.number * (1 - 2 * self.fewer)
        return compare(
            EXACTLY, ours.least - theirs.most - target, ours.most - theirs.least - target
        )

    def natural(self) -> Any:
        return super().natural() & (self.number > 0) & (self.number < len(NUMBERS))

    def formula(self) -> str:
        ours, theirs = counted(self.subject, self.predicate), counted(self.rival, self.predicate)
        return f"{ours} = {theirs} {'+−'[self.fewer]} {self.number}"

    def skeleton(self, graph: Skeleton) -> Head:
        amount = _FEW if self.fewer else _MANY
        head, node = self._comparative(graph, amount, "more_comp", self.number != 1)
        graph.degree(self.number, ARG1_EQ=node)
        return head


class Factor(NamedTuple):
    name: str
    halves: int
    formula: str


FACTORS = (Factor("half", 1, "1/2 · "), Factor("", 2, ""), Factor("twice", 4, "2 · "))
HALF, SAME, TWICE = codes(FACTORS, "half", "", "twice")
HALVES = np.array([factor.halves for factor in FACTORS])


@dataclasses.dataclass(frozen=True)
class Multiple(CountComparison):
    comparator: Leaf
    factor: Leaf

    CHOICES: ClassVar = {"comparator": len(COMPARATORS), "factor": len(FACTORS)}
    LEXICON: ClassVar = {"comparator": COMPARATOR_WORDS, "factor": [each.name for each in FACTORS]}
    WORDINGS = (
        Wording("clause", "more " + _THAN, comparator=MORE, factor=SAME),
        Wording("clause", "fewer|less " + _THAN, comparator=LESS, factor=SAME),
        Wording("clause", "{comparator} {factor} " + _AS_MANY),
    )

    def _holds(self, scene: Scene, ours: Bounds, theirs: Bounds) -> Array:
        halves = HALVES[self.factor]
        least, most = 2 * ours.least - halves * theirs.most, 2 * ours.most - halves * theirs.least
        # As in the original, "as many squares as circles are red" needs one of them to be red.
        some = compare(MORE, ours.least + theirs.least, ours.most + theirs.most)
        truth = np.minimum(compare(self.comparator, least, most), some)
        # "Twice as many" as none means little.
        met = (theirs.least > 0) | ((ours.least > 0) & (self.factor == SAME))
        return presupposing(scene, met, truth)

    def formula(self) -> str:
        ours, theirs = counted(self.subject, self.predicate), counted(self.rival, self.predicate)
        factor = FACTORS[self.factor].formula
        return f"{ours} {COMPARATORS[self.comparator].symbol} {factor}{theirs}"

    def skeleton(self, graph: Skeleton) -> Head:
        if self.factor == SAME and self.comparator in (LESS, MORE):
            return self._comparative(
                graph, _FEW if self.comparator == LESS else _MANY, "more_comp"
            )[0]
        head, node = self._comparative(graph, _MANY, "comp_equal")
        if self.factor != SAME:
            node = graph.event(f"_{FACTORS[self.factor].name}_x_deg", ARG1_EQ=node)
        graph.event(COMPARATORS[self.comparator].predicate, ARG1_EQ=node)
        return head
