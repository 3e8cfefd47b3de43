"""Greedy and beam search. Both drop an image from the batch as soon as its caption is done.

Both take one step beyond the word limit, to tell a caption that ends at the limit from one that is
cut there. They return [N, max_words + 1] tokens, filled out with the boundary token.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.captioner import BOUNDARY, Captioner, Context, Features
from tfdegen.nn.network import matrices

_IMPOSSIBLE = -1e30


class _Greedy(NamedTuple):
    step: tf.Tensor
    rows: tf.Tensor
    previous: tf.Tensor
    context: Context
    captions: tf.Tensor


class _Beams(NamedTuple):
    step: tf.Tensor
    # The images still searched, each with `beam_size` consecutive hypotheses in the next three.
    rows: tf.Tensor
    tokens: tf.Tensor
    scores: tf.Tensor
    context: Context
    # The best finished caption of every image so far.
    captions: tf.Tensor
    caption_scores: tf.Tensor


def greedy(network: Captioner, features: Features, hooks: Hooks) -> tf.Tensor:
    first = network.begin(features, hooks)
    count, width = tf.shape(first.image)[0], network.model.max_words + 1

    def advance(now: _Greedy) -> _Greedy:
        logits, context = network.step(now.previous, now.context, hooks, now.rows, now.step)
        chosen = tf.argmax(hooks.before_choice(logits, now.rows, now.step), 1, tf.int32)
        places = tf.stack([now.rows, tf.fill(tf.shape(now.rows), now.step)], 1)
        captions = tf.tensor_scatter_nd_update(now.captions, places, chosen)
        running = _take((now.rows, chosen, context), tf.where(chosen != BOUNDARY)[:, 0])
        return _Greedy(now.step + 1, running[0], running[1], running[2], captions)

    blank = tf.fill([count, width], BOUNDARY)
    start = _Greedy(tf.constant(0), tf.range(count), blank[:, 0], first, blank)
    return _search(network, advance, start, width).captions


def beam_search(network: Captioner, features: Features, hooks: Hooks, beam_size: int) -> tf.Tensor:
    """An image's hypotheses share its lesion's draws, as one speaker weighing several words."""
    first = network.begin(features, hooks)
    count, width = tf.shape(first.image)[0], network.model.max_words + 1
    words, penalty = network.readout.units, network.model.length_penalty

    def advance(now: _Beams) -> _Beams:
        previous = now.tokens[:, tf.maximum(now.step - 1, 0)]
        rows = tf.repeat(now.rows, beam_size)
        logits, context = network.step(previous, now.context, hooks, rows, now.step)
        totals = tf.reshape(
            now.scores[:, None] + tf.nn.log_softmax(logits), [-1, beam_size * words]
        )
        # At most `beam_size` of these end a caption, so as many can go on.
        scores, choices = tf.math.top_k(totals, min(2 * beam_size, beam_size * words))
        parents = choices // words + beam_size * tf.range(tf.size(now.rows))[:, None]
        chosen = choices % words
        tokens = tf.where(
            tf.range(width) == now.step, chosen[..., None], tf.gather(now.tokens, parents)
        )
        ends = (chosen == BOUNDARY) | (now.step == width - 1)

        in_beam = tf.range(scores.shape[1]) < beam_size
        ranked = tf.where(
            ends & in_beam, scores / tf.cast(now.step + 1, tf.float32) ** penalty, _IMPOSSIBLE
        )
        best, earlier = tf.reduce_max(ranked, 1), tf.gather(now.caption_scores, now.rows)
        winners = tf.gather(tokens, tf.argmax(ranked, 1), batch_dims=1)
        better = best > earlier
        captions = tf.tensor_scatter_nd_update(
            now.captions, now.rows[better][:, None], winners[better]
        )
        best = tf.maximum(best, earlier)
        caption_scores = tf.tensor_scatter_nd_update(now.caption_scores, now.rows[:, None], best)

        scores, kept = tf.math.top_k(tf.where(ends, _IMPOSSIBLE, scores), beam_size)
        # A log probability only falls, so this bounds the score that a hypothesis can end with.
        hopeful = tf.where(scores[:, 0] / float(width) ** penalty > best)[:, 0]
        tokens, parents = (tf.gather(each, kept, batch_dims=1) for each in (tokens, parents))
        rows, tokens, scores, parents = _take((now.rows, tokens, scores, parents), hopeful)
        return _Beams(
            now.step + 1,
            rows,
            tf.reshape(tokens, [-1, width]),
            tf.reshape(scores, [-1]),
            _take(context, tf.reshape(parents, [-1])),
            captions,
            caption_scores,
        )

    start = _Beams(
        tf.constant(0),
        tf.range(count),
        tf.fill([count * beam_size, width], BOUNDARY),
        # The hypotheses start alike, so only one of them may continue.
        tf.tile([0.0] + [_IMPOSSIBLE] * (beam_size - 1), [count]),
        _take(first, tf.repeat(tf.range(count), beam_size)),
        tf.fill([count, width], BOUNDARY),
        tf.fill([count], _IMPOSSIBLE),
    )
    return _search(network, advance, start, width).captions


def spell(tokens: tf.Tensor, words: tf.Tensor) -> dict[str, tf.Tensor]:
    """Decoded tokens to `caption`, and `over_length` for those cut at the limit."""
    joined = tf.strings.reduce_join(tf.gather(words, tokens[:, :-1]), 1, separator=" ")
    return {"caption": tf.strings.strip(joined), "over_length": tokens[:, -1] != BOUNDARY}


def _take(structure: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices), structure)


def _search[State: tuple](
    network: Captioner, advance: Callable[[State], State], start: State, steps: int
) -> State:
    """Loops while any row is left. The state starts with the step and the rows."""
    shapes = tf.nest.map_structure(
        lambda tensor: tf.TensorShape([None, *tensor.shape[1:]] if tensor.shape.rank else []), start
    )
    with keras.StatelessScope() as scope:
        # Under mixed precision, each step would otherwise narrow every kernel again.
        for kernel in matrices(network.recurrence.cell, network.readout):
            scope.add_update((kernel, tf.cast(kernel, network.compute_dtype)))
        return tf.while_loop(
            lambda now: (now[0] < steps) & (tf.size(now[1]) > 0),
            lambda now: [advance(now)],
            [start],
            [shapes],
        )[0]
