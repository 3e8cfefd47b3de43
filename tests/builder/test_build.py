"""The builder's bookkeeping, with a cheap function of the pixels in VGG16's place."""

import json
import os

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tfdegen.data.manifest import Manifest
from tfdegen.data.records import FEATURES, Photographs
from tfdegen.images import vgg16
from tfrecords_builder import build, cli

COUNT = 70


class Counting:
    def __init__(self):
        self.seen, self.stop_after = [], None

    def fastest(self):
        return self

    def __call__(self, pixels):
        if self.stop_after is not None and len(self.seen) >= self.stop_after:
            raise KeyboardInterrupt
        self.seen += pixels[:, 0, 0, 0].numpy().tolist()
        return tf.tile(tf.cast(pixels[:, 0, 0, :1], tf.float32), [1, FEATURES])


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my images").mkdir()
    for number in range(COUNT):
        Image.new("RGB", (9, 5), (number, 0, 0)).save(f"my images/{number}.png")
    rows = [f"{number}.png,caption {number}{letter}" for number in range(COUNT) for letter in "ab"]
    (tmp_path / "captions.csv").write_text("\n".join(["image,caption", *rows]))
    (tmp_path / "w.safetensors").write_text("weights")
    counting = Counting()
    monkeypatch.setattr(vgg16, "Vgg16", lambda *_: counting)
    monkeypatch.setattr(build, "_BATCHES_PER_SHARD", 2)
    return counting


def run(*flags):
    common = ["--captions=captions.csv", "--images=my images", "--weights=w.safetensors"]
    return cli.main([*common, "--output_dir=out", *flags])


def read(folder, split):
    return Photographs.read(folder, Manifest.read(folder).splits[split])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[:5] != ".lock"}


def test_images_are_divided_and_keep_their_own_captions(encoder, tmp_path):
    assert run() == 0
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    counts = {name: (each["images"], each["captions"]) for name, each in manifest["splits"].items()}
    assert counts == {"train": (56, 112), "validation": (7, 14), "test": (7, 14)}
    splits = [read(tmp_path / "out", name) for name in counts]
    assert len({name for split in splits for name in split.file_names}) == COUNT
    for split in splits:
        for value, captions in zip(split.features[:, -1].astype(int), split.captions, strict=True):
            assert captions == (f"caption {value}a", f"caption {value}b")


def test_resuming_encodes_nothing_twice_and_gives_the_same_bytes(encoder, tmp_path):
    encoder.stop_after = 32
    assert run("--split=train") == 130
    assert not (tmp_path / "out/manifest.json").exists()
    encoder.stop_after = None
    assert run("--split=train") == run("--split=train") == 0
    assert sorted(encoder.seen) == list(range(COUNT))
    run("--split=train", "--output_dir=unbroken")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_skipped_images_are_named_and_a_second_run_mends_only_what_is_lacking(
    encoder, tmp_path, capsys
):
    os.rename("my images/3.png", "3.png")  # noqa: PTH104
    (tmp_path / "my images/5.png").write_text("not a picture")
    assert run("--split=test") == 0
    printed = capsys.readouterr().out
    assert "1 missing: 3.png" in printed
    assert "1 undecodable: 5.png" in printed
    (tmp_path / "3.png").rename("my images/3.png")
    (tmp_path / "out/test-00002-of-00003.tfrecord").write_bytes(b"")
    encoder.seen.clear()
    assert run("--split=test") == 0
    assert sorted(encoder.seen) == [n for n in [*range(16), *range(64, 70)] if n != 5]
    assert read(tmp_path / "out", "test").features[:, 0].tolist() == [
        n for n in range(COUNT) if n != 5
    ]


def test_two_workers_divide_the_images(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert run("--split=train") == 0
    assert len(encoder.seen) == 32
    assert not (tmp_path / "out/manifest.json").exists()
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert run("--split=train") == 0
    assert sorted(encoder.seen) == list(range(COUNT))
    np.testing.assert_array_equal(read(tmp_path / "out", "train").features[:, 0], range(COUNT))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--images=."], "it is at my images/0.png"),
        (["--weights=other.safetensors"], "give those --weights"),
        (["--weights=absent.h5"], "not a .safetensors or .h5 file"),
        (["--image_list=list.txt"], "already has a 'train' split"),
        (["--image_list=captions.csv"], "no captions for most names"),
    ],
)
def test_mistakes_stop_it_before_any_work(encoder, tmp_path, capsys, flags, message):
    run("--split=train")
    (tmp_path / "other.safetensors").write_text("other weights")
    (tmp_path / "list.txt").write_text("1.png\r\n\r\n2.png\r\n")
    before = contents(tmp_path / "out")
    capsys.readouterr()
    assert run("--split=train", *flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert contents(tmp_path / "out") == before


def test_with_no_network_the_error_says_how_to_give_a_file(encoder, monkeypatch, capsys):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(vgg16.huggingface_hub, "hf_hub_download", offline)
    assert run(f"--weights={vgg16.PAPER_WEIGHTS}") == 2
    assert "--weights=FILE" in capsys.readouterr().err
