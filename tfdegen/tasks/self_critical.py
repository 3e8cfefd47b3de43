"""Self-critical training (Rennie et al., 2017): reward the captions that score well in CIDEr.

Each picture gets several sampled captions, and each is pushed up or down by how it compares with
the others (Luo, 2020).
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfdegen.lesion import SITES
from tfdegen.nn import decoding
from tfdegen.nn.captioner import BOUNDARY
from tfdegen.nn.damage import Injury
from tfdegen.scoring.cider import Cider
from tfdegen.scoring.ngrams import References
from tfdegen.tasks.describing import Describing
from tfdegen.tasks.task import Tensors
from tfdegen.training.step import Totals

SAMPLES = 5
# Scored as a word, or sentences would learn to stop after "in a".
_END = "."
# In CIDEr points, up to the references' mean length. Long samples hold more slips, so without this
# the captions shrink.
_WORD_REWARD = 2.5


class SelfCritic:
    def __init__(self, task: Describing, references: Sequence[Sequence[Sequence[str]]]) -> None:
        self._task = task
        self._references = References([[[*words, _END] for words in each] for each in references])
        self._cider = Cider(self._references)
        self._usual_length = self._references.counts.lengths.mean() - 1

    def losses(self, batch: Tensors) -> Totals:
        """`batch` has N pictures' `features`, their `rows` among the references, and `keys`."""
        task = self._task
        features, rows = (tf.repeat(batch[name], SAMPLES, axis=0) for name in ("features", "rows"))
        sampling = Injury(SITES.index("output"), task.config.seed, temperature=1.0)
        damage = task.damage([sampling], batch["keys"][:, None] * SAMPLES + np.arange(SAMPLES))
        tokens = decoding.greedy(task.network, features, damage)
        rewards = tf.reshape(
            tf.numpy_function(self._rewards, [tokens, rows], tf.float32), [-1, SAMPLES]
        )
        others = (tf.reduce_sum(rewards, 1, keepdims=True) - rewards) / (SAMPLES - 1)
        lengths = task.target_lengths(tokens)
        surprisal = task.network.surprisal(features, tokens, lengths, damage)
        loss = tf.reduce_sum(tf.reshape(rewards - others, [-1]) * surprisal)
        return {
            "loss": (loss, tf.reduce_sum(lengths)),
            "reward": (tf.reduce_sum(rewards), tf.size(rewards)),
        }

    def _rewards(self, tokens: np.ndarray, rows: np.ndarray) -> np.ndarray:
        words = self._task.vocabulary.words
        captions = [
            [words[token] for token in row if token != BOUNDARY] + [_END] * (row[-1] == BOUNDARY)
            for row in tokens.tolist()
        ]
        cider = self._cider.scores(self._references.pair(captions, rows))
        lengths = np.minimum(np.count_nonzero(tokens, 1), self._usual_length)
        return np.float32((np.nan_to_num(cider) + _WORD_REWARD * lengths) / 100)
