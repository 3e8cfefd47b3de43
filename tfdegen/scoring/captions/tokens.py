"""Captions to lower-case words, as coco-caption's Penn Treebank tokeniser splits them."""

import functools

import regex

from tfdegen.formats.spoken import normalize

# coco-caption means to drop brackets, but keeps them under these names, and scores count them.
BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}

_CONTRACTIONS = {
    "cannot": ("can", "not"),
    "gimme": ("gim", "me"),
    "gonna": ("gon", "na"),
    "gotta": ("got", "ta"),
    "lemme": ("lem", "me"),
    "wanna": ("wan", "na"),
}
_ABBREVIATIONS = "mrs|mr|ms|dr|prof|jr|sr|st|ave|blvd|rd|mt|ft|vs|etc|inc|corp|co|ltd|bros|dept"
_TOKEN = regex.compile(
    rf"""
    -[lr][rsc]b-
    | </? [a-z] [a-z0-9_:.-]*+ /?>  # markup, as which <unk> and <end> are one word each
    | (?: {_ABBREVIATIONS} | [a-z] (?:\.[a-z])* ) \. (?![\w.])
    | (?: n't | ' (?: s | m | d | re | ve | ll | em | \d0s ) ) (?!\w) | 'n'
    | [\p{{L}}\p{{N}}]
      (?: (?! n't\b ) \w
        | [-/] (?= [\p{{L}}\p{{N}}] )
        | (?<=\d) [.,:] (?=\d)
        | (?<= [\p{{L}}] ) \. (?= \p{{L}} )
        | (?<= \b[dlo] | [aeiouy] ) ' (?= [aeiou]\p{{L}} )
        | (?<= \b[dlo] ) ' (?= \p{{L}}{{3}} )
      )*
    | [\p{{S}}&\#%@/*()\[\]{{}}] (?<!`)
    """,
    regex.VERBOSE,
)


def tokenize(text: str) -> list[str]:
    """Words without punctuation: "The dog's ball." gives the, dog, 's, ball.

    Joining the words with spaces and tokenising again gives the same words.
    """
    return [word for piece in text.split() for word in _tokenize_piece(piece)]


@functools.lru_cache(maxsize=1 << 16)
def _tokenize_piece(piece: str) -> tuple[str, ...]:
    piece = normalize(piece)
    if piece in BRACKETS:
        return (BRACKETS[piece],)
    parts = _CONTRACTIONS.get(piece) or _TOKEN.findall(piece)
    if parts == [piece]:
        return (piece,)
    # A part may split further once it stands alone; doing so now makes the result a fixed point.
    return tuple(word for part in parts for word in _tokenize_piece(part))
