"""Each job as a competent user would write it in Keras: stock layers in one compiled function."""

from collections.abc import Callable, Mapping

import numpy as np

from benchmarks import plain, timing
from benchmarks.timing import Job, Materials
from tfdegen import machine

machine.start_tensorflow_with_onednn()

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import layers  # noqa: E402

_FEATURES, _WORDS = tf.TensorSpec([None, 4096]), tf.TensorSpec([None, None], tf.int32)


def _vgg16(materials: Materials) -> Callable[[tf.Tensor], tf.Tensor]:
    keras.config.set_dtype_policy(materials.precision)
    base = keras.applications.VGG16(include_top=False, weights=None, input_shape=(224, 224, 3))
    head = [layers.Dense(4096, "relu", kernel_initializer="zeros") for _ in range(2)]
    model = keras.Sequential([base, layers.Flatten(), *head])
    model.set_weights(list(np.load(materials.arrays("vgg16")).values()))
    return lambda pictures: tf.cast(model(pictures), tf.float32)


class Captioner:
    """Takes a captioner's file of `Materials.arrays`, and the Keras policy of its layers."""

    def __init__(self, arrays: Mapping[str, np.ndarray], policy: str = timing.FLOAT32) -> None:
        keras.config.set_dtype_policy(policy)
        self.arrays = arrays
        (units, words), size = arrays["readout/kernel"].shape, arrays["embedding/table"].shape[1]
        self.first, self.embed = layers.Dense(units, "relu"), layers.Embedding(words, size)
        self.gru = layers.GRU(
            units, reset_after=False, return_sequences=True, recurrent_initializer="zeros"
        )
        self.readout = layers.Dense(words)
        recurrent = np.hstack([arrays["cell/gate_kernel"], arrays["cell/candidate_kernel"]])
        self.weights = []
        for layer, shape, values in [
            (self.first, [None, 4096], [arrays["first_state/kernel"], arrays["first_state/bias"]]),
            (self.embed, [None, None], [arrays["embedding/table"]]),
            (self.gru, [None, None, size], [arrays["cell/kernel"], recurrent, arrays["cell/bias"]]),
            (self.readout, [None, units], [arrays["readout/kernel"], arrays["readout/bias"]]),
        ]:
            layer.build(shape)
            layer.set_weights(values)
            self.weights += layer.weights
        self._decode = tf.function(self.decode)

    def loss(
        self, features: tf.Tensor, previous: tf.Tensor, targets: tf.Tensor, lengths: tf.Tensor
    ) -> tf.Tensor:
        states = self.gru(self.embed(previous), self.first(features), training=True)
        real = tf.where(tf.sequence_mask(lengths))
        logits = tf.cast(self.readout(tf.gather_nd(states, real)), tf.float32)
        wanted = tf.gather_nd(targets, real)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(wanted, logits))

    def decode(self, features: tf.Tensor, rate: float) -> tf.Tensor:
        mean = self.arrays["captioner/feature_mean"]
        state = self.first(16 * (tf.math.l2_normalize(features, 1) - mean))
        tokens = tf.zeros([len(features), plain.WIDTH - 1], tf.int32)
        rows, words, step = tf.range(len(features)), tokens[:, 0], 0
        # Cut once. `GRUCell` would copy these two parts out of its kernel at every step.
        gate_kernel, candidate_kernel = tf.split(
            self.gru.cell.recurrent_kernel, [2 * self.gru.units, self.gru.units], 1
        )
        while tf.size(rows) > 0 and step < plain.WIDTH - 1:
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[
                    (each, tf.TensorShape([None, *each.shape[1:]])) for each in (rows, words, state)
                ]
            )
            projected = tf.nn.bias_add(self.embed(words) @ self.gru.cell.kernel, self.gru.cell.bias)
            update, reset, candidate = tf.split(projected, 3, 1)
            to_update, to_reset = tf.split(state @ gate_kernel, 2, 1)
            update, reset = tf.sigmoid(update + to_update), tf.sigmoid(reset + to_reset)
            candidate = tf.tanh(candidate + (reset * state) @ candidate_kernel)
            state = candidate + update * (state - candidate)
            if rate:
                state = tf.nn.dropout(state, rate)
            words = tf.argmax(self.readout(state), 1, tf.int32)
            places = tf.stack([rows, tf.fill(tf.shape(rows), step)], 1)
            tokens = tf.tensor_scatter_nd_update(tokens, places, words)
            running = tf.where(words != 0)[:, 0]
            rows, words, state = (tf.gather(each, running) for each in (rows, words, state))
            step += 1
        return tokens

    def captions(self, features: np.ndarray, rate: float) -> list[str]:
        """Greedy, with dropout of the state at `rate`, for a run of `flickr8k_gru`."""
        starts = range(0, len(features), plain.DECODING_BATCH)
        parts = [self._decode(features[n : n + plain.DECODING_BATCH], rate) for n in starts]
        return plain.spell(np.concatenate(parts), self.arrays["words"])


def encode(materials: Materials) -> Job:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    features = tf.function(_vgg16(materials))
    return plain.encoding_job(materials, lambda pictures: features(pictures).numpy())


def train(materials: Materials, name: str) -> Job:
    arrays = dict(np.load(materials.arrays(name)))
    network, optimizer = (
        Captioner(arrays, timing.POLICIES[materials.precision]),
        keras.optimizers.Adam(),
    )
    optimizer.build(network.weights)

    @tf.function(input_signature=[_FEATURES, _WORDS, _WORDS, tf.TensorSpec([None], tf.int64)])
    def advance(*batch: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = network.loss(*batch)
        optimizer.apply(tape.gradient(loss, network.weights), network.weights)
        return loss

    return plain.training_job(arrays, advance)


def decode(materials: Materials, rate: str) -> Job:
    arrays = dict(np.load(materials.arrays("gru")))
    return plain.decoding_job(arrays, Captioner(arrays, materials.precision), float(rate))


def serve(materials: Materials) -> Job:
    arrays = dict(np.load(materials.arrays("gru")))
    features, network = _vgg16(materials), Captioner(arrays, materials.precision)
    tokens = tf.function(lambda pictures: network.decode(features(pictures), 0))
    return timing.requests(
        materials,
        lambda path: plain.spell(tokens(plain.load_pictures([path])).numpy(), arrays["words"])[0],
    )


def train_agreement(materials: Materials) -> Job:
    arrays = dict(np.load(materials.arrays("agreement")))
    image, tokens = keras.Input((64, 64, 3)), keras.Input(arrays["tokens"].shape[2:], dtype="int32")
    grid = layers.Rescaling(1 / 255)(image)
    for stage, (channels, side) in enumerate([(16, 5), (32, 3), (64, 3)]):
        grid = layers.Conv2D(channels, side, padding="same", name=f"convolution_{stage}")(grid)
        grid = layers.ReLU()(layers.MaxPooling2D()(grid))
    words = layers.Embedding(*arrays["embedding/table"].shape, mask_zero=True, name="embedding")
    caption = layers.LSTM(64, name="cell")(words(tokens))
    joined = layers.Flatten()(grid) * layers.Dense(4096, use_bias=False, name="caption_scale")(
        caption
    )
    hidden = layers.Dropout(0.25)(layers.Dense(512, "relu", name="hidden")(joined))
    model = keras.Model([image, tokens], layers.Dense(1, name="verdict")(hidden))
    for layer in model.layers:
        names = [weight.name.replace("embeddings", "table") for weight in layer.weights]
        layer.set_weights([arrays[f"{layer.name}/{name}"] for name in names])
    model.compile(keras.optimizers.Adam(1e-4), keras.losses.BinaryCrossentropy(from_logits=True))
    inputs, labels = [arrays["images"], arrays["tokens"][:, 0]], arrays["labels"].astype(np.float32)
    loss = model.evaluate([each[:64] for each in inputs], labels[:64], 64, verbose=0)
    model.fit([each[:128] for each in inputs], labels[:128], 64, verbose=0)
    return Job(len(labels), lambda: model.fit(inputs, labels, 64, verbose=0), loss)
