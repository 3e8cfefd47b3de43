"""How each column of a results table is named, rounded and explained."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Measure:
    label: str
    digits: int = 3
    meaning: str = ""

    def format(self, value: float | None) -> str:
        return "n/a" if value is None else f"{value:z.{self.digits}f}"


# The task's own measures, which make up Table 1, in the order of its columns.
MAIN_MEASURES = {
    "accuracy": Measure("Accuracy", 3, "The share of right answers."),
    "success": Measure("Success", 3, "How often the receiver picks the sender's target."),
    "message_entropy": Measure("Entropy", 2, "Bits: how evenly the sender uses its messages."),
    "topographic_similarity": Measure(
        "Topographic similarity", 3, "How far like objects get like messages, from -1 to 1."
    ),
    "perplexity": Measure("Perplexity", 1, "How many words the model hesitates between."),
    "true_rate": Measure("True", 3, "The share of sentences that are true of their scene."),
    "false_rate": Measure("False", 3, "The share of sentences that are false of their scene."),
    "undefined_rate": Measure("Undefined", 3, "The share that are neither true nor false."),
    "ungrammatical_rate": Measure("Ungrammatical", 3, "The share that the grammar rejects."),
    "complete_rate": Measure(
        "Complete", 3, "The share that are true and fully name two related objects."
    ),
    "informativeness": Measure("Informativeness", 2, "Bits: the scenes a true sentence rules out."),
    "bleu_4": Measure("BLEU-4", 1, "Runs of up to four words shared with the references."),
    "meteor": Measure("METEOR", 1, "Words, stems, synonyms and paraphrases that align with them."),
    "cider": Measure("CIDEr", 1, "Shared runs of words, the rarer weighing more."),
    "kl_divergence": Measure("KL", 3, "Nats from the references' word frequencies; 0 is equal."),
    "vocabulary_size": Measure("|V|", 0, "Distinct words in all the captions."),
    "over_length": Measure("p(len > 20)", 3, "The share of captions cut at the word limit."),
}
MEASURES = MAIN_MEASURES | {
    "bleu_1": Measure("BLEU-1", 1, "Words shared with the references."),
    "bleu_2": Measure("BLEU-2", 1, "Runs of up to two words shared with the references."),
    "bleu_3": Measure("BLEU-3", 1, "Runs of up to three words shared with the references."),
    "rouge_l": Measure("ROUGE-L", 1, "The longest subsequence shared with a reference."),
    "yes_rate": Measure("Says yes", 3, "The share of captions that the network agrees with."),
    "distinct_messages": Measure("Messages", 0, "Distinct messages that the sender uses."),
    "pair_accuracy": Measure("Pair accuracy", 3, "The share of pairs with both answers right."),
    "ranking": Measure("Ranking", 3, "How often the true image scores higher; a tie is a half."),
    "yes_bias": Measure("Yes-bias", 3, "The share of answers that are yes, less a half."),
    "pairs": Measure("Pairs", 0, "The pairs that have an answer for both images."),
    "difference": Measure("Difference", 3, "Accuracy less the baseline's, on the same examples."),
    "p_value": Measure("p", 4, "A two-sided sign test over pairs, with no correction."),
    "weber_fraction": Measure("Weber fraction", 3, "Noise in a number, as a share of it."),
    "unknown_word_rate": Measure("Unknown words", 3, "Words that the run lacks, and leaves out."),
    "untrained_word_rate": Measure("Untrained words", 3, "Words that it has but was not taught."),
    "words": Measure("Words", 0, "Words spoken by each speaker."),
    "utterances": Measure("Utterances", 0, "Utterances with at least one word."),
    "words_per_utterance": Measure("Words per utterance", 2, "The mean length of an utterance."),
    "mattr": Measure("MATTR", 3, "The share of distinct words in a moving window of 50."),
    "mtld": Measure("MTLD", 1, "Words spoken before the share of distinct ones falls to 0.72."),
    "brunet": Measure("Brunet", 2, "Lower for a richer vocabulary; depends on length."),
    "honore": Measure("Honoré", 0, "Higher when more words are said only once; depends on length."),
    "mean_word_frequency": Measure("Word frequency", 2, "Zipf scale: higher for commoner words."),
    "pronoun_rate": Measure("Pronouns", 3, "The share of words that are pronouns."),
    "closed_class_rate": Measure("Closed class", 3, "The share that are function words."),
    "repetition_rate": Measure("Repetition", 3, "The share that repeat what was just said."),
    "repetition_after_normal_start": Measure(
        "Normal, then repeats", 3, "Utterances that start normally, then repeat a word or phrase."
    ),
    "nonsense_after_normal_start": Measure(
        "Normal, then nonsense", 3, "Utterances that start normally, then string unrelated words."
    ),
}


def describe(key: str) -> Measure:
    return MEASURES.get(key) or Measure(key.replace("_", " ").capitalize())


def measured(rows: Sequence[Row]) -> list[str]:
    """The measures that some row has a value for: the known ones, then any with an interval."""
    columns = {key: None for row in rows for key, value in row.items() if value is not None}
    others = [key for key in columns if f"{key}_low" in columns and key not in MEASURES]
    return [key for key in MEASURES if key in columns] + others
