"""What an utterance gets right and wrong about its scene, apart from its grammar.

A content unit is a colour, a shape, a number or a relation. Each noun phrase is taken to mean the
objects that it fits best, and a unit that is said again counts once.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.scoring.content import ABSENT, ACCURATE, INACCURATE, INCOMPLETE, Content
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.grammar import Grammar
from tfdegen.shapeworld.language.reading import Link, Mention, Reading, Sentence, read
from tfdegen.shapeworld.meaning import relations
from tfdegen.shapeworld.meaning.evaluation import check_lengths, evaluate_flat
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, UNDEFINED, Scene
from tfdegen.shapeworld.meaning.tree import Leaf, Structure, flatten
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.worlds import Worlds

VERDICT_OF_TRUTH = {int(TRUE): "true", int(FALSE): "false", int(UNDEFINED): "undefined"}
Truth = int | np.int8
_AT_ONCE = 256
# Where several things are said of one concept, the first of these that applies is its score.
_PRECEDENCE = (ACCURATE, INACCURATE, INCOMPLETE, ABSENT)


@dataclasses.dataclass(frozen=True)
class Assessment:
    """An utterance, judged.

    Attributes:
        verdict: true, false, undefined or ungrammatical.
        content: its units, and a score for each main concept: what each object is and, where
            there are several, where each is.
        missing_function_words: articles, verbs and the particles of relations.
        failure: one of `scoring.content.FAILURES`, or "" if it is true.
    """

    verdict: str
    content: Content
    missing_function_words: int
    failure: str


class _Unit(NamedTuple):
    sentence: int
    identity: tuple[object, ...]  # equal for repetitions
    truth: Truth
    error: str  # its kind, if the unit is false


def assess(
    utterances: Sequence[str], worlds: Worlds, grammar: Grammar = ENGLISH, free: bool = False
) -> list[Assessment]:
    """Scores the content of any utterances, and their grammar apart.

    Args:
        utterances: each a sentence, a fragment or a whole description.
        worlds: one for each utterance.
        grammar: their language.
        free: as in `judge`.

    Returns:
        An assessment of each.

    >>> from tfdegen.shapeworld import Dataset
    >>> worlds = Dataset.load("oneshape").batch([0, 0, 0]).worlds  # a gray cross
    >>> for each in assess(["The image shows a gray cross.", "red cross", "is is is"], worlds):
    ...     print(each.verdict, each.content.correct, each.content.wrong, repr(each.failure))
    true 2 0 ''
    ungrammatical 1 1 'color'
    ungrammatical 0 0 'repetition'
    """
    check_lengths(utterances, worlds)
    assessments = []
    for start in range(0, len(utterances), _AT_ONCE):
        part = worlds[start : start + _AT_ONCE]
        readings = [read(text, grammar) for text in utterances[start : start + _AT_ONCE]]
        truths, pairs = _parsed_truths(readings, part, grammar), _pair_truths(readings, part)
        for row, reading in enumerate(readings):
            count = int(part.present[row].sum())
            objects = zip(part.color[row, :count].tolist(), part.shape[row].tolist(), strict=False)
            marker = _Marker(list(objects), pairs[row])
            assessments.append(_assess(reading, truths[row], marker, grammar, free))
    return assessments


def columns(assessments: Sequence[Assessment]) -> dict[str, Array]:
    """The columns of saved answers that the measures of content read."""
    return Content.columns([each.content for each in assessments]) | {
        "missing_function_words": np.array([a.missing_function_words for a in assessments], int),
        "failure": np.array([each.failure for each in assessments], object),
    }


@functools.lru_cache(2**16)
def parse_flat(sentence: str, grammar: Grammar) -> tuple[Structure, list[Leaf]] | None:
    """A sentence's tree, as `flatten` gives it. Speakers repeat themselves and each other."""
    tree = grammar.parse(sentence)
    return None if tree is None else flatten(tree)


def _parsed_truths(
    readings: Sequence[Reading], worlds: Worlds, grammar: Grammar
) -> list[dict[int, int]]:
    """For each utterance, the truth of each of its sentences that parses."""
    trees = {
        (row, number): tree
        for row, reading in enumerate(readings)
        for number, sentence in enumerate(reading.sentences)
        if (tree := parse_flat(sentence.text, grammar))
    }
    owners = np.array([row for row, _ in trees], np.intp)
    values = evaluate_flat(list(trees.values()), worlds[owners])
    truths: list[dict[int, int]] = [{} for _ in readings]
    for (row, number), truth in zip(trees, values.tolist(), strict=True):
        truths[row][number] = truth
    return truths


def _pair_truths(readings: Sequence[Reading], worlds: Worlds) -> list[dict[int, Array]]:
    """For each utterance, each relation that it names, between each two objects."""
    truths: list[dict[int, Array]] = [{} for _ in readings]
    cases = {(row, link.relation) for row, each in enumerate(readings) for link in each.links}
    if cases:
        rows, codes = np.array(list(cases)).T
        pairs = relations.holds(codes, Scene(worlds)[rows])
        for case, (row, code) in enumerate(zip(rows.tolist(), codes.tolist(), strict=True)):
            truths[row][code] = pairs[..., case]
    return truths


class _Marker:
    """Marks one utterance's units, and notes what it has said of each object."""

    def __init__(self, objects: list[tuple[int, int]], pairs: dict[int, Array]) -> None:
        self._objects, self._pairs = objects, pairs
        self._what, self._where = [ABSENT] * len(objects), [ABSENT] * len(objects)
        self._candidates: dict[Mention, list[int]] = {}

    def concepts(self) -> tuple[str, ...]:
        return (*self._what, *(self._where if len(self._objects) > 1 else ()))

    def units(self, reading: Reading, asserted: Sequence[bool]) -> Iterator[_Unit]:
        """Only sentences that assert their parts count towards the main concepts."""
        # Full phrases choose their objects first, so that "the square" can go back to one.
        for mention in sorted(reading.mentions, key=lambda each: not (each.color and each.shape)):
            yield from self._mention(mention, asserted[mention.sentence])
        for link in reading.links:
            yield self._link(link, asserted[link.sentence])

    def _mention(self, mention: Mention, is_asserted: bool) -> Iterator[_Unit]:
        terms = {"color": mention.color, "shape": mention.shape}
        said = {name: term for name, term in terms.items() if term}
        fits = [
            {name for name, code in zip(terms, each, strict=True) if name in said
             and code in said[name].codes}
            for each in self._objects
        ]  # fmt: skip
        best = max(map(len, fits), default=0)
        candidates = [n for n, fit in enumerate(fits) if len(fit) == best and (fit or not said)]
        self._candidates[mention], is_exact = candidates, best == len(said) and bool(candidates)
        if mention.negated:
            # Where there is such an object, only the denial is wrong.
            for number, name in enumerate(name for name in said if name != mention.given):
                truth = FALSE if is_exact and not number else TRUE
                yield _Unit(mention.sentence, ("not", name, *said.values()), truth, "negation")
            return
        is_partial = is_exact and len(said) < len(terms)
        # A partial phrase goes back to an object that has been named, and another seeks a new one.
        ranked = sorted(candidates, key=lambda n: (self._what[n] == ABSENT) == is_partial)
        meant = ranked[0] if ranked else None
        is_swapped = len({frozenset(fits[number]) for number in candidates}) > 1
        for name, term in said.items():
            if meant is not None and name in fits[meant]:
                yield _Unit(mention.sentence, (name, meant), TRUE, "")
            else:
                error = "binding" if is_swapped else name if best or len(said) < 2 else "object"
                yield _Unit(mention.sentence, (name, term), FALSE, error)
        if mention.number is not None and is_exact:
            # "One square" often only sets it against another.
            truth = TRUE if mention.number in (1, len(candidates)) else FALSE
            yield _Unit(mention.sentence, (mention.number, *said.values()), truth, "number")
        if said and is_asserted:
            score = INCOMPLETE if is_partial else ACCURATE if is_exact else INACCURATE
            for number in ranked if mention.plural and is_exact else ranked[:1]:
                _note(self._what, number, score)

    def _link(self, link: Link, is_asserted: bool) -> _Unit:
        subjects, references = self._candidates[link.subject], self._candidates[link.reference]
        pairs, sign = self._pairs[link.relation], -1 if link.negated else 1
        options = [(sign * int(pairs[a, b]), a, b) for a in subjects for b in references if a != b]
        truth: Truth
        if not options:
            # The mistake is in a noun, unless both mean one object.
            truth = FALSE if subjects and references else UNDEFINED
            return _Unit(link.sentence, (link.relation,), truth, "relation")
        truth, subject, reference = max(options)
        score = INACCURATE if truth == FALSE else ACCURATE if truth == TRUE else INCOMPLETE
        # "It is above something" does not say which object is where.
        ends = zip((subject, reference), (link.subject, link.reference), strict=True)
        for number in (n for n, said in ends if is_asserted and (said.color or said.shape)):
            _note(self._where, number, INCOMPLETE if link.negated and truth != FALSE else score)
        identity = (link.relation, link.negated, subject, reference)
        return _Unit(link.sentence, identity, truth, "relation")


def _note(scores: list[str], place: int, score: str) -> None:
    scores[place] = min(scores[place], score, key=_PRECEDENCE.index)


def _assess(
    reading: Reading, parsed: dict[int, int], marker: _Marker, grammar: Grammar, free: bool
) -> Assessment:
    asserted = [not sentence.is_hedged for sentence in reading.sentences]
    by_sentence = collections.defaultdict(list)
    for unit in marker.units(reading, asserted):
        by_sentence[unit.sentence].append(unit)
    units, missing = [], 0
    truths: list[int] = []
    for number, sentence in enumerate(reading.sentences):
        own = _settled(by_sentence[number], parsed.get(number), sentence.is_hedged)
        units += own
        if number in parsed:
            truths.append(parsed[number])
            continue
        missing += sentence.missing_words
        missing += sentence.lacks_verb and not (free or sentence.is_free)
        if own:
            truths.append(min(int(unit.truth) for unit in own))
    outside = [each for number, each in enumerate(reading.sentences) if number not in parsed]
    is_sound = all(_is_well_formed(sentence, grammar, free) for sentence in outside)
    # A sentence of the grammar may say one clause twice.
    repeats = reading.repeats and bool(outside or len(parsed) > 1)
    is_sound = is_sound and not repeats and bool(truths or reading.mentions or (free and outside))
    verdict = VERDICT_OF_TRUTH[min(truths, default=int(UNDEFINED))] if is_sound else "ungrammatical"
    right = {unit.identity for unit in units if unit.truth == TRUE}
    wrong = {unit.identity: unit.error for unit in units if unit.truth == FALSE}
    signs = {
        "several": len(set(wrong.values())) > 1,
        **dict.fromkeys(wrong.values(), True),
        "repetition": repeats,
        "empty": not units,
        "agrammatic": missing > 0,
        "unfinished": any(sentence.is_unfinished for sentence in outside),
        "borderline": verdict == "undefined",
        "unclassified": True,
    }
    failure = "" if verdict == "true" else next(name for name in signs if signs[name])
    return Assessment(verdict, Content(len(right), len(wrong), marker.concepts()), missing, failure)


def _settled(units: list[_Unit], truth: int | None, is_hedged: bool) -> list[_Unit]:
    """A sentence's exact truth overrules the marks of its parts, as after "or" and "most"."""
    if truth == TRUE:
        return [unit._replace(truth=TRUE) for unit in units]
    if is_hedged:
        units = [
            unit._replace(truth=UNDEFINED) if truth is None or unit.truth == FALSE else unit
            for unit in units
        ]
    if truth == FALSE and all(unit.truth != FALSE for unit in units):
        error = "quantifier" if is_hedged else "unclassified"
        units = [*units, _Unit(0, (error, *(unit.identity for unit in units)), FALSE, error)]
    return units


def _is_well_formed(sentence: Sentence, grammar: Grammar, free: bool) -> bool:
    is_faulty = sentence.missing_words or sentence.is_unfinished or sentence.is_disordered
    return grammar.classes.reads_freely and (free or sentence.is_free) and not is_faulty
