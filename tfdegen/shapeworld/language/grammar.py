"""Turns trees into sentences and sentences into trees, both from one table of wordings."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tfdegen.shapeworld.language.word_classes import WordClasses
from tfdegen.shapeworld.meaning.tree import Caption, Lexicon, Node, Wording

Words = tuple[str, ...]
Table = Mapping[type[Node], tuple[Sequence[Wording], Lexicon]]
_SENTENCE = ("clause", "compound")
_SELF = "self"


class _Choice(NamedTuple):
    """A fixed word, or a leaf's words. `field` is None for a fixed word."""

    field: str | None
    written: dict[int, Words]
    read: dict[str, list[tuple[Words, int]]]  # by first word; "" where a value needs no words


class _Child(NamedTuple):
    field: str
    forms: tuple[str, ...]


class _Rule(NamedTuple):
    kind: type[Node]
    fixed: dict[str, Any]
    parts: tuple[_Choice | _Child, ...]


class _Edges(NamedTuple):
    """The words that can open and close a phrase, "" if it may be empty; and those that adjoin."""

    first: set[str]
    last: set[str]
    pairs: set[tuple[str, str]]


def split_words(sentence: str) -> list[str]:
    """The words of a sentence, in lower case, without commas or the final stop.

    >>> split_words("If there is a cross, a square is RED.")[3:]
    ['a', 'cross', 'a', 'square', 'is', 'red']
    """
    return sentence.lower().replace(",", " ").strip().rstrip(".!").split()


class Grammar:
    """A language: it writes a tree as a sentence, and reads a sentence as a tree.

    Args:
        table: the wordings and the lexicon of each construction.
        spell: adjusts words to their neighbours, such as "a" to "an".
        unspell: takes a word back to the form that the wordings use.
        write: adds capitals and punctuation.
        classes: its function words and synonyms, for utterances that do not parse.
        lemmas: one form for the words that differ only in agreement; by default, `unspell`.
    """

    def __init__(
        self,
        table: Table,
        spell: Callable[[Words], Words] = tuple,
        unspell: Mapping[str, str] | None = None,
        write: Callable[[Words], str] = lambda words: " ".join(words).capitalize() + ".",
        classes: WordClasses | None = None,
        lemmas: Mapping[str, str] | None = None,
    ) -> None:
        self._table, self.classes = table, classes or WordClasses()
        self._lemmas = lemmas or unspell or {}
        self._spell, self._unspell, self._write = spell, unspell or {}, write
        self._by_form: dict[str, list[_Rule]] = {}
        self._by_kind: dict[tuple[type[Node], str], list[_Rule]] = {}
        words = set(self._unspell)
        for kind, (wordings, lexicon) in table.items():
            for wording in wordings:
                parts = tuple(_compile(part, lexicon) for part in wording.pattern.split())
                rule = _Rule(kind, wording.fixed, parts)
                self._by_form.setdefault(wording.form, []).append(rule)
                self._by_kind.setdefault((kind, wording.form), []).append(rule)
                for part in parts:
                    if isinstance(part, _Choice):
                        words.update(*(text for row in part.read.values() for text, _ in row))
        self.words: Words = tuple(sorted(words))
        self._known = frozenset(words)
        self._edges = functools.cache(self._find_edges)
        self._rule_edges = functools.cache(self._find_rule_edges)
        self._rules_opening = functools.cache(self._find_rules_opening)
        self._longest_read = functools.cache(self._find_longest_read)
        self._say_part = functools.lru_cache(maxsize=4096)(self._say)
        # The parser's chart. Sentences share their endings, and so their entries.
        self._phrases = functools.lru_cache(maxsize=2**15)(self._find_phrases)
        self._parse_words = functools.lru_cache(maxsize=2**14)(self._parse)

    def lemma(self, word: str) -> str:
        """A lower-case word without its mark of agreement."""
        return self._lemmas.get(word, word)

    def lemmas(self, sentence: str) -> list[str]:
        """The lemma of each word of a sentence."""
        return list(map(self.lemma, split_words(sentence)))

    def lexicon(self, kind: type[Node], field: str) -> dict[Words, int]:
        """The lemmas that a construction has for each value of a field, in all its forms."""
        return {
            tuple(map(self.lemma, words)): value
            for key, entries in self._table[kind][1].items()
            if key.startswith(field)
            for options in _choice(field, entries).read.values()
            for words, value in options
        }

    def knows(self, words: Iterable[str]) -> bool:
        """Whether all these words are in the language."""
        return self._known.issuperset(words)

    def misspells(self, words: Words) -> bool:
        """Whether a word does not suit a known word after it, as in "a ellipse"."""
        right = self._spell(tuple(self._unspell.get(word, word) for word in words))
        triples = zip(words, right, words[1:], strict=False)
        return any(word != form and following in self._known for word, form, following in triples)

    def realize(self, caption: Caption) -> str:
        """The sentence that says a tree, in the first wording that fits."""
        words = self._say(caption, _SENTENCE)
        if words is None:
            raise ValueError(f"no wording fits {caption!r}")
        return self._write(self._spell(words))

    def parse(self, sentence: str) -> Caption | None:
        """The sentence's tree, or None if it is not in the language.

        No wording contains itself, so sentences have a greatest length, and the work is bounded.
        """
        words = split_words(sentence)
        if len(words) > self._longest_read(_SENTENCE) or not self.knows(words):
            return None
        return self._parse_words(tuple(words))

    def longest(self, tree: Node, forms: tuple[str, ...] = _SENTENCE) -> int:
        """A bound on the words of any tree with this one's structure."""

        def length(part: _Choice | _Child) -> int:
            if isinstance(part, _Choice):
                return max(map(len, part.written.values()))
            return self.longest(
                tree if part.field == _SELF else getattr(tree, part.field), part.forms
            )

        rules = [rule for form in forms for rule in self._by_kind.get((type(tree), form), ())]
        return max((sum(map(length, rule.parts)) for rule in rules), default=0)

    def _say(self, node: Node, forms: tuple[str, ...]) -> Words | None:
        fields = vars(node)
        for form in forms:
            for rule in self._by_kind.get((type(node), form), ()):
                if not rule.fixed.items() <= fields.items():
                    continue
                words: Words = ()
                for part in rule.parts:
                    if isinstance(part, _Child):
                        more = self._say_part(fields.get(part.field, node), part.forms)
                    else:
                        more = part.written.get(fields[part.field] if part.field else 0)
                    if more is None:
                        break
                    words += more
                else:
                    return words
        return None

    def _parse(self, written: Words) -> Caption | None:
        words = tuple(self._unspell.get(word, word) for word in written)
        # Most of what a damaged speaker says fails this quick test.
        if not self._edges(_SENTENCE).pairs.issuperset(itertools.pairwise(words)):
            return None
        if self._spell(words) != written:
            return None
        found = (each for form in _SENTENCE for each in self._phrases(form, words))
        return next((tree for rest, tree in found if not rest), None)

    def _find_phrases(self, form: str, words: Words) -> list[tuple[Words, Any]]:
        """Each phrase of this form that the words begin with: the words after it, and its tree."""
        rules = self._rules_opening(form, words[0]) if words else ()
        return [found for rule in rules for found in self._apply(rule, words)]

    def _apply(self, rule: _Rule, words: Words) -> list[tuple[Words, Any]]:
        states = [(words, rule.fixed)]
        for part in rule.parts:
            states = [
                (rest, {**fields, part.field: value} if part.field else fields)
                for remaining, fields in states
                for rest, value in self._matches(part, remaining)
            ]
            if not states:
                return []
        return [(rest, fields.get(_SELF) or rule.kind(**fields)) for rest, fields in states]

    def _matches(self, part: _Choice | _Child, words: Words) -> list[tuple[Words, Any]]:
        if isinstance(part, _Child):
            return [found for form in part.forms for found in self._phrases(form, words)]
        options = part.read.get(words[0], []) if words else []
        return [
            (words[len(text) :], value)
            for text, value in options + part.read.get("", [])
            if words[: len(text)] == text
        ]

    def _find_rules_opening(self, form: str, word: str) -> list[_Rule]:
        pairs = zip(self._by_form[form], self._rule_edges(form), strict=True)
        return [rule for rule, edges in pairs if word in edges.first]

    def _find_rule_edges(self, form: str) -> list[_Edges]:
        def of(part: _Choice | _Child) -> _Edges:
            if isinstance(part, _Child):
                return self._edges(part.forms)
            texts = [text or ("",) for row in part.read.values() for text, _ in row]
            return _either(_Edges({x[0]}, {x[-1]}, set(itertools.pairwise(x))) for x in texts)

        return [functools.reduce(_followed, map(of, rule.parts)) for rule in self._by_form[form]]

    def _find_edges(self, forms: tuple[str, ...]) -> _Edges:
        return _either(edges for form in forms for edges in self._rule_edges(form))

    def _find_longest_read(self, forms: tuple[str, ...]) -> int:
        def length(part: _Choice | _Child) -> int:
            if isinstance(part, _Child):
                return self._longest_read(part.forms)
            return max(len(text) for row in part.read.values() for text, _ in row)

        return max(sum(map(length, rule.parts)) for form in forms for rule in self._by_form[form])


def _either(options: Iterable[_Edges]) -> _Edges:
    return _Edges(*(set().union(*each) for each in zip(*options, strict=True)))


def _followed(left: _Edges, right: _Edges) -> _Edges:
    return _Edges(
        left.first - {""} | right.first if "" in left.first else left.first,
        right.last - {""} | left.last if "" in right.last else right.last,
        left.pairs | right.pairs | set(itertools.product(left.last, right.first)),
    )


def _compile(part: str, lexicon: Lexicon) -> _Choice | _Child:
    if not part.startswith("{"):
        return _choice(None, [part])
    field, _, forms = part[1:-1].partition(":")
    if part[1:-1] in lexicon:
        return _choice(field, lexicon[part[1:-1]])
    return _Child(field, tuple(forms.split("|")))


def _choice(field: str | None, entries: Sequence[str | None] | Mapping[int, str]) -> _Choice:
    choice = _Choice(field, {}, {})
    for value, entry in entries.items() if isinstance(entries, Mapping) else enumerate(entries):
        for text in [] if entry is None else entry.split("|"):
            words = tuple(text.split())
            choice.written.setdefault(value, words)
            choice.read.setdefault(words[0] if words else "", []).append((words, value))
    return choice
