"""Paraphrase: rules that replace part of a caption's DMRS graph with an equivalent part.

Here a graph is a set of triples: `(node, "is", predicate)`, `(node, "has", "top")`,
`(node, "has", "tense")` and `(start, "ROLE/POST", end)`. A rule's triples have variables, which
start with a question mark.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfdegen.shapeworld.meaning.phrases import Kind, The
from tfdegen.shapeworld.meaning.predicates import Is, Relation
from tfdegen.shapeworld.meaning.relations import RELATIONS, converse
from tfdegen.shapeworld.meaning.sentences import Compound, Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Caption, NounPhrase, Skeleton, Wording
from tfdegen.shapeworld.world.shapes import COLORS, SHAPES

Triple = tuple[Any, str, Any]
Graph = frozenset[Triple]
Binding = dict[str, Any]

# No rule makes a clause longer by more words than this.
MOST_ADDED_WORDS = 3
_COLORS = {color.predicate: number for number, color in enumerate(COLORS)}
_SHAPES = {shape.predicate: number for number, shape in enumerate(SHAPES)}
_RANGES = {"?color": _COLORS, "?shape": _SHAPES}


@dataclasses.dataclass(frozen=True)
class Which(Kind):
    """As in "a square which is red"."""

    WORDINGS = (
        Wording("indefinite", "a shape which|that is {color}", shape=ANY),
        Wording("indefinite", "a {shape} which|that is {color}"),
    )

    def noun(self, graph: Skeleton, determiner: str, plural: bool = False) -> int:
        noun = super().noun(graph, determiner, plural)
        # To the ERG, a relative clause is the adjective with a tense of its own.
        graph.clause(len(graph.nodes) - 1)
        return noun


class Rule(NamedTuple):
    """Where `context` and `before` are found and `unless` is not, `after` replaces `before`."""

    context: Sequence[Triple]
    before: Sequence[Triple]
    after: Sequence[Triple]
    unless: Sequence[Triple] = ()


def _triples(text: str) -> list[Triple]:
    return [(start, label, end) for start, label, end in map(str.split, text.split(","))]


def _triples_of(skeleton: Skeleton, top: int) -> Graph:
    triples: set[Triple] = {(top, "has", "top")}
    for node, (predicate, _, properties, _) in enumerate(skeleton.nodes):
        triples.add((node, "is", predicate))
        if "TENSE" in properties:
            triples.add((node, "has", "tense"))
    triples.update((start, f"{role}/{post}", end) for start, end, role, post in skeleton.links)
    return frozenset(triples)


def _related(relation: int, subject: str, reference: str, prefix: str) -> list[Triple]:
    """The part of a graph that puts two nouns in a relation, and asserts it."""
    skeleton = Skeleton()
    nouns = {skeleton.thing(""): subject, skeleton.thing(""): reference}
    head = skeleton.clause(RELATIONS[relation].link(skeleton, *nouns))

    def name(term: Any) -> str:
        return nouns.get(term, f"{prefix}{term}") if isinstance(term, int) else term

    triples = [
        (name(start), label, name(end)) for start, label, end in _triples_of(skeleton, head.top)
    ]
    # Predicates come first, since they soonest rule a match out.
    return sorted(
        (triple for triple in triples if triple[2]), key=lambda triple: (triple[1] != "is", triple)
    )


def _converse(relation: int) -> Rule:
    before = _related(relation, "?x", "?y", "?old")
    return Rule([], before, _related(converse(relation), "?y", "?x", "?new"))


_SOME = _triples("?q is _a_q, ?q RSTR/H ?x")
_SUBJECT = _triples("?e has tense, ?e ARG1/NEQ ?x")
_COLORED = _triples("?c is ?color, ?c ARG1/EQ ?x")
_THERE_IS = _triples("?e is _be_v_there, ?e has top") + _SUBJECT
_IS_COLORED = _triples("?c is ?color, ?c has top, ?c has tense, ?c ARG1/NEQ ?x")
_TENSED = _triples("?c has tense")
RULES: dict[str, Sequence[Rule]] = {
    # There is a red square. → A square is red.
    "predicative": [Rule(_SOME, _THERE_IS + _COLORED, _IS_COLORED)],
    # And back, unless the square has a colour already.
    "attributive": [Rule(_SOME, _IS_COLORED, _THERE_IS + _COLORED, _triples("?d ARG1/EQ ?x"))],
    # There is a red square. → A red shape is a square.
    "nominal": [
        Rule(
            _SOME + _SUBJECT,
            _triples("?e is _be_v_there, ?x is ?shape"),
            _triples("?e is _be_v_id, ?x is _shape_n_1, ?e ARG2/NEQ ?y, ?y is ?shape")
            + _triples("?r is _a_q, ?r RSTR/H ?y"),
        )
    ],
    # A red square … → A square which is red …
    "relative": [Rule(_SOME + _COLORED + _SUBJECT, [], _TENSED)],
    # … is above a red square. → … is above a square which is red.
    "relative_object": [Rule(_SOME + _COLORED, [], _TENSED, _SUBJECT)],
    # A square is above a circle. → A circle is below a square.
    "converse": [_converse(relation) for relation in range(len(RELATIONS))],
}
# The name of the phrasing that applies no rule. The others are rules' names, joined by "+".
PLAIN = "plain"


def paraphrase(caption: Caption, phrasing: str) -> Caption | None:
    """The caption after each of a phrasing's rules in turn, or None if one of them does not apply.

    A compound needs only one of its clauses to change.

    >>> from tfdegen.shapeworld import parse, realize
    >>> realize(paraphrase(parse("A square is above a circle."), "converse"))
    'A circle is below a square.'
    """
    if phrasing == PLAIN:
        return caption
    if isinstance(caption, Compound):
        left, right = paraphrase(caption.left, phrasing), paraphrase(caption.right, phrasing)
        if not (left or right):
            return None
        return Compound(caption.connective, left or caption.left, right or caption.right)
    graph: Graph | None = graph_of(caption)
    for name in phrasing.split("+"):
        graph = graph and _rewritten(graph, RULES[name])
    found = _read(graph) if graph else None
    return None if found == caption else found


def graph_of(caption: Caption) -> Graph:
    skeleton = Skeleton()
    return _triples_of(skeleton, caption.skeleton(skeleton).top)


def _rewritten(graph: Graph, rules: Sequence[Rule]) -> Graph | None:
    # In a fixed order, so that the first match is the same in every process.
    triples = sorted(graph, key=str)
    for rule in rules:
        for binding in _matches([*rule.before, *rule.context], triples, {}):
            if rule.unless and any(_matches(rule.unless, triples, binding)):
                continue
            fresh = itertools.count(max(start for start, _, _ in triples) + 1)
            for start, _, _ in rule.after:
                binding.setdefault(start, next(fresh))
            return graph - _filled(rule.before, binding) | _filled(rule.after, binding)
    return None


def _filled(pattern: Sequence[Triple], binding: Binding) -> Graph:
    return frozenset(
        (binding[start], label, binding.get(end, end)) for start, label, end in pattern
    )


def _matches(
    pattern: Sequence[Triple], triples: Sequence[Triple], binding: Binding
) -> Iterator[Binding]:
    if not pattern:
        yield binding
        return
    (start, label, end), *rest = pattern
    for node, found, value in triples:
        if found != label or binding.get(start, node) != node:
            continue
        if not end.startswith("?"):
            if end == value:
                yield from _matches(rest, triples, binding | {start: node})
        elif binding.get(end, value) == value and value in _RANGES.get(end, [value]):
            yield from _matches(rest, triples, binding | {start: node, end: value})


def _read(graph: Graph) -> Caption | None:
    """The clause with this graph: of those that its nouns could form, the one that builds it."""
    wanted = _canonical(graph)
    return next((each for each in _clauses(graph) if _canonical(graph_of(each)) == wanted), None)


def _clauses(graph: Graph) -> Iterator[Caption]:
    predicates = {node: value for node, label, value in graph if label == "is"}
    named = set(predicates.values())
    negated = int("neg" in named)
    phrases = list(_noun_phrases(graph, predicates))
    for subject, reference in itertools.permutations(phrases, 2):
        for relation in range(len(RELATIONS)):
            if _predicates_of(relation) <= named:
                yield Statement(subject, Relation(negated, relation, reference))
        if isinstance(reference, Kind):
            yield Statement(subject, Is(negated, reference))
    for subject in phrases if len(phrases) == 1 else ():
        if isinstance(subject, Kind):
            yield Exists(0, subject)
        for color in named.intersection(_COLORS):
            yield Statement(subject, Is(negated, Kind(_COLORS[color])))


@functools.cache
def _predicates_of(relation: int) -> set[str]:
    return {value for _, label, value in _related(relation, "?x", "?y", "?") if label == "is"}


def _noun_phrases(graph: Graph, predicates: dict[int, str]) -> Iterator[NounPhrase]:
    for determiner, label, noun in graph:
        if label != "RSTR/H" or predicates[noun] not in (*_SHAPES, "_shape_n_1"):
            continue
        kind = Kind(ANY, _SHAPES.get(predicates[noun], ANY))
        for node, predicate in predicates.items():
            if predicate in _COLORS and (node, "ARG1/EQ", noun) in graph:
                form = Which if (node, "has", "tense") in graph else Kind
                kind = form(_COLORS[predicate], kind.shape)
        yield The(kind) if predicates[determiner] == "_the_q" else kind


def _canonical(graph: Graph) -> str:
    """Equal for isomorphic graphs. A clause's graph has no cycle, so it can hang from its top."""

    def below(node: int, parent: int | None) -> str:
        parts = []
        for start, label, end in graph:
            if start == node and end != parent:
                parts.append(f"{label} {end if isinstance(end, str) else below(end, node)}")
            elif end == node and start != parent:
                parts.append(f"{label} of {below(start, node)}")
        return f"({', '.join(sorted(parts))})"

    return below(next(node for node, _, value in graph if value == "top"), None)
