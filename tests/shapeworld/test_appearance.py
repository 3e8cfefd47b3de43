import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.shapeworld import reference
from tfdegen.errors import UserError
from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.generation import dots
from tfdegen.shapeworld.generation.config import DOT_LAYOUTS
from tfdegen.shapeworld.world import rendering


@pytest.fixture
def art(tmp_path):
    """A flag that is red above and blue below, off its canvas's centre, and a black ring."""
    folder = tmp_path / "clip art"
    folder.mkdir()
    flag = Image.new("RGBA", (300, 200))
    ImageDraw.Draw(flag).rectangle((10, 10, 110, 60), "red")
    ImageDraw.Draw(flag).rectangle((10, 60, 110, 110), "blue")
    flag.save(folder / "Pirate_flag.PNG")
    ring = Image.new("LA", (90, 90))
    ImageDraw.Draw(ring).ellipse((5, 5, 85, 85), outline=(0, 255), width=14)
    ring.save(folder / "onion.png")
    return folder


def pictured(art, captions=None, withheld=None, **appearance):
    worlds = {"objects": [1, 1], "size": [0.5, 0.6], "rotation": False, "shade": 0}
    return Dataset.from_document(
        {
            "worlds": worlds,
            "appearance": {"clip_art": str(art), **appearance},
            "captions": captions or {},
            "withheld": withheld or {},
        }
    )


def test_captions_name_the_picture_that_is_drawn_and_its_colour(art):
    batch = pictured(art).batch(range(40), true_only=True)
    for image, caption, (x, y) in zip(
        batch.images, batch.captions, (batch.worlds.center[:, 0] * 64).astype(int), strict=True
    ):
        _, _, _, color, name = caption.removesuffix(".").split(" ", 4)
        assert name == ("pirate flag" if image[y, x].any() else "onion")
        lit = image.reshape(-1, 3).max(axis=0) > 0
        expected = np.array(Image.new("RGB", (1, 1), color).getpixel((0, 0))) > 0
        assert lit.tolist() == expected.tolist()


def test_an_untinted_picture_is_upright_centred_and_within_its_circle(art):
    dataset = pictured(art, {"omit_color": 1}, tint=False, names=["pirate flag"])
    batch = dataset.batch(range(5), true_only=True)
    assert set(batch.captions) == {"There is a pirate flag."}
    for image, centre, size in zip(
        batch.images, batch.worlds.center[:, 0] * 64, batch.worlds.size[:, 0, 0] * 64, strict=True
    ):
        x, y = centre.astype(int)
        assert (image[y - 5, x].tolist(), image[y + 5, x].tolist()) == ([255, 0, 0], [0, 0, 255])
        lit = np.argwhere(image.max(axis=2) > 127)[:, ::-1] + 0.5
        assert lit.mean(axis=0) == pytest.approx(centre, abs=0.75)
        assert 0.9 * size < np.linalg.norm(lit - centre, axis=1).max() <= size


def test_pictures_can_be_withheld_counted_stored_and_judged(art, tmp_path, tfdegen):
    dataset = pictured(art, withheld={"combinations": ["red onion"]})
    assert set(dataset.batch(range(9), split="withheld").captions) == {"There is a red onion."}
    assert Dataset.from_document(dataset.to_document()).config == dataset.config
    flags = [f"--set=appearance.clip_art={art}", "--set=appearance.plurals={onion: onia}"]
    flags += ["--set=captions.constructions={count: 1}", f"--output_dir={tmp_path / 'out'}"]
    flags += ["--dataset=objects", "--set=worlds.objects=[3, 5]", "--count=60", "--format=html"]
    assert tfdegen("generate", *flags)[0] == 0
    text = (tmp_path / "out/train/metadata.jsonl").read_text()
    assert all(part in text for part in ("onia", "pirate flags", '"picture": "onion"', "onion(x)"))
    art.rename(tmp_path / "moved")
    _, output, _ = tfdegen("judge", f"--data_dir={tmp_path / 'out'}", "--json")
    assert json.loads(output)["label_agreement"] == 1


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("photo.png", Image.new("RGB", (9, 9)), "no transparent background"),
        ("nothing.png", Image.new("RGBA", (9, 9)), "wholly transparent"),
        ("cat2.png", None, "in letters alone"),
        ("red.png", None, "another meaning"),
        ("pirate-flag.png", None, "are both 'pirate flag'"),
        ("broken.png", None, "cannot read the picture"),
    ],
)
def test_bad_clip_art_is_named(art, name, image, message):
    if image:
        image.save(art / name)
    else:
        (art / name).write_text("not a picture")
    with pytest.raises(UserError, match=message):
        pictured(art).batch([0])


def test_effects_change_the_look_and_nothing_else():
    def batch(rows=range(30), **appearance):
        document = {"worlds": {"size": [0.25, 0.3]}, "appearance": appearance}
        return Dataset.from_document(document).batch(rows)

    def roughness(images):
        return np.square(np.diff(images.astype(float), axis=1)).mean()

    plain, blurred, faint = batch(), batch(blur=[1, 2]), batch(contrast=[0.5, 0.5])
    assert blurred.captions.tolist() == plain.captions.tolist()
    assert roughness(blurred.images) < roughness(plain.images) / 2
    assert blurred.images.mean() == pytest.approx(plain.images.mean(), rel=0.03)
    assert faint.images[0].std() == pytest.approx(plain.images[0].std() / 2, rel=0.03)
    errors = [
        np.abs(batch(jpeg_quality=[q, q]).images - plain.images.astype(int)).mean() for q in (5, 95)
    ]
    assert errors[0] > 2 * errors[1] > 0
    textured = [batch(textures=[name]).images for name in ("stripes", "checks", "spots")]
    assert len({images.tobytes() for images in [plain.images, *textured]}) == 4
    for images in textured:
        assert (images <= plain.images).all()
        assert (images >= plain.images * 0.4 - 1).all()
    everything = {"textures": ["plain", "spots"], "blur": [0, 1], "jpeg_quality": [20, 90]}
    assert np.array_equal(batch([17], **everything).images[0], batch(**everything).images[17])


def test_textures_do_not_depend_on_how_a_batch_is_divided(monkeypatch):
    whole = Dataset.load("textured").batch(range(12)).images
    monkeypatch.setattr(rendering, "_PIXELS_AT_ONCE", 1)
    assert np.array_equal(Dataset.load("textured").batch(range(12)).images, whole)


def test_a_data_set_that_uses_no_optional_key_stores_none():
    document = Dataset.load("multishape").to_document()
    assert set(document) == {"worlds", "withheld", "captions"}
    assert not {"language", "phrasings"} & {*document["captions"], *document["withheld"]}


@pytest.mark.parametrize("layout", DOT_LAYOUTS)
def test_dots_have_nine_ratios_equal_areas_and_room(layout):
    document = Dataset.load("most").to_document()
    document["dots"] |= {"layouts": [layout], "area_controlled": 1}
    batch = Dataset.from_document(document).batch(range(200))
    worlds, (more, fewer) = batch.worlds, dots.counts(batch.worlds)
    assert set(np.round(fewer / more, 4)) == {round(n / (n + 1), 4) for n in range(1, 10)}
    assert 0.4 < batch.labels.mean() < 0.6
    for sentence, world, label in zip(
        batch.captions, worlds.to_records(), batch.labels, strict=True
    ):
        assert reference.is_true(sentence, world) == label
    yellow, blue = (batch.images[..., channel].sum(axis=(1, 2)) for channel in (0, 2))
    assert yellow / blue == pytest.approx(1, abs=0.04)
    radius = np.where(worlds.present, worlds.radius, np.nan)
    apart = np.linalg.norm(worlds.center[:, None] - worlds.center[:, :, None], axis=3)
    gaps = apart - radius[:, None] - radius[:, :, None] + np.eye(radius.shape[1])
    assert np.nanmin(gaps) > 0
    assert np.nanmin(np.minimum(worlds.center, 1 - worlds.center) - radius[..., None]) > 0
    for row in range(20):
        x, y = worlds.center[row, : more[row] + fewer[row]].T
        partners = apart[row, np.arange(fewer[row]), more[row] + np.arange(fewer[row])]
        if layout != "scattered":
            assert partners.max() < 0.14
        if layout.endswith("columns"):
            assert (len(set(x)) <= 2, len(set(y))) == (True, more[row])
        if layout == "sorted_columns":
            assert len(set(x[: more[row]])) == 1
