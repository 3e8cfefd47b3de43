"""Sentences that count: numbers, fractions, "most" and "every", and one count against another."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning.comparisons import presupposing
from tfdegen.shapeworld.meaning.phrases import Kind, size_of
from tfdegen.shapeworld.meaning.predicates import Is
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, Scene, crisp, graded
from tfdegen.shapeworld.meaning.tree import ANY, Caption, Head, Leaf, Predicate, Skeleton, Wording
from tfdegen.shapeworld.world.draws import Array


class Comparator(NamedTuple):
    symbol: str
    words: str
    predicate: str
    accepts: tuple[bool, bool, bool]  # less than the target, equal to it, more


COMPARATORS = (
    Comparator("=", "exactly|", "_exactly_x_deg", (False, True, False)),
    Comparator("≠", "not exactly|not", "_not_x_deg", (True, False, True)),
    Comparator("<", "less than|fewer than", "_less+than_x_deg", (True, False, False)),
    Comparator(">", "more than", "_more+than_x_deg", (False, False, True)),
    Comparator("≤", "at most", "_at+most_x_deg", (True, True, False)),
    Comparator("≥", "at least", "_at+least_x_deg", (False, True, True)),
)
EXACTLY, NOT_EXACTLY, LESS, MORE, AT_MOST, AT_LEAST = range(len(COMPARATORS))
COMPARATOR_NAMES = ("exactly", "not_exactly", "fewer_than", "more_than", "at_most", "at_least")
COMPARATOR_WORDS = [comparator.words for comparator in COMPARATORS]
NUMBERS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen"),
)
PLURAL_NUMBERS = [None if word == "one" else word for word in NUMBERS]
# After a fraction or "one of the", the original's verb agrees with either noun.
_EITHER = "{predicate:are|is|is-plural}"
_EITHER_SINGULAR = "{predicate:is|are|is-plural}"

_ACCEPTS = np.array([comparator.accepts for comparator in COMPARATORS])
_SPANS = [_ACCEPTS[:, low : max(low, high) + 1] for low in range(3) for high in range(3)]
_VERDICTS = np.stack([graded(span.all(axis=1), ~span.any(axis=1)) for span in _SPANS])


def compare(comparator: Leaf, least: Array, most: Array) -> Array:
    """Compares with zero a quantity that is only known to lie between two bounds."""
    return _VERDICTS[np.sign(least) * 3 + np.sign(most) + 4, comparator]


def count_bounds(members: Array, predicate: Array) -> tuple[Array, Array]:
    """How many members certainly satisfy a predicate, and how many possibly do."""
    return size_of(members & (predicate == TRUE)), size_of(members & (predicate > FALSE))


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
        size = size_of(members)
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


_TOTALS = {"total": [None, None, *NUMBERS[2:]]}
_THE_TOTAL = "the {total} {subject:plural}"


@dataclasses.dataclass(frozen=True)
class Count(Quantified):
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
    words: str
    numerator: int
    denominator: int
    predicate: str


FRACTIONS = (
    Fraction("a quarter of|one quarter of", 1, 4, "_quarter_n_of"),
    Fraction("a third of|one third of", 1, 3, "_third_n_of"),
    Fraction("half of|half", 1, 2, "_half_q"),
    Fraction("two thirds of", 2, 3, "_third_n_of"),
    Fraction("three quarters of", 3, 4, "_quarter_n_of"),
    Fraction("all of|all", 1, 1, "_all_q"),
)
WHOLE = len(FRACTIONS) - 1
FRACTION_TERMS = np.array([fraction[1:3] for fraction in FRACTIONS]).T


def _proportion(
    scene: Scene, comparator: Leaf, terms: Array, least: Array, most: Array, size: Array
) -> Array:
    """As in the original, the share of an empty set is 0."""
    target = terms[0] * np.maximum(size, 1)
    truth = compare(comparator, least * terms[1] - target, most * terms[1] - target)
    return presupposing(scene, size > 1, truth)


@dataclasses.dataclass(frozen=True)
class Ratio(Quantified):
    comparator: Leaf
    fraction: Leaf

    CHOICES: ClassVar = {"total": len(NUMBERS), "comparator": len(COMPARATORS), "fraction": WHOLE}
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
        _, numerator, denominator, _ = FRACTIONS[self.fraction]
        return f"{COMPARATORS[self.comparator].symbol} {numerator}/{denominator} · {size}"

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
    predicate: str
    plural: bool
    comparator: int
    numerator: int
    denominator: int


QUANTIFIERS = (
    Quantifier("_no_q", False, EXACTLY, 0, 1),
    Quantifier("_most_q", True, MORE, 1, 2),
    Quantifier("_all_q", True, EXACTLY, 1, 1),
    Quantifier("_every_q", False, EXACTLY, 1, 1),
    Quantifier("_not+all_q", True, LESS, 1, 1),
)
QUANTIFIER_NAMES = ("no", "most", "all", "every", "not_all")
_QUANTIFIER_TERMS = np.array([quantifier[2:] for quantifier in QUANTIFIERS]).T


@dataclasses.dataclass(frozen=True)
class Proportion(Quantified):
    """A sentence with "no", "most", "all", "every" or "not all"."""

    quantifier: Leaf

    CHOICES: ClassVar = {"total": len(NUMBERS), "quantifier": len(QUANTIFIERS)}
    LEXICON: ClassVar = {
        **_TOTALS,
        "quantifier:singular": ("no", None, None, "every|each", "not every"),
        "quantifier:plural": ("no", "most", "all", None, "not all"),
        "quantifier:partitive": ("none", "most", "all", "each", "not all"),
    }
    WORDINGS = (
        Wording("clause", "no {subject:singular} {predicate:is}", quantifier=0, total=ANY),
        Wording("clause", "{quantifier:plural} {subject:plural} {predicate:are}", total=ANY),
        Wording("clause", "{quantifier:singular} {subject:singular} {predicate:is}", total=ANY),
        Wording("clause", f"each of {_THE_TOTAL} {{predicate:is}}", quantifier=3),
        Wording("clause", f"{{quantifier:partitive}} of {_THE_TOTAL} {_EITHER}"),
        Wording(
            "clause", f"{{quantifier:partitive}} of the {{subject:plural}} {_EITHER}", total=ANY
        ),
    )

    def _holds(self, scene: Scene, least: Array, most: Array, size: Array) -> Array:
        terms = _QUANTIFIER_TERMS[:, self.quantifier]
        return _proportion(scene, terms[0], terms[1:], least, most, size)

    def _amount(self, size: str) -> str:
        _, _, comparator, numerator, denominator = QUANTIFIERS[self.quantifier]
        share = size if denominator == 1 else f"{numerator}/{denominator} · {size}"
        return f"{COMPARATORS[comparator].symbol} {share if numerator else 0}"

    def skeleton(self, graph: Skeleton) -> Head:
        predicate, plural, *_ = QUANTIFIERS[self.quantifier]
        part = self._part(graph, predicate, plural, partitive=self.total != ANY)
        return self.predicate.skeleton(graph, part, plural)
