"""Studies as a careful user of Keras would write them, with one compiled loop for each network."""

import json
from typing import cast

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks import plain, sweeps, timing
from benchmarks.keras_peers import Captioner, keras, tf
from benchmarks.timing import Job, Materials
from tfdegen import shapeworld
from tfdegen.lesion import Lesion, hooks
from tfdegen.nn.vision import PooledVision
from tfdegen.tasks import catalogue
from tfdegen.tasks.scene_captioning import SceneCaptioning
from tfdegen.training import checkpoints


def table(materials: Materials) -> Job:
    """The references are tokenised once, and one METEOR process loads while the networks speak."""
    files = (np.load(materials.arrays(run.name)) for run in materials.captioners)
    networks = [Captioner(dict(arrays), materials.precision) for arrays in files]
    texts = json.loads((materials.folder / "references.json").read_text())[: timing.SWEPT]
    conditions = [(network, rate) for network in networks for rate in sweeps.RATES]
    for network, rate in conditions:
        network.captions(network.arrays["features"][: plain.DECODING_BATCH], rate)

    def scores() -> list[list[float]]:
        scorers, rows = (Bleu(4), Meteor(), Rouge(), Cider()), []
        entries = {n: [{"caption": text} for text in each] for n, each in enumerate(texts)}
        references = PTBTokenizer().tokenize(entries)
        for network, rate in conditions:
            said = network.captions(network.arrays["features"][: len(texts)], rate)
            results = {number: [caption] for number, caption in enumerate(said)}
            bleu, *others = (each.compute_score(references, results)[0] for each in scorers)
            rows.append([100 * float(each) for each in (bleu[3], *others)])
        return rows

    return Job(len(conditions), scores)


class SceneCaptioner:
    """The demo's network, from pixels to words. Its vision is tfdegen's, of stock Keras layers."""

    def __init__(self, materials: Materials) -> None:
        keras.config.set_dtype_policy(timing.POLICIES[materials.precision])
        self.task = cast(SceneCaptioning, catalogue.load(materials.folder / "demo"))
        self._dtype = materials.precision
        self._weights = {
            name: tf.cast(weight, self._dtype)
            for name, weight in checkpoints.weights_of(self.task.network).items()
        }
        self.tokens = tf.function(self._tokens, autograph=False)

    def _tokens(
        self, images: tf.Tensor, site: str, rate: tf.Tensor, kept: tf.Tensor | None
    ) -> tf.Tensor:
        """With dropout at `rate`, or else only the units `kept` [N, units], at one site."""
        weights, vision = self._weights, cast(PooledVision, self.task.network.vision)

        def damaged(name: str, values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            if name != site:
                return values
            return tf.nn.dropout(values, rate) if kept is None else values * tf.gather(kept, rows)

        def dense(name: str, values: tf.Tensor) -> tf.Tensor:
            return tf.nn.bias_add(values @ weights[f"{name}/kernel"], weights[f"{name}/bias"])

        def advance(step: tf.Tensor, tokens: tf.Tensor, running: tuple[tf.Tensor, ...]) -> tuple:
            rows, words, state, image = running
            embedded = damaged("embedding", tf.gather(weights["embedding/table"], words), rows)
            update, reset, candidate = tf.split(dense("cell", embedded) + image, 3, 1)
            to_update, to_reset = tf.split(state @ weights["cell/gate_kernel"], 2, 1)
            update, reset = tf.sigmoid(update + to_update), tf.sigmoid(reset + to_reset)
            candidate = tf.tanh(candidate + (reset * state) @ weights["cell/candidate_kernel"])
            state = damaged("state", candidate + update * (state - candidate), rows)
            words = tf.argmax(dense("readout", damaged("output", state, rows)), 1, tf.int32)
            places = tf.stack([rows, tf.fill(tf.shape(rows), step)], 1)
            going = tf.where(words != 0)[:, 0]
            running = tuple(tf.gather(each, going) for each in (rows, words, state, image))
            return step + 1, tf.tensor_scatter_nd_update(tokens, places, words), running

        rows, width = tf.range(images.shape[0]), self.task.sentence_width
        # A few at a time stay in the processor's cache.
        seen = [vision.pool(vision.see(few, False)) for few in tf.split(images, 10)]
        features = tf.cast(tf.concat(seen, 0), self._dtype)
        state = dense("first_state", damaged("features", features, rows))
        state = damaged("first_state", state, rows)
        running = (rows, rows * 0, state, state @ weights["reminder/kernel"])
        start = (tf.constant(0), tf.zeros([images.shape[0], width], tf.int32), running)
        shapes = tuple(tf.TensorShape([None, *each.shape[1:]]) for each in running)
        return tf.while_loop(
            lambda step, _, running: (step < width) & (tf.size(running[0]) > 0),
            advance,
            start,
            (start[0].shape, start[1].shape, shapes),
        )[1]


def scenes(materials: Materials) -> Job:
    """The scenes are drawn once, and all of a condition's patients are in one batch."""
    network, study = SceneCaptioner(materials), sweeps.SCENE_STUDY
    data, sites = network.task.data, network.task.network.sites()
    words, size = np.array(["", *network.task.data_summary["words"]]), plain.DECODING_BATCH
    lesions = [condition.first for condition in study.conditions(seed=0)]

    def units_kept(lesion: Lesion) -> np.ndarray:
        kept = np.ones((study.patients, sites[lesion.site].units), np.float32)
        for number, row in enumerate(kept):
            row[hooks.damaged_units(lesion.patient(number), sites[lesion.site])] = 0
        return kept

    def speak(images: np.ndarray, lesion: Lesion) -> np.ndarray:
        rate, parts = tf.cast(lesion.strength, materials.precision), []
        kept = tf.cast(units_kept(lesion), materials.precision) if lesion.is_lasting else None
        for start in range(0, len(images), size):
            patients = np.arange(start, start + size) % study.patients
            own = None if kept is None else tf.gather(kept, patients)
            parts.append(network.tokens(images[start : start + size], lesion.site, rate, own))
        return np.concatenate(parts)

    def verdicts() -> list[list[str]]:
        examples, found = data.take("test", np.arange(sweeps.SCENES)), []
        for lesion in lesions:
            tokens = speak(examples.images, lesion)
            # One that never ended is no sentence.
            said = plain.spell(tokens * (tokens[:, -1:] == 0), words)
            found.append(shapeworld.judge(said, examples.worlds, strict=True))
        return found

    for lesion in {(each.kind, each.site): each for each in lesions}.values():
        speak(data.take("validation", np.arange(size)).images, lesion)
    return Job(len(lesions), verdicts)
