"""Each job as a user would write it in stock Keras."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

from benchmarks import plain, timing
from benchmarks.timing import Materials, Timing


def _vgg16(materials: Materials) -> keras.Model:
    whole = keras.applications.VGG16(weights=None)
    model = keras.Model(whole.input, whole.get_layer("fc2").output)
    model.set_weights(list(np.load(materials.arrays("vgg16")).values()))
    return model


def encode(materials: Materials) -> Timing:
    model = _vgg16(materials)

    def features(paths: list[Path]) -> np.ndarray:
        return model.predict(plain.load_pictures(paths), batch_size=16, verbose=0)

    answer = features(materials.pictures[:16])[:4].tolist()
    return Timing(
        len(materials.pictures), timing.repeat(lambda: features(materials.pictures)), answer
    )


def _captioner(arrays: dict[str, np.ndarray]) -> keras.Model:
    """Features and the previous words to each next word's logits."""
    (units, words), size = arrays["readout/kernel"].shape, arrays["embedding/table"].shape[1]
    features, previous = keras.Input((4096,)), keras.Input((plain.WIDTH,), dtype="int32")
    first, embed = layers.Dense(units, "relu"), layers.Embedding(words, size)
    gru, readout = layers.GRU(units, reset_after=False, return_sequences=True), layers.Dense(words)
    model = keras.Model([features, previous], readout(gru(embed(previous), first(features))))
    recurrent = np.hstack([arrays["cell/gate_kernel"], arrays["cell/candidate_kernel"]])
    first.set_weights([arrays["first_state/kernel"], arrays["first_state/bias"]])
    embed.set_weights([arrays["embedding/table"]])
    gru.set_weights([arrays["cell/kernel"], recurrent, arrays["cell/bias"]])
    readout.set_weights([arrays["readout/kernel"], arrays["readout/bias"]])
    return model


def train(materials: Materials, name: str) -> Timing:
    arrays = dict(np.load(materials.arrays(name)))
    model = _captioner(arrays)
    previous, targets = plain.teacher_forcing(arrays["tokens"][:, 0])
    model.compile(
        "adam",
        keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=plain.PADDING),
    )
    inputs, first = [arrays["features"], previous], slice(timing.BATCH)
    loss = model.fit(
        [each[first] for each in inputs], targets[first], timing.BATCH, verbose=0
    ).history["loss"][0]
    model.fit(inputs, targets, timing.BATCH, verbose=0)
    seconds = timing.repeat(lambda: model.fit(inputs, targets, timing.BATCH, verbose=0))
    return Timing(int(np.sum(targets != plain.PADDING)), seconds, loss)


def train_agreement(materials: Materials) -> Timing:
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
    return Timing(
        len(labels), timing.repeat(lambda: model.fit(inputs, labels, 64, verbose=0)), loss
    )


def serve(materials: Materials) -> Timing:
    """As the tutorials do: `predict` for the image, and again for each word."""
    arrays = dict(np.load(materials.arrays("gru")))
    encoder, decoder = _vgg16(materials), _captioner(arrays)

    def caption(path: Path) -> str:
        features = plain.normalize(encoder.predict(plain.load_pictures([path]), verbose=0), arrays)
        previous = np.zeros((1, plain.WIDTH), np.int32)
        for step in range(plain.WIDTH - 1):
            previous[0, step + 1] = decoder.predict([features, previous], verbose=0)[
                0, step
            ].argmax()
            if not previous[0, step + 1]:
                break
        return plain.spell(previous[:, 1:], arrays["words"])[0]

    answers, paths = list(map(caption, materials.pictures[:2])), iter(materials.pictures)
    return Timing(1, timing.repeat(lambda: caption(next(paths)), timing.REQUESTS), answers)
