"""`--features`: the user's own arrays, in the layouts that people save."""

import numpy as np
import pytest
from PIL import Image

from tfdegen.data.manifest import Manifest
from tfdegen.data.records import Photographs
from tfrecords_builder import cli

NAMES = [f"{number}.png" for number in range(20)]
VECTORS = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)
GRIDS = np.random.default_rng(1).normal(size=(20, 3, 3, 5)).astype(np.float16)


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "captions.csv").write_text("".join(f"{name},a {name}\n" for name in NAMES))

    def build(arrays, *flags):
        np.savez_compressed("mine.npz", **arrays)
        common = ["--captions=captions.csv", "--features=mine.npz", "--output_dir=out"]
        return cli.main([*common, "--split=train", *flags])

    return build


def read(tmp_path):
    found = Manifest.read(tmp_path / "out")
    return found.encoder, Photographs.read(tmp_path / "out", found.splits["train"])


@pytest.mark.parametrize(
    "arrays",
    [
        {"file_name": NAMES[::-1], "features": VECTORS[::-1]},
        {"names": np.array(NAMES, "S"), "fc2": VECTORS[..., None, None], "label": np.arange(20)},
        dict(zip(NAMES, VECTORS.astype(float), strict=True)),
        {name.removesuffix(".png"): row[None] for name, row in zip(NAMES, VECTORS, strict=True)},
    ],
)
def test_each_image_gets_its_own_vector(build, tmp_path, arrays):
    assert build(arrays) == 0
    encoder, photographs = read(tmp_path)
    assert (encoder.features, encoder.grid, photographs.file_names) == (6, None, NAMES)
    np.testing.assert_array_equal(photographs.features, VECTORS)


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        (GRIDS, (3, 3, 5)),
        (GRIDS.transpose(0, 3, 1, 2), (3, 3, 5)),
        (GRIDS.reshape(20, 9, 5), (1, 9, 5)),
    ],
)
def test_a_grid_is_kept_beside_its_mean(build, tmp_path, given, shape):
    assert build({"file_name": NAMES, "features": given}) == 0
    encoder, photographs = read(tmp_path)
    assert encoder.grid == shape
    np.testing.assert_array_equal(
        photographs.grids([7, 2], shape), GRIDS[[7, 2]].reshape(2, *shape)
    )
    np.testing.assert_allclose(photographs.features, GRIDS.mean((1, 2), float), atol=1e-6)


def test_images_add_thumbnails_and_a_row_that_is_lacking_is_named(build, tmp_path, capsys):
    for number, name in enumerate(NAMES):
        Image.new("RGB", (8, 4), (number, 0, 0)).save(name)
    assert build({"file_name": NAMES[1:], "features": VECTORS[1:]}, "--images=.") == 0
    assert "skipped 1 without features: 0.png" in capsys.readouterr().out
    (tmp_path / "thumbnail.jpg").write_bytes(read(tmp_path)[1].thumbnail(0))
    assert Image.open("thumbnail.jpg").size == (192, 96)


def test_other_features_are_refused(build, capsys):
    assert build({"file_name": NAMES, "features": VECTORS}) == 0
    assert build({"file_name": NAMES, "features": VECTORS}) == 0
    assert build({"file_name": NAMES, "features": 2 * VECTORS}) == 2
    assert "other images, captions or features" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": VECTORS}, "whose features"),
        ({"file_name": NAMES, "features": VECTORS[1:]}, "20 names"),
        ({"file_name": NAMES, "a": VECTORS, "b": VECTORS}, "several"),
        ({"file_name": np.array(NAMES, object), "features": VECTORS}, "not unpickled"),
        ({"file_name": [f"x{name}" for name in NAMES], "features": VECTORS}, "like 'x0.png'"),
        ({"file_name": NAMES[:10] * 2, "features": VECTORS}, "two rows for '0.png'"),
        ({"file_name": NAMES, "features": np.where(VECTORS < -2, np.nan, 1)}, "not a number"),
        ({"file_name": NAMES, "features": 1e5 * GRIDS.astype(float)}, "beyond 65504"),
        ({name: np.ones(1 + n) for n, name in enumerate(NAMES)}, "one shape"),
    ],
)
def test_unusable_files_are_refused_in_one_line(build, tmp_path, capsys, arrays, message):
    assert build(arrays) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out/manifest.json").exists()
