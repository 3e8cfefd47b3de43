"""One network that describes, names, understands and repeats, laid out as Lichtheim's house.

A sentence is made from a message of three concepts c: a topic, a place and another object. With h
the state of one GRU, which both listens and speaks, a word's activation is the sum of three drives:

    syntax      W h
    retrieval   σ(G h) ⊙ L Σ_k softmax(A h)_k c_k
    buffer      B e_t / √n, where e_t is the t-th of the n words that were heard

As in Gordon and Dell's division of labour, nothing says which words lean on which drive. The GRU is
told only a few numbers about each concept, and not which it is. A word is spoken if its activation
beats a threshold; if not, the speaker pauses and goes on inwardly as though it had been.

A picture's match to a request is log Σ exp(q · message) over its messages, where q comes from the
mean of the words that were heard and, through `syntax`, from h.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.network import Network, dense, matrices
from tfdegen.nn.perception import ATTRIBUTES, OBJECT_SIZE, ObjectFinder
from tfdegen.nn.recurrence import Packing, Recurrence

# What a sentence is for.
CUES = NAME, OPEN, PLACE, REPEAT = range(4)
# Ends a sentence. A pause is one more than the last word.
END = 0
_ROLES, _PLACES, _FEELINGS = 3, 4, 4
# Of the choice of a place, for each side of the picture by which one offset exceeds the others.
_SHARPNESS = 30.0
# A sentence of this length, with its end, is held at full strength, and a longer one more faintly.
_SPAN = 4.0
# Damages values at a site.
At = Callable[[str, tf.Tensor], tf.Tensor]


class Plan(NamedTuple):
    """What each of N examples' S sentences starts from. Every field is [N, S, ...]."""

    cues: tf.Tensor
    message: tf.Tensor  # [N, S, 3, meaning]
    buffer: tf.Tensor  # [N, S, steps, size]
    state: tf.Tensor


class Heard(NamedTuple):
    """A sentence's words [N, steps, size], with zeros after its end, and the state then."""

    words: tf.Tensor
    state: tf.Tensor
    length: tf.Tensor  # with its end


class _BySentence(Hooks):
    """For rows that are sentences, so many to an example. No two words share their draws."""

    def __init__(self, hooks: Hooks, sentences: int, steps: int, first: int) -> None:
        self._hooks, self._sentences, self._steps, self._first = hooks, sentences, steps, first

    def __call__(
        self, site: str, values: tf.Tensor, rows: tf.Tensor = None, step: tf.Tensor = 0
    ) -> tf.Tensor:
        return self._hooks(site, values, *self._place(rows, step))

    def touches(self, site: str) -> bool:
        return self._hooks.touches(site)

    def before_choice(self, logits: tf.Tensor, rows: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        return self._hooks.before_choice(logits, *self._place(rows, step))

    def _place(self, rows: tf.Tensor, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return rows // self._sentences, (self._first + rows % self._sentences) * self._steps + step


class Speaker(Network):
    def __init__(self, model: config.Speaker, words: int, steps: int, resolution: int) -> None:
        """`steps` is the most words in a sentence, with its end."""
        super().__init__(name="speaker")
        self.model, self.steps = model, steps
        meaning, size, units = model.meaning_size, model.embedding_size, model.units
        self.vision = ObjectFinder(model, resolution)
        self.recurrence = Recurrence(words, model)
        self.concepts = dense("concepts", ATTRIBUTES + _PLACES, meaning, use_bias=False)
        self.feeling = dense("feeling", meaning, _FEELINGS, activation="tanh")
        self.intention = dense("intention", len(CUES) + _ROLES * _FEELINGS, size)
        self.focus = dense("focus", units, _ROLES + words)
        self.lexicon = dense("lexicon", meaning, words, use_bias=False)
        self.frames = dense("frames", units, words, use_bias=False)
        self.echo = dense("echo", size, words, use_bias=False)
        self.word_senses = dense("word_senses", size, _ROLES * meaning, use_bias=False)
        self.roles = dense("roles", units, _ROLES * meaning, use_bias=False)

    def sites(self) -> dict[str, Site]:
        meaning, size, units = self.model.meaning_size, self.model.embedding_size, self.model.units
        return {
            "features": Site(OBJECT_SIZE, matrices(self.vision)),
            "meaning": Site(meaning, matrices(self.concepts)),
            "embedding": Site(size, matrices(self.recurrence.embedding)),
            "hearing": Site(size, matrices(self.word_senses)),
            "state": Site(units, matrices(self.recurrence.cell)),
            "syntax": Site(units, matrices(self.frames, self.roles)),
            "retrieval": Site(meaning, matrices(self.lexicon)),
            "buffer": Site(size, matrices(self.echo)),
            "output": Site(self.frames.units),
        }

    def listen(self, tokens: tf.Tensor, hooks: Hooks) -> list[Heard]:
        """`tokens` is [N, S, steps], filled out with `END`, of which the first is heard too."""
        sentences, tokens = tokens.shape[1], _flat(tokens)
        hooks = _BySentence(hooks, sentences, self.steps, -sentences)
        packing, count = packed(tokens), tf.shape(tokens)[0]
        words = self.recurrence.embedding.look_up(packing.pack(tokens))
        for site in ("embedding", "hearing"):
            words = hooks(site, words, packing.rows, packing.steps)
        projected, start = self.recurrence.cell.project(words), tf.zeros([count, self.model.units])
        hidden = packing.unpack(self.recurrence.unroll(projected, [start], packing, hooks))
        ends = tf.math.count_nonzero(tokens, 1)
        last, lengths = tf.gather(hidden, ends, batch_dims=1), tf.cast(ends + 1, tf.float32)
        places = tf.stack([packing.rows, packing.steps], 1)
        words = tf.scatter_nd(places, words, [count, self.steps, self.model.embedding_size])
        return [Heard(*(x[n::sentences] for x in (words, last, lengths))) for n in range(sentences)]

    def match(self, heard: Heard, pictures: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """How well each of `pictures` [N, choices, objects, OBJECT_SIZE] suits what was heard."""
        query = self.word_senses(tf.reduce_sum(heard.words, 1)) * _SPAN / heard.length[:, None]
        query += self.roles(hooks("syntax", heard.state))
        count = pictures.shape[2]
        pairs = [(a, b) for a in range(count) for b in range(count) if a != b]
        topics, others = (tf.gather(pictures, each, axis=2) for each in zip(*pairs, strict=True))
        messages = self.conceive(topics, others, hooks)
        query = tf.reshape(query, [-1, _ROLES, self.model.meaning_size])
        return tf.reduce_logsumexp(tf.einsum("nrd,ncprd->ncp", query, messages), 2)

    def conceive(
        self, topics: tf.Tensor, others: tf.Tensor, hooks: Hooks, place_clarity: tf.Tensor = 1.0
    ) -> tf.Tensor:
        """Objects [N, ..., OBJECT_SIZE] to messages [N, ..., 3, meaning]."""
        x, y = tf.unstack(topics[..., ATTRIBUTES:] - others[..., ATTRIBUTES:], axis=-1)
        place = tf.nn.softmax(_SHARPNESS * tf.stack([-x, x, -y, y], -1))
        both = is_present(topics) & is_present(others)
        place *= (place_clarity * tf.cast(both, tf.float32))[..., None]
        things, places = tf.split(self.concepts.kernel, [ATTRIBUTES, _PLACES])
        parts = (
            (topics[..., :ATTRIBUTES], things),
            (place, places),
            (others[..., :ATTRIBUTES], things),
        )
        concepts = tf.stack([tf.tensordot(*part, 1) for part in parts], -2)
        return each_at("meaning", concepts, hooks)

    def plan(self, cues: Sequence[int], messages: tf.Tensor, hooks: Hooks) -> Plan:
        """To say `messages` [N, S, 3, meaning], each for one of the S `cues`."""
        shape = [tf.shape(messages)[0], len(cues)]
        return Plan(
            tf.broadcast_to(cues, shape),
            each_at("retrieval", messages, hooks),
            tf.zeros([*shape, self.steps, self.model.embedding_size]),
            tf.zeros([*shape, self.model.units]),
        )

    def plan_to_repeat(self, heard: Heard, hooks: Hooks) -> Plan:
        shape = [tf.shape(heard.state)[0], 1]
        message = tf.zeros([*shape, _ROLES, self.model.meaning_size])
        share = tf.sqrt(_SPAN / heard.length)
        buffer = each_at("buffer", (share[:, None, None] * heard.words)[:, None], hooks)
        return Plan(tf.fill(shape, REPEAT), message, buffer, heard.state[:, None])

    def taught(self, plan: Plan, targets: tf.Tensor, hooks: Hooks) -> tuple[tf.Tensor, tf.Tensor]:
        """The activations at each word of `targets` [N, S, steps], and those words; packed."""
        hooks = _BySentence(hooks, targets.shape[1], self.steps, 0)
        plan, targets = Plan(*map(_flat, plan)), _flat(targets)
        packing = packed(targets)
        previous = packing.pack(tf.pad(targets, [[0, 0], [1, 0]], constant_values=END))
        projected = self.recurrence.project(previous, hooks, packing.rows, packing.steps)
        projected += tf.gather(self._intended(plan), packing.rows)
        activations = self._activations(
            self.recurrence.unroll(projected, [plan.state], packing, hooks),
            tf.gather(self.lexicon(plan.message), packing.rows),
            packing.pack(plan.buffer),
            lambda site, values: hooks(site, values, packing.rows, packing.steps),
        )
        return activations, packing.pack(targets)

    def speak(self, plan: Plan, hooks: Hooks) -> tf.Tensor:
        """Tokens [N, S, steps], with pauses. A sentence leaves the batch when it ends."""
        sentences, pause = plan.message.shape[1], self.frames.units
        hooks, plan = _BySentence(hooks, sentences, self.steps, 0), Plan(*map(_flat, plan))
        intended, retrieved = self._intended(plan), self.lexicon(plan.message)

        def advance(
            step: tf.Tensor, rows: tf.Tensor, previous: tf.Tensor, state: tf.Tensor, said: tf.Tensor
        ) -> tuple[tf.Tensor, ...]:
            projected = self.recurrence.project(previous, hooks, rows, step)
            projected += tf.gather(intended, rows)
            (state,) = self.recurrence.advance(projected, [state], hooks, rows, step)
            activations = self._activations(
                state,
                tf.gather(retrieved, rows),
                tf.gather(plan.buffer[:, step], rows),
                lambda site, values: hooks(site, values, rows, step),
            )
            rivals = tf.pad(activations, [[0, 0], [0, 1]], constant_values=self.model.threshold)
            rivals = hooks.before_choice(rivals, rows, step)
            word = tf.argmax(rivals[:, :pause], 1, tf.int32)
            goes_on = word != END
            spoken = tf.where(goes_on, tf.argmax(rivals, 1, tf.int32), END)
            places = tf.stack([rows, tf.fill(tf.shape(rows), step)], 1)
            said = tf.tensor_scatter_nd_update(said, places, spoken)
            return step + 1, rows[goes_on], word[goes_on], state[goes_on], said

        blank = tf.fill([tf.size(plan.cues), self.steps], END)
        start = tf.constant(0), tf.range(tf.size(plan.cues)), blank[:, 0], plan.state, blank
        *_, said = tf.while_loop(
            lambda step, rows, *_: (step < self.steps) & (tf.size(rows) > 0),
            advance,
            start,
            tuple(tf.TensorShape([None, *each.shape[1:]][: each.shape.rank]) for each in start),
        )
        return tf.reshape(said, [-1, sentences, self.steps])

    def _intended(self, plan: Plan) -> tf.Tensor:
        """What the cue, and how clear each concept feels, add to the GRU's input at every step."""
        feelings = tf.reshape(self.feeling(plan.message), [-1, _ROLES * _FEELINGS])
        intention = self.intention(tf.concat([tf.one_hot(plan.cues, len(CUES)), feelings], 1))
        return self.recurrence.cell.project(intention)

    def _activations(
        self, state: tf.Tensor, retrieved: tf.Tensor, buffered: tf.Tensor, at: At
    ) -> tf.Tensor:
        focus, gate = tf.split(self.focus(state), [_ROLES, self.frames.units], 1)
        attended = tf.reduce_sum(tf.nn.softmax(focus)[..., None] * retrieved, 1)
        drive = self.frames(at("syntax", state)) + tf.sigmoid(gate) * attended + self.echo(buffered)
        return at("output", drive - tf.reduce_mean(drive, 1, keepdims=True))


def is_present(objects: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(objects[..., :ATTRIBUTES] != 0, -1)


def each_at(site: str, values: tf.Tensor, hooks: Hooks) -> tf.Tensor:
    """Damages [N, ..., units], where each of an example's vectors counts as a step."""
    if not hooks.touches(site):
        return values
    flat = tf.reshape(values, [-1, values.shape[-1]])
    numbers, each = tf.range(tf.shape(flat)[0]), values.shape[1:-1].num_elements()
    damaged = hooks(site, flat, numbers // each, numbers % each)
    return tf.reshape(damaged, [-1, *values.shape[1:]])


def packed(tokens: tf.Tensor) -> Packing:
    """Of sentences [M, steps], each with its end."""
    return Packing.of(1 + tf.math.count_nonzero(tokens, 1, dtype=tf.int32))


def _flat(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1, *values.shape[2:]])
