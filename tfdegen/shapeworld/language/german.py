"""German: a lexicon, and wordings for every construction.

Agreement is in the names of the forms. A noun's form is its gender and its adjective's ending, such
as `m+er` ("roter Kreis"), and a parent has a wording for each gender: only the right one fits.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from tfdegen.shapeworld.language.grammar import Grammar, Table, Words
from tfdegen.shapeworld.meaning.count_comparisons import SAME, Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import Extreme, Kind, Nearest, The
from tfdegen.shapeworld.meaning.predicates import BESIDES, Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import LESS, MORE, WHOLE, Count, Proportion, Ratio
from tfdegen.shapeworld.meaning.sentences import AND, IF, IFF, OR, Compound, Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Wording

# In the order of SHAPES: singular, plural and gender.
_SHAPES = (
    ("quadrat", "quadrate", "n"),
    ("rechteck", "rechtecke", "n"),
    ("dreieck", "dreiecke", "n"),
    ("fünfeck", "fünfecke", "n"),
    ("kreuz", "kreuze", "n"),
    ("kreis", "kreise", "m"),
    ("halbkreis", "halbkreise", "m"),
    ("ellipse", "ellipsen", "f"),
)
_ANY_SHAPE = ("form", "formen", "f")
# "Magenta" and "cyan" take no ending by themselves.
_COLORS = ("rot", "grün", "blau", "gelb", "magentafarben", "cyanfarben", "grau")
_NOUNS = {word for *words, _ in (*_SHAPES, _ANY_SHAPE) for word in words}
_NOUNS |= {"farbe", "viertel", "drittel", "hälfte"}
_NUMBERS = (
    *("null", None, "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "neun", "zehn"),
    *("elf", "zwölf", "dreizehn", "vierzehn", "fünfzehn"),
)
_COMPARATORS = ("genau", "nicht genau", "weniger als", "mehr als", "höchstens", "mindestens")
_AMOUNTS = {"comparator": _COMPARATORS, "number": _NUMBERS, "total": (None, None, *_NUMBERS[2:])}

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
    lexicon: dict[str, Any] = {"color": _COLORS}
    wordings = [Wording("adjective", "{color}", shape=ANY)]
    # A partitive's "einer der Kreise" needs the gender of a plural, and nothing else does.
    nouns = [(gender, gender, 0) for gender in _GENDERS] + [("plural", _GENDERS, 1)]
    nouns += [(f"plural-{gender}", gender, 1) for gender in _GENDERS]
    for ending in ("e", "er", "es", "en"):
        lexicon[f"color:{ending}"] = [color + ending for color in _COLORS]
        for name, genders, plural in nouns:
            lexicon[f"shape:{name}"] = [s[plural] if s[2] in genders else None for s in _SHAPES]
            form, color, shape = f"{name}+{ending}", f"{{color:{ending}}}", f"{{shape:{name}}}"
            wordings += [Wording(form, shape, color=ANY), Wording(form, f"{color} {shape}")]
            if _ANY_SHAPE[2] in genders:
                wordings += [
                    Wording(form, _ANY_SHAPE[plural], color=ANY, shape=ANY),
                    Wording(form, f"{color} {_ANY_SHAPE[plural]}", shape=ANY),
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


# In the order of SELECTORS: the stems of the one of two, and of the one of many.
_SELECTORS = (
    ("link", "am weitesten links liegend"),
    ("recht", "am weitesten rechts liegend"),
    ("ober", "oberst"),
    ("unter", "unterst"),
    ("dunkler", "dunkelst"),
    ("heller", "hellst"),
    ("kleiner", "kleinst"),
    ("größer", "größt"),
)
_EXTREME = (
    [w for n in (0, 1) for w in _definite("selected", f"{{relation:{n}~}}", superlative=n)],
    {
        f"relation:{n}{e}": [stems[n] + e for stems in _SELECTORS]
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
# In the order of RELATIONS. A preposition governs the dative, and "als" and "wie" govern nothing.
_RELATIONS = (
    *((words, "dative") for words in ("links von", "rechts von", "über", "unter")),
    *((f"{word} als", "nominative") for word in ("dunkler", "heller", "kleiner", "größer")),
    *((word, "dative") for word in ("hinter", "vor")),
    ("von derselben form wie", "nominative"),
    ("von anderer form als", "nominative"),
    ("von derselben farbe wie", "nominative"),
    ("von anderer farbe als", "nominative"),
)
_DATIVE_REFERENCE = _phrase("reference", "dative")
_RELATION = (
    [
        *(
            Wording("plain", f"{{negated}} {{relation:{case}}} {_phrase('reference', case)}")
            for case in _WEAK
        ),
        Wording("plain", f"{{negated}} außer {_DATIVE_REFERENCE} vorhanden", relation=BESIDES),
    ],
    _NOT | {f"relation:{c}": [w if c == case else None for w, case in _RELATIONS] for c in _WEAK},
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


_RATIO = (
    [*_ratios(_WEAK_PLURAL, total=ANY), *_ratios(f"{{total}} {_WEAK_PLURAL}")],
    _AMOUNTS
    | {
        "fraction:one": ("ein viertel", "ein drittel", "die hälfte"),
        "fraction:several": (None, None, None, "zwei drittel", "drei viertel"),
    },
)
_PROPORTION = (
    [
        *_singular("{subject:kein-nominative}", quantifier=0, total=ANY),
        *_gendered("jed~ {subject:@+e}", quantifier=3, total=ANY),
        *_plural(f"{{quantifier}} {_WEAK_PLURAL}", total=ANY),
        *_gendered(f"k{_ONE_OF_THE_TOTAL}", quantifier=0),
        *_gendered("jed~ der {total} {subject:plural-@+en}", quantifier=3),
        *_plural(f"{{quantifier:total}} {{total}} {_WEAK_PLURAL}"),
    ],
    _AMOUNTS
    | {
        "quantifier": (None, "die meisten", "alle", None, "nicht alle"),
        "quantifier:total": (None, "die meisten der", "alle", None, "nicht alle"),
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
    _AMOUNTS | {"factor": ("halb", "", "doppelt")},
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
    for stem in ("ein", "kein", "jed", *_COLORS, *(stem for pair in _SELECTORS for stem in pair))
    for ending in ("e", "er", "es", "en", "em")
}
GERMAN = Grammar(_TABLE, ("kein", "nicht"), _LEMMAS, write=_write)
