import io

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from tfdegen.images import loading, winograd
from tfdegen.images.decoding import decode

NOISE = np.random.default_rng(0).integers(256, size=(3, 5, 4), dtype=np.uint8)
PICTURE = Image.fromarray(NOISE).resize((50, 30), Image.Resampling.BILINEAR)
decode = tf.function(decode, [tf.TensorSpec([], tf.string)])


def encoded(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def as_pillow_shows(data):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGBA")
    white = Image.new("RGBA", picture.size, "white")
    return np.asarray(Image.alpha_composite(white, picture).convert("RGB"), int)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        ("WEBP", "RGB"),
        ("WEBP", "RGBA"),
        ("GIF", "RGB"),
        ("BMP", "RGB"),
    ],
)
def test_each_kind_of_file_looks_as_it_does_in_pillow(kind, mode):
    data = encoded(PICTURE.convert(mode), kind)
    assert np.abs(decode(data).numpy() - as_pillow_shows(data)).max() <= 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("endian", "<>")
def test_every_exif_orientation_is_undone(kind, endian):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian, exif[0x010F], exif[0x0112] = endian, "camera", orientation
        data = encoded(PICTURE.convert("RGB"), kind, exif=exif)
        assert np.abs(decode(data).numpy() - as_pillow_shows(data)).max() <= 1


def test_a_palette_of_few_colours_with_a_transparent_one():
    for options in ({}, {"transparency": 2}):
        data = encoded(PICTURE.convert("RGB").quantize(4), "PNG", bits=2, **options)
        assert np.array_equal(decode(data), as_pillow_shows(data))


def test_broken_files_are_named_and_odd_ones_are_read(tmp_path):
    photograph = PICTURE.convert("RGB").resize((400, 300))
    contents = {
        "png.jpg": encoded(photograph, "PNG"),
        "thin.png": encoded(Image.new("RGB", (1, 1000), "red"), "PNG"),
        "empty.jpg": b"",
        "text.jpg": b"<html>Not found</html>",
        **{
            f"cut.{kind}": encoded(photograph, kind)[:-200]
            for kind in ("JPEG", "PNG", "WEBP", "BMP")
        },
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    loaded = loading.load([tmp_path / name for name in [*contents, "absent.jpg"]], 32)
    assert loaded.failures == {**dict.fromkeys(range(2, 8), "undecodable"), 8: "missing"}
    assert np.all(loaded.pixels[1] == [255, 0, 0])
    expected = np.asarray(photograph.resize((32, 32), Image.Resampling.BILINEAR), int)
    assert np.abs(loaded.pixels[0] - expected).max() <= 1


@pytest.mark.parametrize("size", [(8, 8), (14, 14), (28, 12), (62, 54)])
def test_winograd_equals_direct_convolution(size):
    layers = [
        keras.layers.Conv2D(n, 3, padding="same", activation="relu", bias_initializer="ones")
        for n in (5, 4)
    ]
    inputs = np.random.default_rng(0).normal(size=(3, *size, 2)).astype(np.float32)
    expected = tf.nn.max_pool2d(layers[1](layers[0](inputs)), 2, 2, "VALID")
    ours = winograd.through([winograd.Block(layers)], tf.constant(inputs))
    np.testing.assert_allclose(ours, expected, atol=1e-4)
