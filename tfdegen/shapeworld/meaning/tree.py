"""What every construction has: a meaning, a formula, a DMRS skeleton and a wording.

A tree's leaves are small whole numbers. They may also be arrays, and the tree is then a batch of
captions of one structure, evaluated at once.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning.scene import Scene
from tfdegen.shapeworld.world.draws import Array

ANY = -1  # a colour, shape or total that the caption leaves unsaid
Leaf = Any  # int, or an array of them
Structure = tuple[Any, ...]  # the classes of a tree's nodes
# "field" or "field:form" to the words for each value; "a|b" is written a and read either way.
Lexicon = Mapping[str, Sequence[str | None] | Mapping[int, str]]
_PARTS_KEPT = 4096
_PRESENT = {"SF": "prop", "TENSE": "pres", "MOOD": "indicative", "PERF": "-", "PROG": "-"}


class Wording:
    """One way to put a construction into words, in the grammatical `form` that its parent asks for.

    In `pattern`, `{field}` and `{field:form}` stand for a word of the lexicon or for a child,
    and `{self:form}` for the same node in another form. `{field:form|other}` and `word|other` are
    written the first way that fits, and read either way. `fixed`
    gives the values of the fields that the pattern leaves out. The realiser takes the first
    wording that fits, and the parser reads them all.
    """

    def __init__(self, form: str, pattern: str, **fixed: Any) -> None:
        self.form, self.pattern, self.fixed = form, pattern, fixed


class Head(NamedTuple):
    """A clause in a DMRS graph: its outermost node, and its tensed one."""

    top: int
    event: int


class GraphNode(NamedTuple):
    """A predicate in a DMRS graph. `sort` is that of its variable, and a quantifier has none."""

    predicate: str
    sort: str | None
    properties: dict[str, str]
    constant: str | None


class Skeleton:
    """A DMRS graph under construction. A link is a keyword: `ARG1=node`, `ARG1_EQ=`, `ARG1_H=`."""

    def __init__(self) -> None:
        self.nodes: list[GraphNode] = []
        self.links: list[tuple[int, int, str, str]] = []

    def event(self, predicate: str, constant: str | None = None, **links: int) -> int:
        return self._add(predicate, "e", {}, constant, links)

    def degree(self, number: int, **links: int) -> int:
        """The "two" of "two more", which is neither an event nor a thing."""
        return self._add("card", "i", {}, str(number), links)

    def thing(self, predicate: str, plural: bool = False, **links: int) -> int:
        properties = {"PERS": "3", "NUM": "pl" if plural else "sg"}
        return self._add(predicate, "x", properties, None, links)

    def quantifier(self, predicate: str, thing: int) -> int:
        return self._add(predicate, None, {}, None, {"RSTR_H": thing})

    def quantifier_of(self, thing: int) -> int:
        return next(start for start, end, role, _ in self.links if (end, role) == (thing, "RSTR"))

    def clause(self, event: int, negated: bool = False) -> Head:
        """Makes an event a statement in the present tense."""
        head = Head(self.event("neg", ARG1_H=event) if negated else event, event)
        # ACE chooses "not" by the tense of the negation's own event.
        for node in head:
            self.nodes[node].properties.update(_PRESENT)
        return head

    def _add(
        self,
        predicate: str,
        sort: str | None,
        properties: dict[str, str],
        constant: str | None,
        links: Mapping[str, int],
    ) -> int:
        node = len(self.nodes)
        self.nodes.append(GraphNode(predicate, sort, properties, constant))
        for label, target in links.items():
            role, _, post = label.partition("_")
            self.links.append((node, target, role, post or "NEQ"))
        return node


@dataclasses.dataclass(frozen=True)
class Node:
    """Fields named in `CHOICES` are leaves, with that many values; the others are children."""

    CHOICES: ClassVar[Mapping[str, int]] = {}
    WORDINGS: ClassVar[Sequence[Wording]] = ()
    LEXICON: ClassVar[Lexicon] = {}

    def truth(self, scene: Scene) -> Array:
        """For a caption, a truth value for each case; for a phrase, one for each object of it."""
        raise NotImplementedError

    def natural(self) -> Any:
        """Whether a person would say this. The generator writes nothing else."""
        return functools.reduce(np.logical_and, (c.natural() for c in self.children()), True)

    def children(self) -> Iterator[Node]:
        kind: Any = type(self)
        return (getattr(self, name) for name, leaf in _fields(kind) if not leaf)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children():
            yield from child.walk()


@dataclasses.dataclass(frozen=True)
class NounPhrase(Node):
    def description(self) -> tuple[Leaf, Leaf]:
        """The colour and shape that it gives."""
        raise NotImplementedError

    def formula(self, variable: str) -> str:
        raise NotImplementedError

    def skeleton(self, graph: Skeleton) -> int:
        """Adds the phrase with its determiner, and returns the noun."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Predicate(Node):
    def formula(self, variable: str) -> str:
        raise NotImplementedError

    def skeleton(self, graph: Skeleton, subject: int, plural: bool) -> Head:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Caption(Node):
    """A sentence. `str` gives its logical formula."""

    def __str__(self) -> str:
        return self.formula()

    def formula(self) -> str:
        raise NotImplementedError

    def skeleton(self, graph: Skeleton) -> Head:
        raise NotImplementedError


@functools.cache
def _fields(kind: Any) -> tuple[tuple[str, bool], ...]:
    """Each field of a node's class, and whether it is a leaf."""
    return tuple((field.name, field.name in kind.CHOICES) for field in dataclasses.fields(kind))


def flatten(tree: Node) -> tuple[Structure, list[Leaf]]:
    """A tree's classes and its leaves, both in reading order. `build` is the inverse."""
    structure: list[Any] = []
    leaves = []

    def visit(node: Node) -> None:
        structure.append(type(node))
        for name, leaf in _fields(structure[-1]):
            if leaf:
                leaves.append(getattr(node, name))
            else:
                visit(getattr(node, name))

    visit(tree)
    return tuple(structure), leaves


def build(structure: Structure, leaves: Iterable[Leaf]) -> Any:
    kinds, values = iter(structure), iter(leaves)

    def visit() -> Node:
        kind = next(kinds)
        return kind(*[next(values) if leaf else visit() for _, leaf in _fields(kind)])

    return visit()


@functools.cache
def builder(structure: Structure) -> Callable[[bytes], Any]:
    """As `build` from a signed byte for each leaf, but faster: trees share their equal parts."""
    kind, rest, place = structure[0], structure[1:], 0
    parts: list[tuple[Any, slice]] = []
    make: Callable[[bytes], Any]
    for _, leaf in _fields(kind):
        if leaf:
            width, make = 1, functools.partial(int.from_bytes, byteorder="big", signed=True)
        else:
            own, width = flatten(build(rest, itertools.repeat(0)))[0], len(leaf_fields(rest))
            make, rest = functools.lru_cache(_PARTS_KEPT)(builder(own)), rest[len(own) :]
        parts.append((make, slice(place, place + width)))
        place += width
    return lambda leaves: kind(*[make(leaves[places]) for make, places in parts])


@functools.cache
def leaf_fields(structure: Structure) -> tuple[tuple[str, int], ...]:
    """The name of each leaf of a structure, and how many values it has."""
    kinds = iter(structure)

    def visit() -> Iterator[tuple[str, int]]:
        kind = next(kinds)
        for name, leaf in _fields(kind):
            if leaf:
                yield name, kind.CHOICES[name]
            else:
                yield from visit()

    return tuple(visit())


def codes(table: Sequence[Any], *names: str) -> list[int]:
    """The values that a leaf has for these entries of a table."""
    return [[entry.name for entry in table].index(name) for name in names]


def next_variable(variable: str) -> str:
    return "xyzuvw"["xyzuvw".index(variable) + 1]
