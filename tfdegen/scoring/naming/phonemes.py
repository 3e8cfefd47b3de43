"""Phonemes in ARPAbet, as CMUdict has them, to and from IPA and spelling."""

import re
import unicodedata

# A vowel may end in its stress: 1 primary, 2 secondary, 0 none.
Sounds = tuple[str, ...]


def _table(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


_VOWELS = _table("AA:ɑ AE:æ AH:ʌ AO:ɔ AW:aʊ AY:aɪ EH:ɛ ER:ɝ EY:eɪ IH:ɪ IY:i OW:oʊ OY:ɔɪ UH:ʊ UW:u")
_CONSONANTS = _table(
    "B:b CH:tʃ D:d DH:ð F:f G:ɡ HH:h JH:dʒ K:k L:l M:m N:n NG:ŋ P:p R:ɹ S:s SH:ʃ T:t TH:θ V:v W:w "
    "Y:j Z:z ZH:ʒ"
)
_IPA = _VOWELS | _CONSONANTS | {"AH0": "ə", "ER0": "ɚ"}
VOWELS = frozenset(_VOWELS)
# The phonemes that a network says: stress is left out, but for the two vowels that it changes.
INVENTORY = tuple(_IPA)
_FROM_IPA = {symbol: name for name, symbol in _IPA.items()} | _table(
    "a:AA ɒ:AA ɐ:AH e:EY o:OW əʊ:OW ɜ:ER ɜr:ER ɜɹ:ER ɝr:ER ai:AY ɑɪ:AY au:AW ɑʊ:AW ei:EY ou:OW "
    "ɔi:OY oɪ:OY ɨ:IH0 ᵻ:IH0 g:G r:R ɻ:R ɫ:L ʍ:W y:Y ʧ:CH ʤ:JH č:CH ǰ:JH š:SH ž:ZH ɾ:T ʔ:T "
    "ε:EH ɩ:IH"
)
_IPA_SYMBOL = re.compile("|".join(sorted(_FROM_IPA, key=len, reverse=True)) + "|.")
_LETTERS = {name: name.lower() for name in _CONSONANTS} | _table(
    "AA:o AE:a AH:u AH0:a AO:aw AW:ow AY:igh EH:e ER:ur ER0:er EY:ay IH:i IY:ee OW:oh OY:oy UH:uu "
    "UW:oo DH:th HH:h JH:j"
)
_FROM_LETTERS = {letters: name for name, letters in reversed(_LETTERS.items())} | _table(
    "a:AE th:TH ai:EY au:AO ea:IY ie:IY oa:OW oi:OY ou:AW ew:UW ir:ER or:AO-R ar:AA-R c:K ck:K "
    "ce:S-EH ci:S-IH ph:F qu:K-W q:K x:K-S wh:W tch:CH tion:SH-AH0-N"
)
_SPELLING_UNIT = re.compile("|".join(sorted(_FROM_LETTERS, key=len, reverse=True)))
_LONG_VOWELS = _table("a:ay e:ee i:igh o:oh u:oo")


def bare(phoneme: str) -> str:
    """Without its stress."""
    return phoneme.rstrip("012")


def as_said(sounds: Sounds) -> Sounds:
    """In the symbols of `INVENTORY`."""
    return tuple(each if each in _IPA else bare(each) for each in sounds)


def to_ipa(sounds: Sounds) -> str:
    """Writes phonemes in IPA.

    >>> to_ipa(("Z", "IY1", "B", "R", "AH0"))
    'zibɹə'
    """
    return "".join(_IPA[each] for each in as_said(sounds))


def from_ipa(text: str) -> Sounds:
    """Reads a broad transcription of English. Marks of stress, length and detail are passed over.

    Raises:
        ValueError: for a symbol that stands for no English phoneme.

    >>> from_ipa("ˈkæn.dl̩")
    ('K', 'AE', 'N', 'D', 'L')
    """
    text = unicodedata.normalize("NFC", text.lower().replace("˞", "r"))
    symbols = "".join(each for each in text if unicodedata.category(each) == "Ll")
    sounds = []
    for symbol in _IPA_SYMBOL.findall(symbols):
        plain = symbol if symbol in _FROM_IPA else unicodedata.normalize("NFD", symbol)[0]
        if plain not in _FROM_IPA:
            raise ValueError(f"'{symbol}' is not the IPA symbol of an English phoneme")
        sounds.append(_FROM_IPA[plain])
    return tuple(sounds)


def respell(sounds: Sounds) -> str:
    """Letters that an English reader would say roughly so.

    >>> respell(("S", "N", "EY", "P"))
    'snayp'
    """
    return "".join(_LETTERS[each] for each in as_said(sounds))


def sound_out(word: str) -> Sounds:
    """A guess by the commonest spelling rules, for a word that CMUdict lacks.

    >>> sound_out("blate")
    ('B', 'L', 'EY', 'T')
    """
    letters = unicodedata.normalize("NFD", word.lower())
    letters = re.sub(
        r"(?<![aeiou])([aeiou])([^aeiouwx])e$", lambda m: _LONG_VOWELS[m[1]] + m[2], letters
    )
    letters = re.sub(r"([^aeiou])\1", r"\1", letters)
    letters = re.sub(r"(?<=[^aeiou])le$", "ul", re.sub(r"(?<=[^aeiou])y$", "ee", letters))
    letters = re.sub(r"(?<=[^aeiou])y(?![aeiou])", "i", letters)
    letters = re.sub(r"(?<=[bdglmnrv])s$", "z", letters)
    units = _SPELLING_UNIT.findall(letters)
    return tuple(each for unit in units for each in _FROM_LETTERS[unit].split("-"))
