"""Everything that `analyze` says of one transcript: the speech measures, and those of CLAN's EVAL.

The latter need a tagger, or marks that only a person's transcript has, so sweeps do not take them.
"""

from collections import Counter

from tfdegen.formats.spoken import ENGLISH
from tfdegen.scoring import speech
from tfdegen.scoring.intervals import Scores
from tfdegen.scoring.measures import Measure, describe
from tfdegen.scoring.speech import tagger
from tfdegen.scoring.speech.patterns import NormalSpeech
from tfdegen.scoring.transcripts import Transcript

# By the first letter of CHAT's code, as in [* s:r].
_ERRORS = {
    "s": "semantic_errors",
    "p": "phonological_errors",
    "n": "neologisms",
    "m": "morphological_errors",
    "d": "dysfluencies",
}
_UTTERANCE_ERRORS = ("+ gram", "+ jar", "+ es", "+ per", "+ cir")
# Each count, and the name of its share of the words.
_RATES = {
    "nouns": "noun_rate",
    "verbs": "verb_rate",
    "fillers": "filler_rate",
    "pauses": "pause_rate",
    "retracings": "retracing_rate",
    "word_errors": "word_error_rate",
}
COUNTS = (
    *("nouns", "verbs", "pronouns", "fillers", "pauses", "retracings", "word_errors"),
    *_ERRORS.values(),
    "utterance_errors",
    "seconds",
)
_MEASURES = [
    *map(describe, speech.MEASURES),
    Measure("word_length", "Letters per word", digits=2),
    Measure("words_per_minute", "Words per minute", digits=1),
    *(Measure(rate, f"{describe(count).label} per word") for count, rate in _RATES.items()),
    Measure("noun_verb_ratio", "Nouns per verb", digits=2),
    Measure("pronoun_noun_ratio", "Pronouns per noun", digits=2),
    *(
        Measure(name, "Tagged pronouns" if name == "pronouns" else describe(name).label, digits=0)
        for name in COUNTS
    ),
]
MEASURES = {measure.name: measure for measure in _MEASURES}


def measure_transcript(
    transcript: Transcript, normal: NormalSpeech | None = None, spacy_model: str | None = None
) -> Scores:
    """Measures one speaker.

    Args:
        transcript: from `read_transcripts`.
        normal: speech on the same topic, against which nonsense is measured.
        spacy_model: a tagger in place of the bundled one.

    Returns:
        A value for each of `MEASURES`. One that the file or its language cannot give is None.
    """
    words = [word for utterance in transcript.utterances for word in utterance]
    timed = [turn for turn in transcript.turns if turn.seconds and turn.words]
    seconds = sum(turn.seconds or 0 for turn in timed)
    scores: Scores = dict.fromkeys(MEASURES)
    scores |= speech.measure_speech(
        transcript.utterances, normal=normal, language=transcript.language
    )
    classes = tagger.count_classes(transcript.utterances, transcript.language, spacy_model)
    if classes is not None:
        scores |= {f"{kind}s": classes[kind] for kind in (tagger.NOUN, tagger.VERB, tagger.PRONOUN)}
    if transcript.is_coded or transcript.language == ENGLISH:
        scores["fillers"] = sum(turn.fillers for turn in transcript.turns)
    if transcript.is_coded:
        scores |= _coded(transcript)
    return scores | {
        **{rate: _ratio(scores[count], len(words)) for count, rate in _RATES.items()},
        "word_length": _ratio(sum(map(str.isalpha, "".join(words))), len(words)),
        "words_per_minute": _ratio(60 * sum(len(turn.words) for turn in timed), seconds),
        "noun_verb_ratio": _ratio(scores["nouns"], scores["verbs"]),
        "pronoun_noun_ratio": _ratio(scores["pronouns"], scores["nouns"]),
        "seconds": seconds or None,
    }


def _coded(transcript: Transcript) -> Scores:
    codes = [code for turn in transcript.turns for code in turn.codes]
    errors = Counter(code[1:].strip()[:1] for code in codes if code.startswith("*"))
    return {
        "pauses": sum(turn.pauses for turn in transcript.turns),
        "retracings": sum(code in ("//", "///") for code in codes),
        "word_errors": errors.total(),
        **{name: errors[letter] for letter, name in _ERRORS.items()},
        "utterance_errors": sum(code in _UTTERANCE_ERRORS for code in codes),
    }


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
