"""What kind of word a word is: how frequent, and in English, whether a pronoun or function word.

Words are judged by spelling alone. A tagger trained on well-formed text would be guessing on
jargon, and would need a model download.
"""

import functools
import math

import langcodes
import wordfreq

from tfdegen.formats.spoken import ENGLISH

# wordfreq's lists end here, at once in a hundred million words.
_RAREST = 1.0
# wordfreq needs further packages to look up words of these languages.
_UNSPACED = ("zh", "ja", "ko")
# wordfreq has one list for Bosnian, Croatian and Serbian, and Bokmål's for Norwegian.
_LISTED_AS = {"bs": "sh", "hr": "sh", "sr": "sh", "sr-Latn": "sh", "no": "nb"}
_PRONOUNS = """
    i me my mine myself you your yours yourself yourselves he him his himself she her hers herself
    it its itself we us our ours ourselves they them their theirs themselves oneself
    someone somebody something anyone anybody anything everyone everybody everything
    nobody nothing none who whom whose whoever what whatever
"""
_OTHER_FUNCTION_WORDS = """
    a an the this that these those each every either neither some any no all both another other
    such which whichever many much more most few fewer less least several enough
    aboard about above across after against along alongside amid among amongst around as at atop
    before behind below beneath beside besides between beyond by despite down during except for
    from in inside into near of off on onto out outside over past per since through throughout
    till to toward towards under underneath until up upon via with within without
    and or but nor so yet because although though if unless whether while whilst whereas than
    when whenever where wherever why how there here not
    be am is are was were been being have has had having do does did
    can cannot could may might must shall should will would ought
"""
PRONOUNS = frozenset(_PRONOUNS.split())
CLOSED_CLASS = PRONOUNS | frozenset(_OTHER_FUNCTION_WORDS.split())


@functools.lru_cache(maxsize=1 << 16)
def describe(word: str, language: str) -> tuple[float, float, float]:
    """The word's Zipf frequency, and whether it is a pronoun and closed-class; NaN if not known."""
    code = _frequency_list(language)
    frequency = max(wordfreq.zipf_frequency(word, code), _RAREST) if code else math.nan
    if language != ENGLISH:
        return frequency, math.nan, math.nan
    # A contraction takes the class of its first part, and every "n't" is on an auxiliary.
    stem = word.partition("'")[0]
    return frequency, stem in PRONOUNS, stem in CLOSED_CLASS or word.endswith("n't")


@functools.cache
def _frequency_list(language: str) -> str | None:
    code = langcodes.standardize_tag(language) if langcodes.tag_is_valid(language) else None
    code = _LISTED_AS.get(code or "", code)
    return code if code in wordfreq.available_languages() and code not in _UNSPACED else None
