"""The whole chain from image files, through a VGG16 of random weights."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.toys import serve, toy_caption, toy_config
from tfdegen.data.image_splits import choose_images
from tfdegen.data.manifest import Manifest
from tfdegen.data.records import Photographs
from tfdegen.images import encoders, loading, vgg16
from tfdegen.jobs.export import export
from tfdegen.jobs.train import train
from tfrecords_builder import build


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    keras.utils.set_random_seed(0)
    keras.applications.VGG16(weights=None).save_weights(folder / "vgg.weights.h5")
    for number, colour in enumerate(["red", "green", "blue", "#fe0404"]):
        Image.new("RGB", (60 + number, 40), colour).save(folder / f"{number}.jpg")
    rows = [f"{number}.jpg\t{toy_caption(number % 3)}\n" for number in range(4)]
    (folder / "captions.tsv").write_text("".join(rows))
    images = choose_images(folder / "captions.tsv", folder, "train")["train"]
    splits = {"train": images[:3], "validation": images[3:]}
    build.Builder(folder, encoders.find(weights=str(folder / "vgg.weights.h5"))).build(
        splits, folder / "data"
    )
    train(toy_config("training.steps=60"), folder / "run", folder / "data")
    export(folder / "run", folder / "export")
    return folder


def test_the_export_captions_as_the_command_does(folder, tfdegen):
    paths = [folder / f"{number}.jpg" for number in range(3)]
    flags = [f"--workdir={folder / 'run'}", "--inference_dropout=0.8", "--seed=7"]
    status, printed, errors = tfdegen(
        "caption", *flags, paths[0], folder / "captions.tsv", *paths[1:]
    )
    assert status == 2
    assert "captions.tsv is undecodable" in errors
    names, lesioned = zip(*(line.split("\t") for line in printed.splitlines()), strict=True)
    assert list(names) == list(map(str, paths))
    intact = [toy_caption(number) for number in range(3)]
    assert list(lesioned) != intact

    images = [path.read_bytes() for path in paths]
    served = serve(
        folder / "export/1", image=images * 2, inference_dropout=[0.8] * 3 + [0] * 3, seed=[7] * 6
    )
    assert [caption.decode() for caption in served["caption"]] == [*lesioned, *intact]


def test_one_image_in_a_plain_process_with_onednn_on(folder):
    """With neither this package nor TensorFlow Text to lend it ops."""
    program = """
import sys, tensorflow as tf
serve = tf.saved_model.load("export/1").signatures["serving_default"]
request = {"inference_dropout": [0.0], "seed": tf.constant([0], tf.int64)}
print(serve(image=tf.io.read_file("1.jpg")[None], **request)["caption"][0].numpy().decode())
try:
    serve(image=tf.io.read_file("captions.tsv")[None], **request)
except tf.errors.InvalidArgumentError:
    print("refused", "tensorflow_text" in sys.modules)
"""
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=folder, env=environment, text=True, timeout=300
    )
    assert printed.splitlines() == [toy_caption(1), "refused False"]


def test_the_features_signature(folder):
    data = folder / "data"
    features = Photographs.read(data, Manifest.read(data).splits["train"]).features
    served = serve(
        folder / "export/1",
        "from_features",
        features=features,
        inference_dropout=[0] * 3,
        seed=[0] * 3,
    )
    assert [caption.decode() for caption in served["caption"]] == [toy_caption(n) for n in range(3)]


def test_features_match_pytorchs(real_data):
    reference = np.load(real_data / "flickr8k/vgg16_fc2.npz")
    paths = [real_data / "flickr8k/images" / name for name in reference["file_name"]]
    pixels = tf.constant(loading.load(paths, vgg16.SIZE).pixels)
    encoder = encoders.find("vgg16")
    traced = encoder.traced()
    np.testing.assert_allclose(traced(pixels)["features"], reference["fc2"], atol=1e-3)
    for one in (traced, encoder.streamed):
        np.testing.assert_allclose(one(pixels[:1])["features"], reference["fc2"][:1], atol=1e-3)
    direct = encoder.layer(False)(pixels[:2])["features"]
    np.testing.assert_allclose(direct, reference["fc2"][:2], atol=1e-3)
