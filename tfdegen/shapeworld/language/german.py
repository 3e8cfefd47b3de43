"""German: a lexicon, and wordings for every construction.

Agreement is in the names of the forms. A noun's form is its gender and its adjective's ending, such
as `m+er` ("roter Kreis"), and a parent has a wording for each gender: only the right one fits.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfdegen.shapeworld.language.grammar import Grammar, Table, Words
from tfdegen.shapeworld.language.word_classes import GERMAN_CLASSES
from tfdegen.shapeworld.meaning.count_comparisons import HALF, SAME, TWICE, Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import Extreme, Kind, Nearest, The
from tfdegen.shapeworld.meaning.predicates import Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import (
    ALL,
    COMPARATOR_NAMES,
    EVERY,
    FRACTIONS,
    LESS,
    MORE,
    MOST,
    NO,
    NOT_ALL,
    WHOLE,
    Count,
    Proportion,
    Ratio,
)
from tfdegen.shapeworld.meaning.relations import BESIDES, RELATION_CODES
from tfdegen.shapeworld.meaning.sentences import AND, IF, IFF, OR, Compound, Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Wording
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES


class _Noun(NamedTuple):
    singular: str
    plural: str
    gender: str


_SHAPES = {
    "square": _Noun("quadrat", "quadrate", "n"),
    "rectangle": _Noun("rechteck", "rechtecke", "n"),
    "triangle": _Noun("dreieck", "dreiecke", "n"),
    "pentagon": _Noun("fünfeck", "fünfecke", "n"),
    "cross": _Noun("kreuz", "kreuze", "n"),
    "circle": _Noun("kreis", "kreise", "m"),
    "semicircle": _Noun("halbkreis", "halbkreise", "m"),
    "ellipse": _Noun("ellipse", "ellipsen", "f"),
}
_ANY_SHAPE = _Noun("form", "formen", "f")
# "Magenta" and "cyan" take no ending by themselves.
_COLORS = {"red": "rot", "green": "grün", "blue": "blau", "yellow": "gelb", "gray": "grau"}
_COLORS |= {"magenta": "magentafarben", "cyan": "cyanfarben"}
_NOUNS = {word for noun in (*_SHAPES.values(), _ANY_SHAPE) for word in (noun.singular, noun.plural)}
_NOUNS |= {"farbe", "viertel", "drittel", "hälfte"}
_NUMBERS = (
    *("null", None, "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "neun", "zehn"),
    *("elf", "zwölf", "dreizehn", "vierzehn", "fünfzehn"),
)
_COMPARATORS = {"exactly": "genau", "not_exactly": "nicht genau", "fewer_than": "weniger als"}
_COMPARATORS |= {"more_than": "mehr als", "at_most": "höchstens", "at_least": "mindestens"}
_AMOUNTS: dict[str, Any] = {
    "comparator": [_COMPARATORS[name] for name in COMPARATOR_NAMES],
    "number": _NUMBERS,
    "total": {number: word for number, word in enumerate(_NUMBERS) if number > 1},
}

_GENDERS = "mnf"
# For each case and gender: the ending of "ein" and "kein", and of an adjective after it.
_MIXED = {
    "nominative": (("", "er"), ("", "es"), ("e", "e")),
    "accusative": (("en", "en"), ("", "es"), ("e", "e")),
    "dative": (("em", "en"), ("em", "en"), ("er", "en")),
}
# The definite article, and the ending of an adjective after it.
_WEAK = {
    "nominative": (("der", "e"), ("das", "e"), ("die", "e")),
    "dative": (("dem", "en"), ("dem", "en"), ("der", "en")),
}
# Of "jeder", and of "einer" and "keiner" with no noun.
_STRONG = dict(zip(_GENDERS, ("er", "es", "e"), strict=True))


def _kind() -> tuple[list[Wording], dict[str, Any]]:
    colors, shapes = [_COLORS[name] for name in COLOR_NAMES], [_SHAPES[n] for n in SHAPE_NAMES]
    lexicon: dict[str, Any] = {"color": colors}
    wordings = [Wording("adjective", "{color}", shape=ANY)]
    # A partitive's "einer der Kreise" needs the gender of a plural, and nothing else does.
    nouns = [(each, each, "singular") for each in _GENDERS] + [("plural", _GENDERS, "plural")]
    nouns += [(f"plural-{gender}", gender, "plural") for gender in _GENDERS]
    for ending in ("e", "er", "es", "en"):
        lexicon[f"color:{ending}"] = [color + ending for color in colors]
        for name, genders, number in nouns:
            lexicon[f"shape:{name}"] = [
                getattr(noun, number) if noun.gender in genders else None for noun in shapes
            ]
            form, color, shape = f"{name}+{ending}", f"{{color:{ending}}}", f"{{shape:{name}}}"
            wordings += [Wording(form, shape, color=ANY), Wording(form, f"{color} {shape}")]
            if _ANY_SHAPE.gender in genders:
                noun = getattr(_ANY_SHAPE, number)
                wordings += [
                    Wording(form, noun, color=ANY, shape=ANY),
                    Wording(form, f"{color} {noun}", shape=ANY),
                ]
    for case, endings in _MIXED.items():
        for gender, (own, ending) in zip(_GENDERS, endings, strict=True):
            wordings += [
                Wording(f"{article}-{case}", f"{article}{own} {{self:{gender}+{ending}}}")
                for article in ("ein", "kein")
            ]
    return wordings, lexicon


def _definite(form: str, modifier: str = "", **fixed: int) -> Iterator[Wording]:
    """`~` in the modifier stands for the adjectives' ending."""
    for case, articles in _WEAK.items():
        for gender, (article, ending) in zip(_GENDERS, articles, strict=True):
            pattern = f"{article} {modifier.replace('~', ending)} {{kind:{gender}+{ending}}}"
            yield Wording(f"{form}-{case}", pattern, **fixed)


def _simple(field: str, case: str) -> str:
    return f"{{{field}:ein-{case}|der-{case}}}"


def _phrase(field: str, case: str) -> str:
    return f"{{{field}:ein-{case}|der-{case}|selected-{case}}}"


# The stems of the one of two, and of the one of many.
_SELECTORS = {
    "left_of": ("link", "am weitesten links liegend"),
    "right_of": ("recht", "am weitesten rechts liegend"),
    "above": ("ober", "oberst"),
    "below": ("unter", "unterst"),
    "darker": ("dunkler", "dunkelst"),
    "lighter": ("heller", "hellst"),
    "smaller": ("kleiner", "kleinst"),
    "bigger": ("größer", "größt"),
}
_EXTREME = (
    [w for n in (0, 1) for w in _definite("selected", f"{{relation:{n}~}}", superlative=n)],
    {
        f"relation:{n}{e}": {RELATION_CODES[r]: stems[n] + e for r, stems in _SELECTORS.items()}
        for n in (0, 1)
        for e in ("e", "en")
    },
)
_ANCHOR = _simple("anchor", "dative")
_NEAREST = [
    wording
    for farther, superlative, modifier in (
        (0, 0, f"{_ANCHOR} näher liegend~"),
        (0, 1, f"{_ANCHOR} am nächsten liegend~"),
        (1, 0, f"von {_ANCHOR} weiter entfernt~"),
        (1, 1, f"von {_ANCHOR} am weitesten entfernt~"),
    )
    for wording in _definite("selected", modifier, farther=farther, superlative=superlative)
]

# A predicate leaves its verb to the clause. It is `plain`, or else has a noun: `one` or `many`.
_NOT = {"negated": ("", "nicht")}
_IS = (
    Wording("plain", "{negated} {kind:adjective}"),
    Wording("one", "{kind:ein-nominative}", negated=0),
    Wording("one", "{kind:kein-nominative}", negated=1),
    Wording("many", "{kind:plural+e}", negated=0),
    Wording("many", "keine {kind:plural+en}", negated=1),
)
# A preposition governs the dative, and "als" and "wie" govern nothing.
_RELATIONS = {
    "dative": {"left_of": "links von", "right_of": "rechts von", "above": "über", "below": "unter"}
    | {"behind": "hinter", "in_front_of": "vor"},
    "nominative": {"darker": "dunkler als", "lighter": "heller als"}
    | {"smaller": "kleiner als", "bigger": "größer als"}
    | {"same_shape": "von derselben form wie", "other_shape": "von anderer form als"}
    | {"same_color": "von derselben farbe wie", "other_color": "von anderer farbe als"},
}
_DATIVE_REFERENCE = _phrase("reference", "dative")
_RELATION = (
    [
        *(
            Wording("plain", f"{{negated}} {{relation:{case}}} {_phrase('reference', case)}")
            for case in _WEAK
        ),
        Wording("plain", f"{{negated}} außer {_DATIVE_REFERENCE} vorhanden", relation=BESIDES),
    ],
    _NOT
    | {
        f"relation:{case}": {RELATION_CODES[name]: words for name, words in each.items()}
        for case, each in _RELATIONS.items()
    },
)
_RIVAL = _simple("rival", "nominative")
_PROXIMITY = (
    Wording("plain", f"{{negated}} näher an {_ANCHOR} als {_RIVAL}", farther=0),
    Wording("plain", f"{{negated}} weiter von {_ANCHOR} entfernt als {_RIVAL}", farther=1),
)


def _orders(subject: str, verb: str, rest: str, **fixed: int) -> list[Wording]:
    """The verb is second in a main clause, last after "wenn", and first after "dann"."""
    return [
        Wording("clause", f"{subject} {verb} {rest}", **fixed),
        Wording("subordinate", f"{subject} {rest} {verb}", **fixed),
        Wording("inverted", f"{verb} {subject} {rest}", **fixed),
    ]


def _singular(subject: str, **fixed: int) -> list[Wording]:
    return _orders(subject, "ist", "{predicate:plain|one}", **fixed)


def _plural(subject: str, **fixed: int) -> list[Wording]:
    return _orders(subject, "sind", "{predicate:plain|many}", **fixed)


def _gendered(subject: str, **fixed: int) -> Iterator[Wording]:
    """`~` stands for the strong ending, and `@` for the gender."""
    for gender, ending in _STRONG.items():
        yield from _singular(subject.replace("~", ending).replace("@", gender), **fixed)


_STRONG_PLURAL, _WEAK_PLURAL = "{subject:plural+e}", "{subject:plural+en}"
_OF_THE_TOTAL = f"der {{total}} {_WEAK_PLURAL}"
_ONE_OF_THE_TOTAL = "ein~ der {total} {subject:plural-@+en}"
_EXISTS = [
    *_orders("es", "gibt", "{kind:ein-accusative}", negated=0),
    *_orders("es", "gibt", "{kind:kein-accusative}", negated=1),
]
_COUNT = [
    *_singular("{comparator} {subject:ein-nominative}", number=1, total=ANY),
    *_plural(f"{{comparator}} {{number}} {_STRONG_PLURAL}", total=ANY),
    *_gendered(f"{{comparator}} {_ONE_OF_THE_TOTAL}", number=1),
    *_plural(f"{{comparator}} {{number}} {_OF_THE_TOTAL}"),
]


def _ratios(whole: str, **fixed: int) -> Iterator[Wording]:
    one, several = (f"{{comparator}} {{fraction:{n}}} der {whole}" for n in ("one", "several"))
    # A singular fraction takes a plural verb only before a plural noun.
    yield from _orders(one, "ist", "{predicate:plain}", **fixed)
    yield from _orders(one, "sind", "{predicate:many}", **fixed)
    yield from _plural(several, **fixed)
    yield from _plural(f"{{comparator}} alle {whole}", fraction=WHOLE, **fixed)


_FRACTIONS = {
    "fraction:one": {"1/4": "ein viertel", "1/3": "ein drittel", "1/2": "die hälfte"},
    "fraction:several": {"2/3": "zwei drittel", "3/4": "drei viertel"},
}
_RATIO = (
    [*_ratios(_WEAK_PLURAL, total=ANY), *_ratios(f"{{total}} {_WEAK_PLURAL}")],
    _AMOUNTS | {key: [words.get(f.name) for f in FRACTIONS] for key, words in _FRACTIONS.items()},
)
_PROPORTION = (
    [
        *_singular("{subject:kein-nominative}", quantifier=NO, total=ANY),
        *_gendered("jed~ {subject:@+e}", quantifier=EVERY, total=ANY),
        *_plural(f"{{quantifier}} {_WEAK_PLURAL}", total=ANY),
        *_gendered(f"k{_ONE_OF_THE_TOTAL}", quantifier=NO),
        *_gendered("jed~ der {total} {subject:plural-@+en}", quantifier=EVERY),
        *_plural(f"{{quantifier:total}} {{total}} {_WEAK_PLURAL}"),
    ],
    _AMOUNTS
    | {
        "quantifier": {MOST: "die meisten", ALL: "alle", NOT_ALL: "nicht alle"},
        "quantifier:total": {MOST: "die meisten der", ALL: "alle", NOT_ALL: "nicht alle"},
    },
)
_THAN = "als {rival:plural+e}"
_DIFFERENCE = (
    [
        *_singular(f"{{subject:ein-nominative}} {{fewer}} {_THAN}", number=1),
        *_plural(f"{{number}} {_STRONG_PLURAL} {{fewer}} {_THAN}"),
    ],
    _AMOUNTS | {"fewer": ("mehr", "weniger")},
)
_MULTIPLE = (
    [
        *_plural(f"mehr {_STRONG_PLURAL} {_THAN}", comparator=MORE, factor=SAME),
        *_plural(f"weniger {_STRONG_PLURAL} {_THAN}", comparator=LESS, factor=SAME),
        *_plural(f"{{comparator}} {{factor}} so viele {_STRONG_PLURAL} wie {{rival:plural+e}}"),
    ],
    _AMOUNTS | {"factor": {HALF: "halb", SAME: "", TWICE: "doppelt"}},
)
_COMPOUND = (
    Wording("compound", "{left:clause} und {right:clause}", connective=AND),
    Wording("compound", "{left:clause} oder {right:clause}", connective=OR),
    Wording("compound", "wenn {left:subordinate} dann {right:inverted}", connective=IF),
    Wording("compound", "wenn {left:subordinate} {right:inverted}", connective=IF),
    Wording("compound", "{left:clause} genau dann wenn {right:subordinate}", connective=IFF),
    Wording("compound", "{right:clause} wenn {left:subordinate}", connective=IF),
)


def _write(words: Words) -> str:
    """With capitals for nouns, and a comma between a subordinate clause and its main one."""
    written: Sequence[str] = [word.capitalize() if word in _NOUNS else word for word in words]
    second_clause = "dann" if words[0] == "wenn" else "wenn"
    text = " ".join(written).replace(f" {second_clause} ", f", {second_clause} ")
    return f"{text[0].upper()}{text[1:]}."


_TABLE: Table = {
    Kind: _kind(),
    The: (list(_definite("der")), {}),
    Extreme: _EXTREME,
    Nearest: (_NEAREST, {}),
    Is: (_IS, _NOT),
    Relation: _RELATION,
    Proximity: (_PROXIMITY, _NOT),
    Exists: (_EXISTS, {}),
    Statement: (_singular(_phrase("subject", "nominative")), {}),
    Proportion: _PROPORTION,
    Count: (_COUNT, _AMOUNTS),
    Ratio: _RATIO,
    Difference: _DIFFERENCE,
    Multiple: _MULTIPLE,
    Compound: (_COMPOUND, {}),
}
_LEMMAS = dict.fromkeys(("die", "das", "dem"), "der") | {
    stem + ending: stem
    for stem in ("ein", "kein", "jed", *_COLORS.values(), *sum(_SELECTORS.values(), ()))
    for ending in ("e", "er", "es", "en", "em")
}
GERMAN = Grammar(_TABLE, write=_write, classes=GERMAN_CLASSES, lemmas=_LEMMAS)
