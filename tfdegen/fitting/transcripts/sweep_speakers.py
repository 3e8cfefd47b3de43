"""The healthy and the lesioned speakers that a sweep's folder holds, ready for fitting."""

import collections
import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.fitting.transcripts.profiles import Profiler, Words
from tfdegen.fitting.transcripts.verdicts import LENGTHS, Dose, Source, Speakers
from tfdegen.formats.spoken import sentences_in, spoken_words
from tfdegen.lesion import Condition
from tfdegen.store.sweeps import Sweep

# Of one condition or one sample of healthy speech. More would cost time, and add little.
_MOST_UTTERANCES = 5000
_ERROR_RATES = ("false_rate", "ungrammatical_rate")


def read(sweep: Sweep, normal: Sequence[Words] = ()) -> Speakers:
    """`normal` is more healthy speech. One run's training sentences say what is normal."""
    words_of = functools.cache(lambda text: tuple(spoken_words(text)))

    def heard(texts: Iterable[str]) -> list[Words]:
        return list(filter(None, map(words_of, texts)))

    turns = {pair: _turns(sweep, *pair) for pair in sweep.distinct()}
    # Drawing most of a speaker's utterances would give near copies of one transcript.
    longest = min(len(said) for each in turns.values() for said in each) // 2
    first, mildest = min(turns, key=lambda pair: sum(lesion.strength for lesion in pair[1]))
    usual = [words for said in turns[first, mildest] for words in heard(said)]
    if min(longest, len(usual) // 2) < LENGTHS[0]:
        raise UserError(
            f"{sweep.folder} has too little speech for each patient to fit to; sweep a captioner "
            "or language model, with a larger --count"
        )
    training = heard(sweep.training_sentences(first))
    human = heard(text for texts in sweep.human_sentences() for text in texts)
    samples = [sample for sample in (human or training, list(normal)) if sample]
    corpus = training or next(iter(samples), [])
    if not corpus:
        raise UserError(f"{sweep.folder} holds no human sentences; give some with --normal")
    profiler = Profiler(corpus, usual)
    healthy = [profiler.examine(_sample(each), in_corpus=each is corpus) for each in samples]
    speakers = {
        pair: [profiler.examine(utterances) for said in each if (utterances := heard(said))]
        for pair, each in progress.bar(turns.items(), "reading", unit="condition", delay=2)
    }
    doses = collections.defaultdict(list)
    for run, condition in sweep.conditions():
        plain = sweep.plain(condition)
        # A lesion of named units has no strength, and the other of a crossed pair may act alone.
        named = condition if condition.strength or plain.is_intact else plain
        kind = " + ".join(lesion.kind for lesion in named.active or [named.first])
        dose = Dose(named.strength, plain.is_intact, speakers[run, plain])
        doses[Source(run, named.label, kind)].append(dose)
    estimates = sweep.read(first, mildest).estimates if mildest.is_intact else {}
    errors = sum(estimates[name].value or 0 for name in _ERROR_RATES if name in estimates)
    return Speakers(profiler, healthy, doses, longest, errors)


def _turns(sweep: Sweep, run: str, condition: Condition) -> list[Sequence[str]]:
    """What each patient said, or all that was said where the patients are alike."""
    captions = sweep.read(run, condition).answers.columns.get("caption", np.empty(0))
    patients = sweep.study.patients if condition.differs_by_patient else 1
    turns = (captions[:_MOST_UTTERANCES][number::patients] for number in range(patients))
    return [[sentence for caption in each for sentence in sentences_in(caption)] for each in turns]


def _sample(utterances: Sequence[Words]) -> list[Words]:
    """Not too many. A handful, as a toy's distinct sentences are, is repeated."""
    chosen = np.random.default_rng(0).permutation(len(utterances))[:_MOST_UTTERANCES]
    return [utterances[place] for place in chosen.tolist()] * math.ceil(
        2 * LENGTHS[-1] / len(chosen)
    )
