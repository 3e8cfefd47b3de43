"""Sentences that count: numbers, fractions, "most" and "every"."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning.comparisons import presupposing
from tfdegen.shapeworld.meaning.phrases import Kind, count_of
from tfdegen.shapeworld.meaning.predicates import Is
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, Scene, crisp, graded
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


class Comparator(NamedTuple):
    name: str
    symbol: str
    words: str
    predicate: str
    accepts: str  # of a quantity less than the target, equal to it, and more


COMPARATORS = (
    Comparator("exactly", "=", "exactly|", "_exactly_x_deg", "="),
    Comparator("not_exactly", "≠", "not exactly|not", "_not_x_deg", "<>"),
    Comparator("fewer_than", "<", "less than|fewer than", "_less+than_x_deg", "<"),
    Comparator("more_than", ">", "more than", "_more+than_x_deg", ">"),
    Comparator("at_most", "≤", "at most", "_at+most_x_deg", "<="),
    Comparator("at_least", "≥", "at least", "_at+least_x_deg", "=>"),
)
EXACTLY, LESS, MORE = codes(COMPARATORS, "exactly", "fewer_than", "more_than")
COMPARATOR_NAMES = tuple(comparator.name for comparator in COMPARATORS)
COMPARATOR_WORDS = [comparator.words for comparator in COMPARATORS]
NUMBERS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen"),
)
PLURAL_NUMBERS = {number: word for number, word in enumerate(NUMBERS) if number != 1}
# After a fraction or "one of the", the original's verb agrees with either noun.
_EITHER = "{predicate:are|is|is-plural}"
_EITHER_SINGULAR = "{predicate:is|are|is-plural}"

_ACCEPTS = np.array([[order in each.accepts for order in "<=>"] for each in COMPARATORS])
_SPANS = [[_ACCEPTS[:, low : max(low, high) + 1] for high in range(3)] for low in range(3)]
# [the lower bound's sign + 1, the upper bound's, comparator]
_TRUTHS = np.array([[graded(s.all(axis=1), ~s.any(axis=1)) for s in row] for row in _SPANS])


def compare(comparator: Leaf, least: Array, most: Array) -> Array:
    """Compares with zero a quantity that is only known to lie between two bounds."""
    return _TRUTHS[np.sign(least) + 1, np.sign(most) + 1, comparator]


class Bounds(NamedTuple):
    least: Array
    most: Array


def count_bounds(members: Array, predicate: Array) -> Bounds:
    """How many members certainly satisfy a predicate, and how many possibly do."""
    return Bounds(count_of(members & (predicate == TRUE)), count_of(members & (predicate > FALSE)))


def counted(kind: Kind, predicate: Predicate) -> str:
    return f"#{{x : {kind.formula('x')} ∧ {predicate.formula('x')}}}"


@dataclasses.dataclass(frozen=True)
class Quantified(Caption):
    """How much of the subject the predicate is true of. `total` is the "five" of "of the five"."""

    subject: Kind
    predicate: Predicate
    total: Leaf

    def _holds(self, scene: Scene, least: Array, most: Array, size: Array) -> Array:
        raise NotImplementedError

    def _amount(self, size: str) -> str:
        raise NotImplementedError

    def truth(self, scene: Scene) -> Array:
        members = self.subject.members(scene)
        size = count_of(members)
        truth = self._holds(scene, *count_bounds(members, self.predicate.truth(scene)), size)
        return np.minimum(truth, crisp((size == self.total) | (self.total == ANY)))

    def formula(self) -> str:
        size = f"#{{x : {self.subject.formula('x')}}}"
        claim = f"{counted(self.subject, self.predicate)} {self._amount(size)}"
        return claim if self.total == ANY else f"{size} = {self.total} ∧ {claim}"

    def _whole(self, graph: Skeleton) -> int:
        """The "the five squares" of a partitive."""
        noun = self.subject.noun(graph, "_the_q", plural=True)
        if self.total != ANY:
            graph.event("card", str(self.total), ARG1_EQ=noun)
        return noun

    def _part(self, graph: Skeleton, determiner: str, plural: bool, partitive: bool) -> int:
        if not partitive:
            return self.subject.noun(graph, determiner, plural)
        part = graph.thing("part_of", plural, ARG1=self._whole(graph))
        graph.quantifier(determiner, part)
        return part


_TOTALS = {"total": {number: word for number, word in enumerate(NUMBERS) if number > 1}}
_THE_TOTAL = "the {total} {subject:plural}"


@dataclasses.dataclass(frozen=True)
class Count(Quantified):
    """As in "at least two crosses are red"."""

    comparator: Leaf
    number: Leaf

    CHOICES: ClassVar = {
        "total": len(NUMBERS),
        "comparator": len(COMPARATORS),
        "number": len(NUMBERS),
    }
    LEXICON: ClassVar = {
        **_TOTALS,
        "comparator": [
            words.replace("less than|fewer than", "fewer than|less than")
            for words in COMPARATOR_WORDS
        ],
        "number": PLURAL_NUMBERS,
    }
    WORDINGS = (
        Wording(
            "clause", "{comparator} one {subject:singular} {predicate:is}", number=1, total=ANY
        ),
        Wording("clause", "{comparator} {number} {subject:plural} {predicate:are}", total=ANY),
        Wording("clause", f"{{comparator}} one of {_THE_TOTAL} {_EITHER_SINGULAR}", number=1),
        Wording("clause", f"{{comparator}} {{number}} of {_THE_TOTAL} {_EITHER}"),
        Wording("clause", "{comparator} no {subject:singular} {predicate:is}", number=0, total=ANY),
        Wording("clause", f"{{comparator}} none of {_THE_TOTAL} {_EITHER}", number=0),
        Wording(
            "clause", f"{{comparator}} {{number}} of the {{subject:plural}} {_EITHER}", total=ANY
        ),
        Wording(
            "clause", f"{{comparator}} one of the {{subject:plural}} {_EITHER}", number=1, total=ANY
        ),
        *(
            Wording("clause", pattern, predicate=Is(0, Kind()), total=ANY, **fixed)
            for pattern, fixed in (
                ("there are {comparator} {number} {subject:plural}", {}),
                ("there is {comparator} one {subject:singular}", {"number": 1}),
            )
        ),
    )

    def _holds(self, scene: Scene, least: Array, most: Array, size: Array) -> Array:
        return compare(self.comparator, least - self.number, most - self.number)

    def _amount(self, size: str) -> str:
        return f"{COMPARATORS[self.comparator].symbol} {self.number}"

    def natural(self) -> Any:
        # "No" says zero; "fewer than one" and "more than two of the two" say nothing sensible.
        fits = (self.total == ANY) | ((self.number < self.total) & (self.total < len(NUMBERS)))
        return fits & (self.number > (self.comparator == LESS)) & (self.number < len(NUMBERS))

    def skeleton(self, graph: Skeleton) -> Head:
        plural = self.number != 1
        if self.total == ANY:
            noun = self.subject.noun(graph, "udef_q", plural)
        else:
            noun = graph.thing("generic_entity", plural)
            graph.quantifier("udef_q", noun)
            graph.event("_of_p", ARG1_EQ=noun, ARG2=self._whole(graph))
        number = graph.event("card", str(self.number), ARG1_EQ=noun)
        graph.event(COMPARATORS[self.comparator].predicate, ARG1_EQ=number)
        return self.predicate.skeleton(graph, noun, plural)


class Fraction(NamedTuple):
    name: str
    words: str
    numerator: int
    denominator: int
    predicate: str


FRACTIONS = (
    Fraction("1/4", "a quarter of|one quarter of", 1, 4, "_quarter_n_of"),
    Fraction("1/3", "a third of|one third of", 1, 3, "_third_n_of"),
    Fraction("1/2", "half of|half", 1, 2, "_half_q"),
    Fraction("2/3", "two thirds of", 2, 3, "_third_n_of"),
    Fraction("3/4", "three quarters of", 3, 4, "_quarter_n_of"),
    Fraction("1/1", "all of|all", 1, 1, "_all_q"),
)
(WHOLE,) = codes(FRACTIONS, "1/1")
FRACTION_TERMS = np.array([(each.numerator, each.denominator) for each in FRACTIONS]).T
# "All of" is read but never generated.
PROPER_FRACTIONS = len(FRACTIONS) - 1


def _proportion(
    scene: Scene, comparator: Leaf, terms: Array, least: Array, most: Array, size: Array
) -> Array:
    """As in the original, the share of an empty set is 0."""
    numerator, denominator = terms
    target = numerator * np.maximum(size, 1)
    truth = compare(comparator, least * denominator - target, most * denominator - target)
    return presupposing(scene, size > 1, truth)


@dataclasses.dataclass(frozen=True)
class Ratio(Quantified):
    """As in "more than a third of the crosses are red"."""

    comparator: Leaf
    fraction: Leaf

    CHOICES: ClassVar = {
        "total": len(NUMBERS),
        "comparator": len(COMPARATORS),
        "fraction": PROPER_FRACTIONS,
    }
    LEXICON: ClassVar = {
        **_TOTALS,
        "comparator": COMPARATOR_WORDS,
        "fraction": [fraction.words for fraction in FRACTIONS],
    }
    WORDINGS = (
        Wording(
            "clause", f"{{comparator}} {{fraction}} the {{subject:plural}} {_EITHER}", total=ANY
        ),
        Wording("clause", f"{{comparator}} {{fraction}} {_THE_TOTAL} {_EITHER}"),
        Wording(
            "clause", "{comparator} all {subject:plural} {predicate:are}", fraction=WHOLE, total=ANY
        ),
    )

    def _holds(self, scene: Scene, least: Array, most: Array, size: Array) -> Array:
        terms = FRACTION_TERMS[:, self.fraction]
        return _proportion(scene, self.comparator, terms, least, most, size)

    def _amount(self, size: str) -> str:
        return f"{COMPARATORS[self.comparator].symbol} {FRACTIONS[self.fraction].name} · {size}"

    def skeleton(self, graph: Skeleton) -> Head:
        fraction, degree = FRACTIONS[self.fraction], COMPARATORS[self.comparator].predicate
        if fraction.predicate.endswith("_q"):
            partitive = self.fraction != WHOLE or self.total != ANY
            part = self._part(graph, fraction.predicate, True, partitive)
            graph.event(degree, MOD_EQ=graph.quantifier_of(part))
        elif fraction.numerator == 1:
            part = graph.thing(fraction.predicate, ARG1=self._whole(graph))
            graph.event(degree, MOD_EQ=graph.quantifier("_a_q", part))
        else:
            part = graph.thing(fraction.predicate, True, ARG1=self._whole(graph))
            graph.quantifier("udef_q", part)
            graph.event(degree, ARG1_EQ=graph.event("card", str(fraction.numerator), ARG1_EQ=part))
        return self.predicate.skeleton(graph, part, plural=True)


class Quantifier(NamedTuple):
    name: str
    predicate: str
    plural: bool
    comparator: int
    share: tuple[int, int]  # a numerator and a denominator


QUANTIFIERS = (
    Quantifier("no", "_no_q", False, EXACTLY, (0, 1)),
    Quantifier("most", "_most_q", True, MORE, (1, 2)),
    Quantifier("all", "_all_q", True, EXACTLY, (1, 1)),
    Quantifier("every", "_every_q", False, EXACTLY, (1, 1)),
    Quantifier("not_all", "_not+all_q", True, LESS, (1, 1)),
)
NO, MOST, ALL, EVERY, NOT_ALL = codes(QUANTIFIERS, "no", "most", "all", "every", "not_all")
QUANTIFIER_NAMES = tuple(quantifier.name for quantifier in QUANTIFIERS)
_QUANTIFIER_COMPARATORS = np.array([quantifier.comparator for quantifier in QUANTIFIERS])
_QUANTIFIER_SHARES = np.array([quantifier.share for quantifier in QUANTIFIERS]).T


@dataclasses.dataclass(frozen=True)
class Proportion(Quantified):
    """A sentence with "no", "most", "all", "every" or "not all"."""

    quantifier: Leaf

    CHOICES: ClassVar = {"total": len(NUMBERS), "quantifier": len(QUANTIFIERS)}
    LEXICON: ClassVar = {
        **_TOTALS,
        "quantifier:singular": {NO: "no", EVERY: "every|each", NOT_ALL: "not every"},
        "quantifier:plural": {NO: "no", MOST: "most", ALL: "all", NOT_ALL: "not all"},
        "quantifier:of": {NO: "none", MOST: "most", ALL: "all", EVERY: "each", NOT_ALL: "not all"},
    }
    WORDINGS = (
        Wording("clause", "no {subject:singular} {predicate:is}", quantifier=NO, total=ANY),
        Wording("clause", "{quantifier:plural} {subject:plural} {predicate:are}", total=ANY),
        Wording("clause", "{quantifier:singular} {subject:singular} {predicate:is}", total=ANY),
        Wording("clause", f"each of {_THE_TOTAL} {{predicate:is}}", quantifier=EVERY),
        Wording("clause", f"{{quantifier:of}} of {_THE_TOTAL} {_EITHER}"),
        Wording("clause", f"{{quantifier:of}} of the {{subject:plural}} {_EITHER}", total=ANY),
    )

    def _holds(self, scene: Scene, least: Array, most: Array, size: Array) -> Array:
        comparator = _QUANTIFIER_COMPARATORS[self.quantifier]
        terms = _QUANTIFIER_SHARES[:, self.quantifier]
        return _proportion(scene, comparator, terms, least, most, size)

    def _amount(self, size: str) -> str:
        quantifier = QUANTIFIERS[self.quantifier]
        numerator, denominator = quantifier.share
        share = size if denominator == 1 else f"{numerator}/{denominator} · {size}"
        return f"{COMPARATORS[quantifier.comparator].symbol} {share if numerator else 0}"

    def skeleton(self, graph: Skeleton) -> Head:
        quantifier = QUANTIFIERS[self.quantifier]
        part = self._part(graph, quantifier.predicate, quantifier.plural, self.total != ANY)
        return self.predicate.skeleton(graph, part, quantifier.plural)
