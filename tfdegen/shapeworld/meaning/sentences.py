"""Sentences about one object, and two clauses joined by a connective."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning.comparisons import presupposing
from tfdegen.shapeworld.meaning.phrases import PHRASE, Definite, Kind, The
from tfdegen.shapeworld.meaning.predicates import Relation, negate
from tfdegen.shapeworld.meaning.relations import BESIDES
from tfdegen.shapeworld.meaning.scene import TRUE, Scene
from tfdegen.shapeworld.meaning.tree import (
    ANY,
    Caption,
    Head,
    Leaf,
    NounPhrase,
    Predicate,
    Skeleton,
    Wording,
    codes,
    flatten,
)
from tfdegen.shapeworld.world.draws import Array


@dataclasses.dataclass(frozen=True)
class Exists(Caption):
    """As in "there is a red square"."""

    negated: Leaf
    kind: Kind

    CHOICES: ClassVar = {"negated": 2}
    WORDINGS = (
        Wording("clause", "there is {kind:indefinite}", negated=0),
        Wording("clause", "there is no {kind:singular}", negated=1),
        Wording("clause", "there is not {kind:indefinite}", negated=1),
        Wording("clause", "there are no {kind:plural}", negated=1),
    )

    def truth(self, scene: Scene) -> Array:
        return negate(self.kind.truth(scene).max(axis=0), self.negated)

    def formula(self) -> str:
        return f"{'¬' * self.negated}∃x[{self.kind.formula('x')}]"

    def skeleton(self, graph: Skeleton) -> Head:
        noun = self.kind.noun(graph, "_no_q" if self.negated else "_a_q")
        return graph.clause(graph.event("_be_v_there", ARG1=noun))


@dataclasses.dataclass(frozen=True)
class Statement(Caption):
    """As in "a square is red" or "the leftmost cross is above a circle"."""

    subject: NounPhrase
    predicate: Predicate

    WORDINGS = (Wording("clause", f"{{subject:{PHRASE}}} {{predicate:is}}"),)

    def truth(self, scene: Scene) -> Array:
        subject = self.subject.truth(scene)
        truth = np.minimum(subject, self.predicate.truth(scene)).max(axis=0)
        for phrase in (self.subject, *self.predicate.children()) if scene.clear else ():
            if isinstance(phrase, Definite):
                referent = subject if phrase is self.subject else phrase.truth(scene)
                truth = presupposing(scene, referent.max(axis=0) == TRUE, truth)
        return truth

    def natural(self) -> Any:
        if isinstance(self.predicate, Relation):
            return np.logical_not(self.predicate.is_evident(self.subject))
        return super().natural()

    def formula(self) -> str:
        return f"∃x[{self.subject.formula('x')} ∧ {self.predicate.formula('x')}]"

    def skeleton(self, graph: Skeleton) -> Head:
        return self.predicate.skeleton(graph, self.subject.skeleton(graph), plural=False)


class ConnectiveEntry(NamedTuple):
    name: str
    symbol: str
    predicate: str
    combine: Callable[[Array, Array], Array]
    scopal: bool = False


CONNECTIVES = (
    ConnectiveEntry("and", "∧", "_and_c", np.minimum),
    ConnectiveEntry("or", "∨", "_or_c", np.maximum),
    ConnectiveEntry("if", "→", "_if_x_then", lambda left, right: np.maximum(-left, right), True),
    ConnectiveEntry("iff", "↔", "_if+and+only+if_x_1", np.multiply, True),
)
AND, OR, IF, IFF = codes(CONNECTIVES, "and", "or", "if", "iff")


@dataclasses.dataclass(frozen=True)
class Compound(Caption):
    """Two clauses. For "if", `left` is the condition."""

    connective: Leaf
    left: Caption
    right: Caption

    CHOICES: ClassVar = {"connective": len(CONNECTIVES)}
    WORDINGS = (
        Wording("compound", "{left:clause} and {right:clause}", connective=AND),
        Wording("compound", "{left:clause} or {right:clause}", connective=OR),
        Wording("compound", "either {left:clause} or {right:clause}", connective=OR),
        Wording("compound", "if {left:clause} then {right:clause}", connective=IF),
        Wording("compound", "if {left:clause} {right:clause}", connective=IF),
        Wording("compound", "{right:clause} if {left:clause}", connective=IF),
        Wording("compound", "{left:clause} if and only if {right:clause}", connective=IFF),
        Wording("compound", "if and only if {right:clause} {left:clause}", connective=IFF),
    )

    def truth(self, scene: Scene) -> Array:
        left, right = self.left.truth(scene), self.right.truth(scene)
        truth = np.choose(self.connective, [entry.combine(left, right) for entry in CONNECTIVES])
        # A doubtful clause makes a reader doubt the whole, even where logic does not need it.
        return truth * (left * right != 0) if scene.clear else truth

    def natural(self) -> Any:
        natural = super().natural()
        for clause in self.children():
            if isinstance(clause, Exists):
                natural = natural & clause.kind.says_something()
        (first, first_leaves), (second, second_leaves) = flatten(self.left), flatten(self.right)
        if first != second:
            return natural
        differences = map(np.not_equal, first_leaves, second_leaves, strict=True)
        return natural & functools.reduce(np.logical_or, differences)

    def formula(self) -> str:
        return f"({self.left}) {CONNECTIVES[self.connective].symbol} ({self.right})"

    def skeleton(self, graph: Skeleton) -> Head:
        entry = CONNECTIVES[self.connective]
        left, right = self.left.skeleton(graph).top, self.right.skeleton(graph).top
        if not entry.scopal:
            return graph.clause(graph.event(entry.predicate, ARG1_EQ=left, ARG2_EQ=right))
        main, condition = (right, left) if self.connective == IF else (left, right)
        event = graph.event(entry.predicate, ARG1_H=main, ARG2_H=condition)
        return Head(event, event)


def is_complete(caption: Caption | None) -> bool:
    """Whether a caption gives the colour and shape of two objects, and a relation between them.

    Args:
        caption: a tree, or the None that `parse` gives for a sentence outside the language.
    """
    match caption:
        case Statement(
            Kind() | The() as subject, Relation(0, relation, Kind() | The() as reference)
        ):
            return (
                relation != BESIDES and ANY not in subject.description() + reference.description()
            )
    return False
