"""CHAT's codes for a word that came out with the wrong sounds."""

import difflib

from tfdegen.scoring.naming import lexicon, phonemes
from tfdegen.scoring.naming.phonemes import Sounds

REAL_WORD, NONWORD, NEOLOGISM = "p:w", "p:n", "n:k"


def code(target: str, said: Sounds) -> str | None:
    """None for the target or for silence. A nonword is a neologism if it keeps under half of the
    target's phonemes.

    >>> [code("cat", tuple(each.split())) for each in ("K AE T", "M AE T", "K AE G", "Z UW G")]
    [None, 'p:w', 'p:n', 'n:k']
    """
    if not said or lexicon.sounds_like(said, target):
        return None
    if lexicon.words_that_sound(said):
        return REAL_WORD
    meant = phonemes.as_said(lexicon.pronounce(target))
    shared = difflib.SequenceMatcher(None, meant, phonemes.as_said(said)).ratio()
    return NONWORD if shared >= 0.5 else NEOLOGISM
