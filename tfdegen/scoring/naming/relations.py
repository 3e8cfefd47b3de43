"""Whether two words are related in sound or in meaning, by the naming test's rules."""

import collections
import dataclasses
import functools
import re
from typing import Any

from tfdegen.scoring.naming import lexicon, phonemes, wordnet
from tfdegen.scoring.speech.lexicon import CLOSED_CLASS

# Any two members of one of these are coordinates, however far apart WordNet keeps them.
_CATEGORIES = """
    animal.n.01 plant.n.02 produce.n.01 baked_goods.n.01 nutriment.n.01 beverage.n.01 meat.n.01
    body_part.n.01 clothing.n.01 footwear.n.02 jewelry.n.01 furniture.n.01 home_appliance.n.01
    tableware.n.01 tool.n.01 weapon.n.01 musical_instrument.n.01 plaything.n.01 vehicle.n.01
    building.n.01 housing.n.01 room.n.01 celestial_body.n.01 geological_formation.n.01
    body_of_water.n.01 imaginary_being.n.01
"""
# WordNet files these apart, and speakers do not.
_SAME_CATEGORY = {
    "footwear.n.02": "clothing.n.01",
    "housing.n.01": "building.n.01",
    "public_transport.n.01": "vehicle.n.01",
    "kitchen_utensil.n.01": "tableware.n.01",
    "bedclothes.n.01": "furniture.n.01",
    "glass.n.02": "tableware.n.01",
    "cup.n.01": "tableware.n.01",
    "drinking_vessel.n.01": "tableware.n.01",
    "spiritual_being.n.01": "imaginary_being.n.01",
    "ghost.n.03": "imaginary_being.n.01",
}
_CATEGORY_OF = {name: name for name in _CATEGORIES.split()} | _SAME_CATEGORY
# Sharing one of these, or anything nearer WordNet's root, makes no relation.
_VAGUE = """
    instrumentality.n.03 device.n.01 implement.n.01 equipment.n.01 structure.n.01 covering.n.02
    commodity.n.01 consumer_goods.n.01 creation.n.02 organism.n.01 mechanism.n.05 instrument.n.01
    protective_covering.n.01 container.n.01 support.n.10 area.n.05 material.n.01 conveyance.n.03
"""
_VAGUE_DEPTH = 4
_VAGUE_WORDS = """
    kind type sort form part piece thing something object device instrument implement structure
    use used end side top body person people member number set small large long round
"""
_COMMON_SENSES = 3
# What makes two nouns associates.
_FEWEST_ENTRIES, _TIMES_CHANCE = 3, 12
# The numbers of WordNet's files of animals, artifacts, body parts, foods, objects and plants.
_CONCRETE_FILES = {"5", "6", "8", "13", "17", "20"}


@dataclasses.dataclass(frozen=True)
class Meaning:
    """What WordNet says of a word's senses. All but `names` and `defined_by` hold sense names."""

    names: frozenset[str]
    senses: frozenset[str]
    ancestors: frozenset[str]
    # Parents, grandparents and everyday categories.
    families: frozenset[str]
    parts_and_wholes: frozenset[str]
    defined_by: frozenset[str]


@dataclasses.dataclass(frozen=True)
class _Form:
    first: str
    last: str
    stressed: frozenset[str]
    # Consonants and stressed vowels.
    clear: frozenset[str]


def in_sound(target: str, response: str) -> str | None:
    """How two words sound alike, or None. Unstressed vowels and plural endings do not count.

    >>> in_sound("cat", "mat"), in_sound("cat", "dog")
    ('the same last phoneme', None)
    """
    one, other = _form(target), _form(response)
    if one.first and one.first == other.first:
        return "the same first phoneme"
    if one.last and one.last == other.last:
        return "the same last phoneme"
    if not one.stressed.isdisjoint(other.stressed):
        return "the same stressed vowel"
    return "two phonemes in common" if len(one.clear & other.clear) > 1 else None


def in_meaning(target: str, response: str) -> str | None:
    """How a response is related to the pictured sense of a target, or None.

    >>> in_meaning("apple", "fruit"), in_meaning("apple", "truck")
    ('a superordinate', None)
    """
    pictured, said = meaning(target, pictured=True), meaning(response, pictured=False)
    if not pictured.senses.isdisjoint(said.senses):
        return "a synonym"
    if not pictured.ancestors.isdisjoint(said.senses):
        return "a superordinate"
    if not pictured.senses.isdisjoint(said.ancestors):
        return "a subordinate"
    if not pictured.families.isdisjoint(said.families):
        shared = min(pictured.families & said.families)
        return f"a coordinate, under '{shared.partition('.')[0].replace('_', ' ')}'"
    if pictured.parts_and_wholes & said.senses or pictured.senses & said.parts_and_wholes:
        return "a part or a whole"
    if pictured.defined_by & said.names or pictured.names & said.defined_by:
        return "an associate, as one is in the other's definition"
    if not associates(target).isdisjoint(said.names):
        return "an associate, as the dictionary often has them together"
    return None


@functools.lru_cache(maxsize=1 << 12)
def associates(word: str) -> frozenset[str]:
    """The picturable nouns that share far more of WordNet's entries with a word than by chance."""
    entries, holders = _nouns_in_entries()
    own = [number for form in lexicon.singulars(word) for number in holders.get(form, ())]
    together = collections.Counter(noun for number in own for noun in entries[number])
    return frozenset(
        noun
        for noun, count in together.items()
        if count >= _FEWEST_ENTRIES
        and count * len(entries) >= _TIMES_CHANCE * len(own) * len(holders[noun])
    )


def dictionary_frequency(noun: str) -> float:
    """The share of WordNet's entries that use a listed noun, with one added to the count."""
    entries, holders = _nouns_in_entries()
    return (1 + max(len(holders.get(form, ())) for form in lexicon.singulars(noun))) / len(entries)


@functools.cache
def _nouns_in_entries() -> tuple[list[set[str]], dict[str, list[int]]]:
    """The listed nouns of each entry, and the entries of each noun."""
    nouns = {form: noun for noun in lexicon.nouns() for form in (noun + "s", noun + "es")}
    nouns |= {noun: noun for noun in lexicon.nouns() if noun not in CLOSED_CLASS}
    entries = [
        {nouns[word] for word in nouns.keys() & re.findall("[a-z]{3,}", entry)}
        for entry in wordnet.entries()
    ]
    holders = collections.defaultdict(list)
    for number, entry in enumerate(entries):
        for noun in entry:
            holders[noun].append(number)
    return entries, dict(holders)


@functools.lru_cache(maxsize=1 << 16)
def meaning(word: str, pictured: bool) -> Meaning:
    """Of the word's pictured sense, if that is asked for and listed; else of its common senses."""
    senses = _senses(word, pictured)
    parents = [parent for sense in senses for parent in _parents(sense)]
    lineage = {each for sense in senses for each in _lineage(sense)}
    categories = {_CATEGORY_OF[each.name()] for each in lineage if each.name() in _CATEGORY_OF}
    near = {*parents, *(grandparent for parent in parents for grandparent in _parents(parent))}
    attached = [
        each
        for sense in senses
        for each in (*sense.part_meronyms(), *sense.part_holonyms(), *sense.substance_meronyms())
    ]
    return Meaning(
        names=frozenset(lexicon.singulars(word) if senses else ()),
        senses=frozenset(sense.name() for sense in senses),
        ancestors=frozenset(each.name() for each in lineage if _is_nameable(each)) | categories,
        families=frozenset(each.name() for each in near if not _is_vague(each)) | categories,
        parts_and_wholes=frozenset(each.name() for each in attached),
        defined_by=frozenset(noun for sense in senses for noun in _defining_nouns(sense)),
    )


def _senses(word: str, pictured: bool) -> list[Any]:
    english = wordnet.load()
    forms = [word, *sorted(lexicon.singulars(word))]
    listed = [english.synset(lexicon.nouns()[form]) for form in forms if form in lexicon.nouns()]
    if listed and pictured:
        return listed[:1]
    first, others = (every := english.synsets(word.replace(" ", "_"), "n"))[:1], every[1:]
    # Later senses that are not things are mostly figures of speech: a "dog" is also a cad.
    concrete = [sense for sense in others if sense.lexname() in _CONCRETE_FILES]
    return listed + first + concrete[: _COMMON_SENSES - 1]


def _parents(sense: Any) -> list[Any]:
    return sense.hypernyms() + sense.instance_hypernyms()


@functools.cache
def _lineage(sense: Any) -> frozenset[Any]:
    return frozenset({sense}).union(*map(_lineage, _parents(sense)))


@functools.cache
def _is_vague(sense: Any) -> bool:
    return sense.min_depth() <= _VAGUE_DEPTH or sense.name() in _VAGUE.split()


def _is_nameable(sense: Any) -> bool:
    """Whether its name could be offered for a member, as "person" and "food" are."""
    return sense.min_depth() > 2


@functools.cache
def _defining_nouns(sense: Any) -> frozenset[str]:
    words = set(re.findall("[a-z]{3,}", sense.definition())) - CLOSED_CLASS
    forms = {form for word in words for form in lexicon.singulars(word)}
    return frozenset(forms - set(_VAGUE_WORDS.split()))


@functools.lru_cache(maxsize=1 << 16)
def _form(word: str) -> _Form:
    stem = word.endswith("s") and min(
        filter(lexicon.is_word, lexicon.singulars(word)), key=len, default=""
    )
    sounds = lexicon.pronounce(stem or word) or ("",)
    clear = ["" if each.endswith("0") else phonemes.bare(each) for each in sounds]
    # An unstressed vowel other than schwa is heard clearly at the edge of a word: "baby", "monkey".
    first, last = ("" if each == "AH0" else phonemes.bare(each) for each in (sounds[0], sounds[-1]))
    stressed = [phonemes.bare(each) for each in sounds if each.endswith("1")]
    guessed = [each for each in clear if each in phonemes.VOWELS][:1]
    return _Form(first, last, frozenset(stressed or guessed), frozenset(clear) - {""})
