"""From image files or given grids, through attention, to `caption`, a report and the server."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from tests.server.test_server import serving
from tests.toys import COLOURS, serve, toy_config
from tfdegen import models
from tfdegen.jobs.caption import caption
from tfdegen.jobs.export import export
from tfdegen.jobs.sweep import sweep
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion, Series, Study
from tfrecords_builder import cli

ATTENDING = ["model.attention_units=16", "model.attention_heads=1", "model.max_words=4"]


def build(folder, captions, *flags):
    splits = ["train"] * (len(captions) - 8) + ["validation"] * 8
    rows = [f"{n}.png,{text},{splits[n]}\n" for n, text in enumerate(captions)]
    (folder / "captions.csv").write_text("".join(["image,caption,split\n", *rows]))
    common = [f"--captions={folder / 'captions.csv'}", f"--output_dir={folder / 'data'}"]
    assert cli.main([*common, *flags]) == 0


@pytest.fixture(scope="module")
def corners(tmp_path_factory):
    """The answer is the colour of the one marked cell. Every grid has the same mean."""
    folder, generator = tmp_path_factory.mktemp("corners"), np.random.default_rng(0)
    colours = generator.permuted(np.tile(np.arange(4), (200, 1)), axis=1)
    marked = generator.integers(4, size=200)
    cells = np.concatenate([np.eye(4)[colours], np.eye(4)[marked][..., None]], -1)
    noise = generator.normal(0, 0.01, cells.shape)
    grids = (cells + noise).reshape(200, 2, 2, 5)
    np.savez(folder / "grids.npz", file_name=[f"{n}.png" for n in range(200)], features=grids)
    captions = [f"it is {COLOURS[colour]}" for colour in colours[np.arange(200), marked]]
    build(folder, captions, f"--features={folder / 'grids.npz'}")
    settings = toy_config(*ATTENDING, "model.normalize_features=false")
    train(settings, folder / "run", folder / "data")
    return folder, grids[-8:], captions[-8:]


def test_the_grid_tells_what_its_mean_cannot(corners):
    folder, _, captions = corners
    model = models.load_run(folder / "run")
    stimuli = model.data.stimuli("validation", np.arange(8))
    assert model.predict("describe", [stimuli])["caption"].tolist() == captions
    blind = model.predict("describe", [stimuli], Lesion("attenuation", 1, "attention"))["caption"]
    assert len(set(blind)) == 1


def test_the_report_shows_where_each_patient_looked_as_it_spoke(corners, tmp_path):
    run, study = (
        corners[0] / "run",
        Study((Series("noise", (0, 1), "grid", "patient"),), patients=2),
    )
    sweep([run], tmp_path, study, meteor=False, match=False)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<h3>run, intact</h3>") == 8
    parts = page.split("<h3>run, noise@grid/patient 1</h3>")[1:]
    model, lesion = models.load_run(run), Lesion("noise", 1, "grid", "patient").patient(1)
    stimuli = model.data.stimuli("validation", np.arange(1, 8, 2))
    seen = model.activations("attention", "describe", stimuli, lesion)
    for part, weights in zip(parts[1::2], seen.values[seen.steps == 2], strict=True):
        mask = re.findall(r'base64,([^"]*)" alt=""', part)[2]
        shade = np.array(Image.open(io.BytesIO(base64.b64decode(mask))))[..., 1]
        expected = 0.85 * 255 * (1 - np.sqrt(weights / weights.max()))
        np.testing.assert_allclose(shade[np.ix_([0, -1], [0, -1])].ravel(), expected, atol=1)


def test_a_run_on_given_features_is_exported_but_sees_no_files(corners, tfdegen):
    folder, grids, captions = corners
    version = export(folder / "run", folder / "export")
    request = {"inference_dropout": [0] * 8, "seed": [0] * 8}
    served = serve(version, features=grids.mean((1, 2)), grid=grids, **request)
    assert [text.decode() for text in served["caption"]] == captions
    status, _, errors = tfdegen("caption", f"--workdir={folder / 'run'}", "cat.jpg")
    assert (status, "has no encoder" in errors) == (2, True)


def test_attention_needs_a_grid(toy_data, tmp_path, tfdegen):
    flags = ["--config=captioning/flickr8k_siglip", f"--data_dir={toy_data}"]
    status, _, errors = tfdegen("train", *flags, f"--workdir={tmp_path}")
    assert (status, "--grid=7" in errors) == (2, True)


def test_the_command_the_export_and_the_server_agree_with_siglip(tmp_path, tfdegen):
    from tests.images.test_encoders import tiny

    tiny("siglip", tmp_path / "siglip")
    (tmp_path / "images").mkdir()
    paths = [tmp_path / f"images/{number}.png" for number in range(24)]
    for number, path in enumerate(paths):
        picture = Image.new("RGB", (50, 40), COLOURS[number % 4])
        picture.paste("white", (number, 0, number + 3, 3))
        picture.save(path)
    captions = [f"it is {COLOURS[number % 4]}" for number in range(24)]
    build(tmp_path, captions, f"--images={paths[0].parent}", f"--encoder={tmp_path / 'siglip'}")
    train(toy_config(*ATTENDING, "training.steps=60"), tmp_path / "run", tmp_path / "data")

    assert [said for _, said in caption(tmp_path / "run", paths)] == captions

    flags = [f"--workdir={tmp_path / 'run'}", "--beam_size=2"]
    flags += ["--lesion=kind=noise,site=grid,strength=0.1", "--lesion=kind=dropout,strength=0.7"]
    printed = tfdegen("caption", *flags, paths[0].parent)[1]
    lesioned = dict(line.split("\t") for line in printed.splitlines())
    assert [lesioned[str(path)] for path in paths] != captions
    assert tfdegen("export", *flags, f"--export_dir={tmp_path}/out")[0] == 0
    note = json.loads((tmp_path / "out/1/assets.extra/tfdegen.json").read_text())
    assert (note["run"], note["beam_size"]) == (str(tmp_path / "run"), 2)
    assert note["lesion"] == "noise@grid 0.1 + dropout 0.7"

    images = [{"b64": base64.b64encode(path.read_bytes()).decode()} for path in paths]
    with serving(tmp_path / "out") as call:
        served = call({"instances": images})[1]["predictions"]
    assert [each["caption"] for each in served] == [lesioned[str(path)] for path in paths]
