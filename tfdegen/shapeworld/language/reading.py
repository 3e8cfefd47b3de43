"""Finds the objects and relations in any utterance, whether or not it parses.

Each word or fixed phrase gets a one-letter tag, and patterns over the tags find the noun phrases.
"""

import dataclasses
import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfdegen.shapeworld.language.grammar import Grammar, Words
from tfdegen.shapeworld.meaning.phrases import Kind
from tfdegen.shapeworld.meaning.predicates import Relation
from tfdegen.shapeworld.meaning.quantifiers import Count
from tfdegen.shapeworld.meaning.relations import RELATION_CODES
from tfdegen.shapeworld.world.shapes import COLOR_NAMES

# Beside these: c a colour, s a shape, S shapes, r a relation, n a number, w any other word, and
# the marks "," and ".".
_TAGS = {"indefinite": "a", "definite": "D", "determiner": "d", "no": "X", "negation": "x"}
_TAGS |= {"verb": "v", "there": "t", "conjunction": "&", "particle": "o", "preposition": "b"}
_TAGS |= {"hedge": "h", "pronoun": "p", "thing": "g", "things": "G", "something": "e", "frame": "f"}
_TOKEN = re.compile(r"[^\W_]+|[.,;:!?]")
_MARKS = dict.fromkeys(",;:", ",") | dict.fromkeys(".!?", ".")
_LONGEST_PHRASE = 3
# In "the left square", the relation only picks the object out; but not in "is to the left square".
_CHUNK = re.compile(
    r"(?P<start>(?<!vo)Dr|[aDdXnh]{0,3})(?P<body>[wc]{0,4}(?:[sS][gG]?|[gGe]|c)|p)(?P<frame>f)?|."
)
_OBJECT = "[an]c?[sS]"
_LIST = re.compile(rf"(?:tv)?{_OBJECT}(?:,{_OBJECT})*,?&{_OBJECT}")
_ANOTHER_RELATION = re.compile("&o?D?r")
_UNFINISHED = re.compile(r"(?:[aDX&o]|[aD]c|vx?r|^[^o]*v)$")
_ILL_FORMED = re.compile(
    r"""
    [aD][aDv&o,] | [aD]c[aDvr] | vv | && | ^[v&] | [sS][aDsS] | sc$  # words in the wrong order
    | a[wc]{0,4}[SG] | ^[^aDdXnhpevx]*$  # a plural after "a"; or no article, pronoun or verb
    """,
    re.VERBOSE,
)
_REPEATED = re.compile(r"(?<![^ ])((?:[^ ]+ ){1,8})\1")


class Term(NamedTuple):
    """A colour or a shape as it was said, and the codes of those that it fits."""

    word: str
    codes: frozenset[int]


@dataclasses.dataclass(eq=False)
class Mention:
    """What an utterance says of one object, or of several alike."""

    sentence: int
    color: Term | None = None
    shape: Term | None = None
    number: int | None = None
    plural: bool = False
    negated: bool = False
    given: str = ""  # the attribute that a denial takes from its subject


class Link(NamedTuple):
    """A relation that an utterance asserts or denies."""

    sentence: int
    relation: int
    subject: Mention
    reference: Mention
    negated: bool


@dataclasses.dataclass
class Sentence:
    """The form of one sentence of an utterance."""

    text: str
    is_free: bool  # it has a word that the grammar lacks, or is a list of objects
    is_hedged: bool
    is_unfinished: bool
    is_disordered: bool
    lacks_verb: bool = False
    missing_words: int = 0  # articles before nouns, and particles after relations


class Reading(NamedTuple):
    sentences: list[Sentence]
    mentions: list[Mention]
    links: list[Link]
    repeats: bool  # a word or a phrase comes twice running


class _Pending(NamedTuple):
    """A relation that waits for a noun phrase."""

    code: int
    negated: bool
    lacks_particle: bool


class _Token(NamedTuple):
    tag: str
    value: Any = None


@functools.lru_cache(2**14)
def read(utterance: str, grammar: Grammar) -> Reading:
    """What an utterance says, in time linear in its length.

    Args:
        utterance: any text, of one sentence or several.
        grammar: gives the words.

    >>> from tfdegen.shapeworld.language.english import ENGLISH
    >>> reading = read("red square right of oval", ENGLISH)
    >>> [mention.shape.word for mention in reading.mentions], reading.sentences[0].missing_words
    (['square', 'oval'], 2)
    """
    text = re.sub(r"n['’]t\b", " not", re.sub(r"['’]s\b", " is", utterance.lower()))
    words = [_MARKS.get(word, word) for word in _TOKEN.findall(text)]
    sentences = list(filter(None, (each.strip(" ,") for each in " ".join(words).split("."))))
    repeats = _REPEATED.search("".join(f"{sentence} . " for sentence in sentences))
    reading, topic = Reading([], [], [], bool(repeats)), None
    for sentence in sentences:
        topic = _add_sentence(reading, sentence, grammar, topic)
    return reading


def _add_sentence(
    reading: Reading, text: str, grammar: Grammar, topic: Mention | None
) -> Mention | None:
    """A pronoun stands for the `topic`: the latest phrase to open a sentence. Returns that."""
    tokens = list(_tokens([grammar.lemma(word) for word in text.split()], grammar))
    tags = "".join(token.tag for token in tokens)
    sentence, earlier = _form(text, tokens, tags, grammar), topic
    number = len(reading.sentences)
    reading.sentences.append(sentence)
    # `head` is the clause's subject, and `gap` has the tags since the `last` noun phrase.
    head: Mention | None = None
    last: Mention | None = None
    gap = ""
    pending: list[_Pending] = []
    fronted: list[_Pending] = []
    lacking: set[object] = set()  # a phrase that is repeated lacks its word only once
    for chunk in _CHUNK.finditer(tags):
        at, tag = chunk.start(), chunk[0][-1]
        if not chunk["body"] or chunk["frame"]:
            if tag == "r":
                code, needs_particle = tokens[at].value
                lacks_particle = needs_particle and tags[at + 1 : at + 2] != "o"
                pending.append(_Pending(code, "x" in gap[-4:], lacks_particle))
            elif tag in ",bfvt&" and not _ANOTHER_RELATION.match(tags, at):
                pending = []
            gap += tag
            continue
        *others, mention = _mentions(chunk, tokens, number, negated="x" in gap and not pending)
        if tag in "sg" and not chunk["start"]:
            lacking.add((mention.color, mention.shape))
        subject = head if gap[:1] in ("v", "&") or gap[:2] == ",&" else last
        if tag == "p" and topic:
            mention = topic
        elif subject and not (pending or fronted) and _predicates(mention, subject, gap):
            mention = _joined(mention, subject)
        elif tag == "c" and (gap.endswith("fv") or tags.startswith("&cf", chunk.end())):
            # As in "the background is black", or "a black and white picture".
            continue
        if mention is not subject and mention is not topic:
            reading.mentions.extend([*others, mention])
        lacking.update(each.code for each in pending if each.lacks_particle)
        if not pending:
            reading.links.extend(
                Link(number, r.code, mention, last, r.negated) for r in fronted if last
            )
            head, fronted = mention, []
        elif subject and ("&" not in gap or subject is not last):
            reading.links.extend(Link(number, r.code, subject, mention, r.negated) for r in pending)
        else:
            # As in "above the circle is a square".
            fronted = pending
        topic = topic if last else mention
        last, gap, pending = mention, "", []
    if fronted and earlier and last:
        # A subject that is left out is understood, as in "red square. above blue circle".
        reading.links.extend(Link(number, r.code, earlier, last, r.negated) for r in fronted)
        topic = earlier
    sentence.missing_words = len(lacking)
    sentence.lacks_verb = last is not None and not {"v", "w"} & set(tags)
    return topic


def _form(text: str, tokens: list[_Token], tags: str, grammar: Grammar) -> Sentence:
    words = tuple(text.replace(",", " ").split())
    is_list = bool(_LIST.fullmatch(tags))
    miscounts = any(tokens[each.start()].value > 1 for each in re.finditer("nc?s(?![GS])", tags))
    return Sentence(
        text,
        is_free=is_list or not grammar.knows(words),
        is_hedged="h" in tags,
        is_unfinished=bool(_UNFINISHED.search(tags)),
        is_disordered=miscounts or grammar.misspells(words) or bool(_ILL_FORMED.search(tags)),
    )


def _mentions(
    chunk: re.Match[str], tokens: list[_Token], sentence: int, negated: bool
) -> list[Mention]:
    """One for each colour in a noun phrase."""

    def values(tags: str) -> list[Any]:
        return [token.value for token in tokens[slice(*chunk.span())] if token.tag in tags]

    shape, number = (next(iter(values(tags)), None) for tags in ("sS", "n"))
    plural, negated = chunk[0][-1] in "SG", negated or "X" in chunk[0]
    return [
        Mention(sentence, each, shape, number, plural, negated) for each in values("c") or [None]
    ]


def _predicates(mention: Mention, subject: Mention, gap: str) -> bool:
    """As in "the square is red", or "square red"."""
    is_linked = "v" in gap and not set("t&b") & set(gap) if gap else not mention.shape
    return is_linked and not (
        (mention.color and subject.color) or (mention.shape and subject.shape)
    )


def _joined(mention: Mention, subject: Mention) -> Mention:
    """A denial stands apart, since it takes the subject itself for granted."""
    whole = mention if mention.negated else subject
    mention.given = "color" if subject.color else "shape"
    whole.color, whole.shape = mention.color or subject.color, mention.shape or subject.shape
    return whole


def _tokens(lemmas: list[str], grammar: Grammar) -> Iterator[_Token]:
    phrases, start = _phrases(grammar), 0
    while start < len(lemmas):
        options = (tuple(lemmas[start : start + n]) for n in range(_LONGEST_PHRASE, 0, -1))
        phrase = next(filter(phrases.__contains__, options), (lemmas[start],))
        yield phrases.get(phrase, _Token("w"))
        start += len(phrase)


@functools.lru_cache(8)
def _phrases(grammar: Grammar) -> dict[Words, _Token]:
    """The token of each word or fixed phrase. The grammar's own override the synonyms."""
    classes = grammar.classes
    found: dict[Words, _Token] = {(",",): _Token(",")}
    found |= {(str(n),): _Token("n", n) for n in range(100)}
    for name, tag in _TAGS.items():
        found |= {(word,): _Token(tag) for word in getattr(classes, name).split()}
    shapes = {" ".join(words): code for words, code in grammar.lexicon(Kind, "shape").items()}
    for synonyms, meant in classes.synonyms.items():
        names = meant.split()
        for text in synonyms.split("|"):
            words = tuple(text.split())
            if meant in RELATION_CODES:
                found[words] = _Token("r", (RELATION_CODES[meant], False))
            elif meant == "color" or names[0] in COLOR_NAMES:
                codes = (code for code, name in enumerate(COLOR_NAMES) if name in names)
                found[words] = _Token("c", Term(text, frozenset(codes)))
            else:
                term = Term(text, frozenset(shapes[name] for name in names if name in shapes))
                found[words] = _Token("s", term)
                found[*words[:-1], words[-1] + "es"[not text.endswith("x") :]] = _Token("S", term)
    plurals = grammar.lexicon(Kind, "shape:plural")
    for field in ("color", "shape"):
        for words, code in grammar.lexicon(Kind, field).items():
            tag = "c" if field == "color" else "S" if words in plurals else "s"
            found[words] = _Token(tag, Term(" ".join(words), frozenset([code])))
    found |= {words: _Token("n", n) for words, n in grammar.lexicon(Count, "number").items()}
    found["one",] = _Token("n", 1)
    small = {*classes.particle.split(), *classes.definite.split(), *classes.indefinite.split()}
    for words, code in grammar.lexicon(Relation, "relation").items():
        found[tuple(w for w in words if w not in small)] = _Token("r", (code, words[-1] in small))
    return found
