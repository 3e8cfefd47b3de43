"""Networks that classify scenes: by whether a caption agrees, or by the one object in them."""

import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.fusion import FUSIONS
from tfdegen.nn.network import Network, dense, matrices
from tfdegen.nn.reasoning import Reasoner
from tfdegen.nn.recurrence import Embedding, Packing, Recurrence
from tfdegen.nn.slots import Slots, SlotVision
from tfdegen.nn.vision import Vision
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES

CLASSES = len(COLOR_NAMES) * len(SHAPE_NAMES)


class AgreementNetwork(Network):
    """Kuhnle's network and its variants: vision, language, a fusion of the two, a hidden layer."""

    def __init__(self, model: config.Agreement, words: int, resolution: int) -> None:
        super().__init__(name="agreement")
        self.model = model
        self.vision = None if model.vision == "none" else Vision(model, resolution)
        self.recurrence = Recurrence(words, model) if model.language == "recurrent" else None
        self.embedding = self.recurrence.embedding if self.recurrence else None
        if model.language == "bag_of_words":
            self.embedding = Embedding(words, model)
        size = model.units if self.recurrence else model.embedding_size
        self.fusion = None
        if self.vision and self.embedding:
            self.fusion = FUSIONS[model.fusion](self.vision, size)
            size = self.fusion.outputs
        elif self.vision:
            size = self.vision.cells * self.vision.channels
        self.hidden = dense("hidden", size, model.hidden_units, activation="relu")
        self.verdict = dense("verdict", model.hidden_units, 1)

    def sites(self) -> dict[str, Site]:
        sites: dict[str, Site] = {}
        if self.vision:
            sites["features"] = _grid_site(self.vision)
        if self.embedding:
            sites["embedding"] = Site(self.model.embedding_size, matrices(self.embedding))
        if self.recurrence:
            sites["state"] = Site(self.model.units, matrices(self.recurrence.cell))
        return {**sites, "output": Site(self.hidden.units, matrices(self.hidden, self.verdict))}

    def training_dropouts(self) -> dict[str, float]:
        return {"output": self.model.output_dropout}

    def judge(
        self, grid: tf.Tensor | None, tokens: tf.Tensor, hooks: Hooks
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """The `logits`, and what the side loss reads."""
        return self.logits(grid, tokens, hooks), grid

    def logits(self, grid: tf.Tensor | None, tokens: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """The grid of N pictures and their captions [N, K, T] to [N, K]."""
        count = tf.shape(tokens)[1]
        if self.embedding:
            joined = self._read(tf.reshape(tokens, [-1, tf.shape(tokens)[2]]), hooks)
        if grid is not None:
            # A picture's captions share its damage, which is that of the first.
            grid = _damaged(grid, hooks, tf.range(tf.shape(grid)[0]) * count)
        if self.fusion and self.vision:
            captions = tf.reshape(joined, [-1, count, joined.shape[1]])
            joined = tf.reshape(
                self.fusion.fuse(self.vision, grid, captions), [-1, self.fusion.outputs]
            )
        elif grid is not None:
            joined = tf.repeat(_flat(grid), count, axis=0)
        return tf.reshape(self.verdict(hooks("output", self.hidden(joined))), [-1, count])

    def _read(self, tokens: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """A vector for each sentence: the state at its last real word, or its words' mean."""
        assert self.embedding
        lengths, count = tf.math.count_nonzero(tokens, 1, dtype=tf.int32), tf.shape(tokens)[0]
        packing = Packing.of(lengths)
        words = packing.pack(tokens)
        if not self.recurrence:
            vectors = hooks("embedding", self.embedding.look_up(words), packing.rows, packing.steps)
            return tf.math.unsorted_segment_mean(vectors, packing.rows, count)
        projected = self.recurrence.project(words, hooks, packing.rows, packing.steps)
        states = [tf.zeros([count, size]) for size in self.recurrence.cell.state_size]
        hidden = self.recurrence.unroll(projected, states, packing, hooks)
        return _at_last_words(hidden, packing, lengths)


class SlotNetwork(Network):
    """Finds the objects, and reasons about them: see `nn.slots` and `nn.reasoning`."""

    def __init__(self, model: config.Agreement, words: int, resolution: int) -> None:
        super().__init__(name="agreement")
        self.model = model
        self.vision = SlotVision(model, resolution)
        self.recurrence = Recurrence(words, model)
        self.embedding = self.recurrence.embedding
        self.reasoner = Reasoner(model.slots, model.embedding_size, model.units)
        self.hidden = dense("hidden", self.reasoner.outputs, model.hidden_units, activation="relu")
        self.verdict = dense("verdict", model.hidden_units, 1)

    def sites(self) -> dict[str, Site]:
        return {
            **self.vision.sites(),
            "embedding": Site(self.model.embedding_size, matrices(self.embedding)),
            "state": Site(self.model.units, matrices(self.recurrence.cell)),
            **self.reasoner.sites(),
            "output": Site(self.hidden.units, matrices(self.hidden, self.verdict)),
        }

    def training_dropouts(self) -> dict[str, float]:
        return {"output": self.model.output_dropout}

    def judge(self, grid: tf.Tensor, tokens: tf.Tensor, hooks: Hooks) -> tuple[tf.Tensor, Slots]:
        """As `AgreementNetwork.judge`."""
        count = tf.shape(tokens)[1]
        firsts = tf.range(tf.shape(grid)[0]) * count
        seen = self.vision.describe(_damaged(grid, hooks, firsts), hooks, firsts)
        tokens = tf.reshape(tokens, [-1, tf.shape(tokens)[2]])
        lengths = tf.math.count_nonzero(tokens, 1, dtype=tf.int32)
        packing, cell = Packing.of(lengths), self.recurrence.cell
        vectors = self.embedding.look_up(packing.pack(tokens))
        vectors = hooks("embedding", vectors, packing.rows, packing.steps)
        zeros = [tf.zeros([tf.size(lengths), size]) for size in cell.state_size]
        states = self.recurrence.unroll(cell.project(vectors), zeros, packing, hooks)
        captions = _at_last_words(states, packing, lengths)
        joined = self.reasoner.judge(seen, vectors, states, captions, packing, hooks)
        return tf.reshape(self.verdict(hooks("output", self.hidden(joined))), [-1, count]), seen


class Recognizer(Network):
    """The vision part alone, with one output for each of the 56 coloured shapes."""

    def __init__(self, model: config.Vision, resolution: int) -> None:
        super().__init__(name="recognizer")
        self.vision = Vision(model, resolution)
        self.classifier = dense("classifier", self.vision.cells * self.vision.channels, CLASSES)

    def sites(self) -> dict[str, Site]:
        return {"features": _grid_site(self.vision)}

    def logits(self, grid: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        return self.classifier(_flat(_damaged(grid, hooks, None)))


def _at_last_words(states: tf.Tensor, packing: Packing, lengths: tf.Tensor) -> tf.Tensor:
    is_last = packing.steps == tf.gather(lengths, packing.rows) - 1
    # A segment of -1 is left out.
    segments = tf.where(is_last, packing.rows, -1)
    return tf.math.unsorted_segment_sum(states, segments, tf.size(lengths))


def _grid_site(vision: Vision) -> Site:
    return Site(vision.cells * vision.channels, matrices(*vision.stack))


def _flat(grid: tf.Tensor) -> tf.Tensor:
    return tf.reshape(grid, [-1, grid.shape[1:].num_elements()])


def _damaged(grid: tf.Tensor, hooks: Hooks, rows: tf.Tensor | None) -> tf.Tensor:
    return tf.reshape(hooks("features", _flat(grid), rows), [-1, *grid.shape[1:]])
