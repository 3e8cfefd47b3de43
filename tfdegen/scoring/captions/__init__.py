"""All the scores of a set of captions, against references that are prepared once."""

import functools
import sys
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfdegen.errors import UserError
from tfdegen.scoring import intervals as resampling
from tfdegen.scoring.captions.bleu import Bleu
from tfdegen.scoring.captions.cider import Cider
from tfdegen.scoring.captions.divergence import WordUse
from tfdegen.scoring.captions.meteor import Meteor
from tfdegen.scoring.captions.ngrams import References
from tfdegen.scoring.captions.rouge import rouge_l
from tfdegen.scoring.captions.tokens import tokenize
from tfdegen.scoring.intervals import Computation, Labels, Scores

WORD_LIMIT = 20


class CaptionScorer:
    """Scores captions as coco-caption does, and adds the paper's measures of word use.

    `references` holds each image's captions as plain text. Use the scorer in a `with` block, which
    ends its METEOR process, and from one thread at a time.
    """

    def __init__(self, references: Sequence[Sequence[str]], *, meteor: bool = True) -> None:
        if not len(references) or not all(map(len, references)):
            raise UserError("scoring needs images, each with at least one reference caption")
        self._words = [
            [[sys.intern(word) for word in tokenize(text)] for text in image]
            for image in references
        ]
        self._meteor = Meteor(self._words) if meteor else None
        self._references = References(self._words)
        self._bleu = Bleu(self._references)
        self._cider = functools.cache(lambda: Cider(self._references))
        self._word_use = functools.cache(lambda: WordUse(self._references))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._meteor:
            self._meteor.close()

    def score(
        self,
        captions: Sequence[str],
        *,
        over_length: Sequence[bool] | None = None,
        intervals: bool = False,
        images: Labels | None = None,
        patients: Labels | None = None,
    ) -> Scores:
        """BLEU, METEOR, ROUGE-L and CIDEr on the 0-100 scale, KL divergence, |V| and p(len > 20).

        `images` gives each caption's index in the references (by default one each, in order), and
        `patients` its speaker. `over_length` marks captions that a decoder cut short; without it,
        those of more than 20 words count. `intervals` adds `<key>_low` and `<key>_high`.
        """
        image_count = len(self._words)
        images = np.arange(image_count) if images is None else np.asarray(images, int)
        lengths = {len(x) for x in (captions, images, over_length, patients) if x is not None}
        if len(lengths) > 1 or not len(images):
            raise ValueError(f"expected one image, flag and patient for each caption: {lengths}")
        if images.min() < 0 or images.max() >= image_count:
            raise ValueError(f"image indices must be from 0 to {image_count - 1}")

        if over_length is None:
            over_length = [len(tokenize(caption)) > WORD_LIMIT for caption in captions]
        cut = resampling.averages({"over_length": over_length})
        parts = [self.bleu(captions, images), *self.others(captions, images), cut]
        scores = resampling.score(parts, images, patients, intervals=intervals)
        scores["vocabulary_size"] = int(scores["vocabulary_size"] or 0)
        return scores

    def expect(self, captions: Sequence[str], images: np.ndarray) -> None:
        """Has METEOR's process align captions that will soon be scored. Any thread may call it."""
        if self._meteor:
            self._meteor.statistic(list(map(tokenize, captions)), images.tolist())

    def bleu(self, captions: Sequence[str], images: np.ndarray) -> Computation:
        """What `score` resamples for BLEU, which a search for strengths needs by itself."""
        return self._bleu.computation(self._references.pair(list(map(tokenize, captions)), images))

    def others(self, captions: Sequence[str], images: np.ndarray) -> list[Computation]:
        """The rest of what `score` resamples, less `over_length`."""
        words = list(map(tokenize, captions))
        meteor = (
            self._meteor.statistic(words, images.tolist())
            if self._meteor
            else resampling.means({"meteor": np.full(len(words), np.nan)})
        )
        paired = self._references.pair(words, images)
        rouge = [rouge_l(said, self._words[i]) for said, i in zip(words, images, strict=True)]
        overlap = resampling.means({"rouge_l": rouge, "cider": self._cider().scores(paired)})
        word_use = self._word_use().statistic(paired)
        return [
            Computation(meteor, {"meteor": (0, 100)}),
            Computation(overlap, {"rouge_l": (0, 100), "cider": (0, 1000)}),
            Computation(word_use, jackknife_groups=resampling.JACKKNIFE_GROUPS),
        ]
