"""Transcripts as the numbers that a screen reads."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from tfdegen import progress
from tfdegen.scoring.transcript_measures import COUNTS, MEASURES, measure_transcript
from tfdegen.screening import perplexity
from tfdegen.screening.samples import Sample

# A count mostly says how much was said, so its rate stands for it.
_SPEECH = [name for name in MEASURES if name not in COUNTS]
NAMES = (*_SPEECH, *perplexity.NAMES)
# These have no upper end, and a few long transcripts would set their scale.
_AS_LOGARITHMS = np.isin(_SPEECH, ["words", "utterances", "mtld", "honore"])
UNLABELLED = -1


@dataclasses.dataclass(frozen=True)
class Measured:
    """Transcripts of one source: a user's own, or a cohort's. Each array has a row for each.

    Attributes:
        speech: the speech measures, with NaN for any that a file cannot give.
        perplexities: from a mask of the transcripts that may be learnt from.
        speakers: a number for each person.
        labels: 0 for a control, 1 for a patient, or `UNLABELLED`.
    """

    speech: np.ndarray
    perplexities: Callable[[np.ndarray], np.ndarray]
    speakers: np.ndarray
    labels: np.ndarray

    def features(self, learnt: np.ndarray) -> np.ndarray:
        """[transcripts, `NAMES`], when only those that `learnt` marks are for training."""
        return np.column_stack([self.speech, self.perplexities(learnt)])


def measure(samples: Sequence[Sample], perplexities: np.ndarray | None = None) -> Measured:
    """Takes the speech measures.

    Args:
        samples: of one source.
        perplexities: from `perplexity.of_network`; by default, word pairs are learnt in each fold.
    """
    rows = [
        measure_transcript(each.transcript)
        for each in progress.bar(samples, "measuring", unit="transcript", delay=3)
    ]
    speech = np.array([[row[name] for name in _SPEECH] for row in rows], float)
    speech[:, _AS_LOGARITHMS] = np.log1p(speech[:, _AS_LOGARITHMS])
    return Measured(
        speech,
        perplexity.WordPairs(samples).measure if perplexities is None else lambda _: perplexities,
        np.unique([each.speaker for each in samples], return_inverse=True)[1],
        np.array([UNLABELLED if x.is_patient is None else int(x.is_patient) for x in samples]),
    )
