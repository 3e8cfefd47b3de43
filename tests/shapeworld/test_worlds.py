import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.shapeworld import reference
from tfdegen.errors import UserError
from tfdegen.shapeworld import Dataset, Worlds, render

RGB = dict(
    zip(reference.COLORS, ["#f00", "#0f0", "#00f", "#ff0", "#f0f", "#0ff", "#808080"], strict=True)
)


def draw_with_pillow(record, resolution):
    side = resolution * 8
    image = Image.new("RGB", (side, side))
    for entity in record["entities"]:
        shade = entity["color"]["shade"]
        pure, toward = (
            Image.new("RGB", (1, 1), c)
            for c in (RGB[entity["color"]["name"]], "white" if shade > 0 else "black")
        )
        fill = Image.blend(pure, toward, abs(shade)).getpixel((0, 0))
        ImageDraw.Draw(image).polygon(reference.polygon(entity, side), fill)
    return np.asarray(image.reduce(8), int)


@pytest.mark.parametrize(
    ("name", "resolution"), [("multishape", 64), ("relational", 64), ("logical", 101)]
)
def test_pixels_agree_with_the_record(name, resolution):
    worlds = Dataset.load(name).batch(range(40)).worlds
    for image, record in zip(render(worlds, resolution), worlds.to_records(), strict=True):
        error = np.abs(image - draw_with_pillow(record, resolution)).max(axis=-1)
        # The two differ only in how they shade edges and corners.
        assert error.max() < 128
        assert error[image.any(axis=-1)].mean() < 12


def test_edges_are_shaded_and_objects_may_leave_the_image():
    worlds = Worlds.from_records([reference.world("red square 0 0.5 0.275")])
    (image,) = render(worlds, 20)
    assert image[10, :7, 0].tolist() == pytest.approx([255] * 5 + [128, 0], abs=1)
    assert not image[:, 7:].any()
    assert not image[..., 1:].any()


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("name", "limit"), [("multishape", 0.0), ("relational", 0.25)])
def test_objects_are_inside_the_image_and_overlap_within_the_limit(name, limit, paired):
    document = Dataset.load(name).to_document()
    document["captions"]["paired"] = paired
    shares = []
    for record in Dataset.from_document(document).batch(range(60)).worlds.to_records():
        corners = np.concatenate([reference.polygon(e, 1000) for e in record["entities"]])
        assert corners.min() > -1
        assert corners.max() < 1000
        masks = [reference.mask(entity) for entity in record["entities"]]
        for a, b in itertools.combinations(masks, 2):
            shares.append(np.count_nonzero(a & b) / min(np.count_nonzero(a), np.count_nonzero(b)))
    # Overlap is estimated from 64 points, and Pillow's polygons include their edges.
    assert limit * 0.8 <= max(shares) <= limit * 1.4


def test_attributes_follow_the_config():
    settings = {"shapes": ["ellipse"], "colors": ["red", "gray"], "size": [0.2, 0.25], "shade": 0.1}
    settings |= {"distortion": [3, 4], "rotation": False, "resolution": 32, "objects": [1, 1]}
    batch = Dataset.from_document({"worlds": settings}).batch(range(500))
    width, height = batch.worlds.size[:, 0].T
    for values, limits in (
        (2 * width, (0.2, 0.25)),
        (width / height, (3, 4)),
        (batch.worlds.shade, (-0.1, 0.1)),
    ):
        assert (values.min(), values.max()) == pytest.approx(limits, rel=0.03)
    assert not batch.worlds.rotation.any()
    assert batch.images.shape == (500, 32, 32, 3)


def test_noise_has_the_asked_deviation_and_differs_between_images():
    settings = {"colors": ["gray"], "shade": 0, "objects": [1, 1], "noise": 0.1}
    batch = Dataset.from_document({"worlds": settings}).batch(range(100))
    clean = render(batch.worlds)
    noise = batch.images[clean == 128] / 255 - 128 / 255
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.1), abs=0.003)
    assert len({image[0].tobytes() for image in batch.images}) == 100


def test_records_read_back():
    worlds = Dataset.load("existential").batch(range(60)).worlds
    for ours, read in zip(
        worlds.arrays(), Worlds.from_records(worlds.to_records()).arrays(), strict=True
    ):
        np.testing.assert_allclose(read, ours, atol=1e-6)


@pytest.mark.parametrize("line", ["pink square 0.5 0.5", "red square 32 32", "red square 0.5 nan"])
def test_a_bad_record_is_named(line):
    with pytest.raises(UserError, match=r"world 1: bad world; entities\.0\."):
        Worlds.from_records([reference.world(), reference.world(line)])
