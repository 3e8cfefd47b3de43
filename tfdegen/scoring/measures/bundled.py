"""The measures that come with tfdegen, in the order of the columns of results."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfdegen.scoring import battery, codes, speech
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.content import CONCEPT_SCORES, FAILURES
from tfdegen.scoring.intervals import SHARE, Computation, share_margins
from tfdegen.scoring.measures.measure import Measure, PerAnswer, describe, register

# What the one edit that would make a false sentence true has to change.
ERROR_TYPES = (
    "color",
    "shape",
    "swapped_attributes",
    "reversed_relation",
    "relation",
    "other",
    "tie",
    "distant",
)


def share_within(name: str, group: str, members: Callable[[Answers], ArrayLike]) -> Measure:
    """A registered mean over only some of the answers, as a measure that is not registered.

    Args:
        name: The measure, such as `accuracy`.
        group: The result is named `<name>_<group>`.
        members: Gives a flag for each answer: whether it is in the group.
    """
    whole, label = describe(name), describe(f"{name}_{group}").label
    if (values := whole.per_answer) is None:
        raise ValueError(f"{name} is not a mean over answers")
    return dataclasses.replace(
        whole,
        name=f"{name}_{group}",
        label=label,
        main=False,
        per_answer=lambda answers: np.where(members(answers), values(answers), np.nan),
    )


def _add(name: str, label: str, digits: int, direction: int, meaning: str, **traits: Any) -> None:
    traits.setdefault("main", False)
    register(name, label=label, digits=digits, direction=direction, meaning=meaning, **traits)


def _mean_of(column: str) -> dict[str, Any]:
    return {"function": lambda answers: answers[column], "needs": column}


def _verdict(verdict: str) -> dict[str, Any]:
    return {"function": lambda answers: answers["verdict"] == verdict, "needs": "verdict"}


def _error(kind: str) -> PerAnswer:
    return lambda answers: np.where(answers["verdict"] == "false", answers["error"] == kind, np.nan)


def _failure(kind: str) -> dict[str, Any]:
    def share(answers: Answers) -> np.ndarray:
        return np.where(answers["failure"] != "", answers["failure"] == kind, np.nan)

    return {"function": share, "needs": "failure"}


def _concepts(score: str) -> dict[str, Any]:
    def share(answers: Answers) -> np.ndarray:
        total = np.sum([answers[f"concepts_{each}"] for each in CONCEPT_SCORES], axis=0)
        return answers[f"concepts_{score}"] / np.where(total, total, np.nan)

    return {"function": share, "needs": f"concepts_{score}"}


def _perplexity(answers: Answers) -> list[Computation]:
    surprisal, predicted = answers["surprisal"], answers["predicted"]

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        return {"perplexity": np.exp(weights @ surprisal / (weights @ predicted))}

    return [Computation(statistic, {"perplexity": (1, np.inf)})]


def _strange_words(answers: Answers) -> list[Computation]:
    words = answers["word_count"]
    counts = {f"{kind}_word_rate": answers[f"{kind}_words"] for kind in ("unknown", "untrained")}
    return [
        Computation(
            lambda weights: {name: weights @ n / (weights @ words) for name, n in counts.items()},
            dict.fromkeys(counts, SHARE),
            {name: share_margins(n.sum(), words.sum()) for name, n in counts.items()},
        )
    ]


def _bleu(answers: Answers) -> list[Computation]:
    return [answers.norms["references"].bleu(answers["caption"].tolist(), answers.rows)]


def _captions(answers: Answers) -> list[Computation]:
    return answers.norms["references"].others(answers["caption"].tolist(), answers.rows)


def _speech(answers: Answers) -> list[Computation]:
    # Some measures depend on a text's length, so every condition is divided alike.
    speakers = answers.rows % answers.norms["speakers"]
    normal = answers.norms.get("normal_speech")
    return [speech.computation(answers["caption"].tolist(), speakers, normal)]


_main = functools.partial(_add, main=True)

# fmt: off
_main("accuracy", "Accuracy", 3, 1, "The share of right answers.", chance=0.5, **_mean_of("right"))
_add("yes_rate", "Says yes", 3, 0, "The share of captions that the network agrees with.",
     chance=0.5, **_mean_of("says_yes"))
_words = {"statistic": _strange_words, "needs": ("word_count", "unknown_words", "untrained_words")}
_add("unknown_word_rate", "Unknown words", 3, 0, "Words that the run lacks, and leaves out.",
     **_words)
_add("untrained_word_rate", "Untrained words", 3, 0, "Words that it has but was not taught.",
     **_words)

_main("success", "Success", 3, 1, "How often the receiver picks the sender's target.", chance=0.5,
      **_mean_of("success"))
_variety = {"statistic": lambda answers: [codes.variety(answers["message"])], "needs": "message"}
_main("message_entropy", "Entropy", 2, 0, "Bits: how evenly the sender uses its messages.",
      **_variety)
_add("distinct_messages", "Messages", 0, 0, "Distinct messages that the sender uses.", **_variety)
_main("topographic_similarity", "Topographic similarity", 3, 1,
      "How far like objects get like messages, from -1 to 1.", chance=0,
      needs=("message", "meaning"),
      statistic=lambda answers: [codes.similarity(answers["message"], answers["meaning"])])

_main("perplexity", "Perplexity", 1, -1, "How many words the model hesitates between.",
      needs=("surprisal", "predicted"), statistic=_perplexity, log_scale=True)

for _score, _meaning in battery.SCORES.items():
    _main(_score, _score.capitalize(), 3, 1, _meaning, chance=0, **_mean_of(_score))
_main("quotient", "Quotient", 3, 1, "The mean of the battery's five scores.", chance=0,
      needs=tuple(battery.SCORES),
      function=lambda answers: np.mean([answers[score] for score in battery.SCORES], 0))

_main("true_rate", "True", 3, 1, "The share of sentences that are true of their scene.", chance=0,
      **_verdict("true"))
_main("false_rate", "False", 3, -1, "The share of sentences that are false of their scene.",
      **_verdict("false"))
_main("undefined_rate", "Undefined", 3, -1, "The share that are neither true nor false.",
      **_verdict("undefined"))
_main("ungrammatical_rate", "Ungrammatical", 3, -1, "The share that the grammar rejects.", chance=1,
      **_verdict("ungrammatical"))
_main("complete_rate", "Complete", 3, 1,
      "The share that are true and fully name two related objects.", chance=0,
      needs=("verdict", "complete"),
      function=lambda answers: (answers["verdict"] == "true") & answers["complete"])
_main("informativeness", "Informativeness", 2, 1, "Bits: the scenes a true sentence rules out.",
      chance=0, **_mean_of("bits"))

_references: dict[str, Any] = {"statistic": _captions, "needs": ("caption", "references")}
_overlap: Callable[..., None] = functools.partial(_add, chance=0, **_references)
_shared: Callable[..., None] = functools.partial(_overlap, statistic=_bleu)
_shared("bleu_1", "BLEU-1", 1, 1, "Words shared with the references.")
_shared("bleu_2", "BLEU-2", 1, 1, "Runs of up to two words shared with the references.")
_shared("bleu_3", "BLEU-3", 1, 1, "Runs of up to three words shared with the references.")
_shared("bleu_4", "BLEU-4", 1, 1, "Runs of up to four words shared with the references.",
        main=True)
_overlap("meteor", "METEOR", 1, 1, "Words, stems, synonyms and paraphrases that align with them.",
         main=True)
_overlap("rouge_l", "ROUGE-L", 1, 1, "The longest subsequence shared with a reference.")
_overlap("cider", "CIDEr", 1, 1, "Shared runs of words, the rarer weighing more.", main=True)
_word_use: Callable[..., None] = functools.partial(_main, log_scale=True, **_references)
_word_use("kl_divergence", "KL", 3, -1, "Nats from the references' word frequencies; 0 is equal.")
_word_use("vocabulary_size", "|V|", 0, 0, "Distinct words in all the captions.")
_main("over_length", "p(len > {max_words})", 3, -1, "The share of captions cut at the word limit.",
      **_mean_of("over_length"))

for _kind in ERROR_TYPES:
    _add(
        f"error_{_kind}",
        f"Error: {_kind.replace('_', ' ')}",
        3,
        0,
        f"The share of false sentences whose error is of the type “{_kind}”.",
        function=_error(_kind),
        needs=("verdict", "error"),
    )

for _name, _label, _direction, _meaning in (
    ("correct_units", "Correct units", 1, "Content units that are right, whatever the grammar."),
    ("wrong_units", "Wrong units", -1, "Content units that are wrong, in each utterance."),
    ("missing_function_words", "Missing words", -1, "Function words left out of each utterance."),
):
    _add(_name, _label, 2, _direction, _meaning, **_mean_of(_name))
for _score, _direction in {"accurate": 1, "incomplete": 0, "inaccurate": -1, "absent": -1}.items():
    _meaning = f"The share of a picture's main concepts that are {_score}."
    _add(f"concepts_{_score}", f"Concepts {_score}", 3, _direction, _meaning, **_concepts(_score))
for _kind, _sign in FAILURES.items():
    _name = "unclassified_rate" if _kind == "unclassified" else f"failure_{_kind}"
    _meaning = f"Of the utterances that are not true, the share in which {_sign}."
    _add(_name, f"Failure: {_kind}", 3, 0, _meaning, **_failure(_kind))

_add("words", "Words", 0, 0, "Words spoken by each speaker.")
_add("utterances", "Utterances", 0, 0, "Utterances with at least one word.")
_spoken = functools.partial(_add, statistic=_speech, needs=("caption", "speakers"))
_spoken("words_per_utterance", "Words per utterance", 2, 0, "The mean length of an utterance.")
_spoken("mattr", "MATTR", 3, 0, "The share of distinct words in a moving window of 50.")
_spoken("mtld", "MTLD", 1, 0, "Words spoken before the share of distinct ones falls to 0.72.")
_spoken("brunet", "Brunet", 2, 0, "Lower for a richer vocabulary; depends on length.")
_spoken("honore", "Honoré", 0, 0, "Higher when more words are said only once; depends on length.")
_spoken("mean_word_frequency", "Word frequency", 2, 0, "Zipf scale: higher for commoner words.")
_spoken("pronoun_rate", "Pronouns", 3, 0, "The share of words that are pronouns.")
_spoken("closed_class_rate", "Closed class", 3, 0, "The share that are function words.")
_spoken("repetition_rate", "Repetition", 3, -1, "The share that repeat what was just said.")
_spoken("repetition_after_normal_start", "Normal, then repeats", 3, -1,
        "Utterances that start normally, then repeat a word or phrase.")
_spoken("nonsense_after_normal_start", "Normal, then nonsense", 3, -1,
        "Utterances that start normally, then string unrelated words.")

# These are computed by training, `probe` and `most`, and are only described here.
_add("loss", "Loss", 3, -1, "What training lowers.")
_add("pair_accuracy", "Pair accuracy", 3, 1, "The share of pairs with both answers right.",
     chance=0.25)
_add("ranking", "Ranking", 3, 1, "How often the true image scores higher; a tie is a half.",
     chance=0.5)
_add("yes_bias", "Yes-bias", 3, 0, "The share of answers that are yes, less a half.", chance=0)
_add("pairs", "Pairs", 0, 0, "The pairs that have an answer for both images.")
_add("difference", "Difference", 3, 1,
     "The model's measure less the baseline's, on the same examples.", chance=0)
_add("p_value", "p", 4, 0, "A two-sided sign test over pairs, with no correction.")
_add("weber_fraction", "Weber fraction", 3, -1, "Noise in a number, as a share of it.")
