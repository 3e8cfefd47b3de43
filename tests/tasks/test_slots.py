"""The agreement network that finds objects and reasons about them."""

import numpy as np
import pytest
import tensorflow as tf

from tests.shapeworld import reference
from tests.toys import ask, serve, weights_in
from tfdegen import config, models
from tfdegen.errors import UserError
from tfdegen.jobs.export import export
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion
from tfdegen.lesion.hooks import attach
from tfdegen.nn import reasoning, slots
from tfdegen.shapeworld import Worlds
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Changes that make the bundled config tiny. Its grid has an odd side."""
    path = tmp_path_factory.mktemp("data") / "small.yaml"
    path.write_text(
        "worlds: {objects: [2, 2], resolution: 20}\ncaptions: {constructions: {spatial: 1}}\n"
    )
    sizes = ["model.slots=3", "model.units=8", "data.captions_per_image=2", "training.batch_size=4"]
    return [f"data.dataset={path}", *sizes, "training.steps=2", "training.validation_examples=8"]


@pytest.fixture(scope="module")
def run(small, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("slots")
    train(config.load("shapeworld/everything", small), workdir)
    return workdir


def test_a_verdict_depends_on_its_own_picture_and_words_and_on_every_site(run):
    task = models.load_run(run).task
    batch, sites = task.training_batch(np.arange(4)), task.network.sites()

    def logits(pixels, tokens, *lesions):
        hooks = task.hooks(attach(lesions, sites), np.zeros(tokens.shape[:2], np.int64))
        return task.network.judge(task._see(pixels, False), tokens, hooks)[0].numpy()

    together = logits(batch["images"], batch["tokens"])
    padded = np.pad(batch["tokens"][2:3, 1:2], [(0, 0), (0, 0), (0, 5)])
    assert logits(batch["images"][2:3], padded)[0, 0] == pytest.approx(together[2, 1], abs=1e-5)
    assert np.isfinite(logits(batch["images"], 0 * batch["tokens"])).all()
    assert len(sites) == 8
    for site in sites:
        damaged = logits(batch["images"], batch["tokens"], Lesion("attenuation", 0.5, site))
        assert not np.allclose(damaged, together, atol=1e-6), site


def test_messages_follow_their_equation():
    generator, count, heads = np.random.default_rng(0), 4, 12
    layer = reasoning._Round("round", count, 8)
    shapes = (count, 48), (1, 2 * heads, count), (1, heads, count**2)
    hidden, fits, logits = (generator.standard_normal(shape, np.float32) for shape in shapes)
    present = generator.random(count, np.float32)
    gates, terms = np.split(layer.ends(hidden).numpy().T, 2)
    query, key = terms[0::2], terms[1::2]
    a, b = present * tf.sigmoid(gates + fits[0]).numpy().reshape(2, heads, count)
    passes = tf.sigmoid(logits.reshape(heads, count, count) + query[..., None] + key[:, None])
    expected = np.einsum("hi,hj,hij,ij->hi", a, b, passes, 1 - np.eye(count))
    messages = layer.messages(hidden, fits, logits, present[None, None])
    np.testing.assert_allclose(messages[0], expected, atol=1e-5)


def test_the_side_loss_knows_which_object_is_behind():
    objects = "red square 0.3 0.3", "green circle 0.8 0.8", "blue square 0.36 0.3"
    depths = slots.targets(Worlds.from_records([reference.world(*objects)]))["depths"]
    assert depths[0].tolist() == [[1, 0], [0, 0], [0, 1]]


def test_two_replicas_train_the_same_network(run, small, tmp_path):
    train(config.load("shapeworld/everything", small), tmp_path, None, 2)
    one, two = (weights_in(Run.open(folder).last_checkpoint) for folder in (run, tmp_path))
    for name in (name for name in one if name.startswith("mean/")):
        assert one[name].any(), name
        np.testing.assert_allclose(two[name], one[name], atol=1e-4, err_msg=name)


def test_the_export_is_the_same_patient(run, tmp_path):
    model, rows, lesion = models.load_run(run), np.arange(4), Lesion("noise", 0.5, "round_1")
    images = [picture.image for picture in model.data.pictures("test", rows)]
    sentences = model.data.sentences("test", rows).tolist()
    served = serve(export(run, tmp_path, lesion), image=images, caption=sentences)
    expected = ask(model, "test", rows, lesion)["agreement"]
    np.testing.assert_allclose(served["agreement"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("model.slots=5", "from the 6 objects of a scene"),
        ("model.object_loss=0", "an object_loss above 0"),
        ("model.fusion=cells", "slots need"),
        ("data.captions_per_image=3", "an even captions_per_image"),
    ],
)
def test_a_config_that_cannot_work_says_why(change, message):
    with pytest.raises(UserError, match=message):
        catalogue.create(Run(None, config.load("shapeworld/everything", [change]), None, {}))
