"""The builder's bookkeeping, with a cheap function of the pixels in VGG16's place."""

import json
import os
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tfdegen.data.manifest import Manifest
from tfdegen.data.records import Photographs
from tfdegen.images import encoders, vgg16
from tfrecords_builder import build, cli

COUNT = 70


class Counting:
    def __init__(self):
        self.seen, self.stop_after = [], None

    def __call__(self, pixels):
        if self.stop_after is not None and len(self.seen) >= self.stop_after:
            raise KeyboardInterrupt
        self.seen += pixels[:, 0, 0, 0].numpy().tolist()
        return {"features": tf.tile(tf.cast(pixels[:, 0, 0, :1], tf.float32), [1, 4096])}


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
    monkeypatch.setattr(encoders.Encoder, "traced", lambda *_: counting)
    monkeypatch.setattr(build, "_BATCHES_PER_SHARD", 2)
    return counting


def run(*flags):
    common = ["--captions=captions.csv", "--images=my images", "--weights=w.safetensors"]
    return cli.main([*common, "--output_dir=out", *flags])


def read(folder, split):
    return Photographs.read(folder, Manifest.read(folder).splits[split])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".tfdegen"}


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
        (["--weights=other.safetensors"], "w.safetensors --grid=0; give those"),
        (["--features=list.txt"], "leave out --weights"),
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

    monkeypatch.setattr(vgg16.huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(vgg16.huggingface_hub, "hf_hub_download", offline)
    assert run(f"--weights={vgg16.PAPER_WEIGHTS}") == 2
    assert "--weights=FILE" in capsys.readouterr().err


def repaint(number, green=200):
    Image.new("RGB", (9, 5), (number, green, 0)).save(f"my images/{number}.png")


def choose(*numbers):
    with open("list.txt", "w") as file:  # noqa: PTH123
        file.writelines(f"{number}.png\n" for number in numbers)
    return "--image_list=list.txt"


def as_format_1(folder):
    shutil.rmtree(folder / ".tfdegen")
    document = json.loads((folder / "manifest.json").read_text())
    document["encoder"] = {
        k: document["encoder"][k] for k in ("weights", "preprocessing", "sha256")
    }
    for split in document["splits"].values():
        del split["pictures"]
    (folder / "manifest.json").write_text(json.dumps(document | {"format_version": 1}))


@pytest.mark.parametrize("format_1", [False, True])
def test_other_photographs_of_the_same_names_are_refused(encoder, tmp_path, capsys, format_1):
    run("--split=train")
    if format_1:
        as_format_1(tmp_path / "out")
    before = contents(tmp_path / "out")
    assert run("--split=train") == 0
    repaint(40)
    assert run("--split=train") == 2
    assert "40.png is different now" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before
    assert len(encoder.seen) == COUNT


def test_a_photograph_changed_after_a_kill_is_encoded_again(encoder, tmp_path):
    encoder.stop_after = 32
    assert run("--split=train") == 130
    encoder.stop_after = None
    Image.new("RGB", (9, 5), (99, 0, 0)).save("my images/1.png")
    assert run("--split=train") == run("--split=train", "--output_dir=fresh") == 0
    assert read(tmp_path / "out", "train").features[1, 0] == 99
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_the_identity_of_a_split_covers_its_pictures(encoder, tmp_path):
    run("--split=train")
    repaint(1)
    run("--split=train", "--output_dir=other")
    first, other = (Manifest.read(tmp_path / name).splits["train"] for name in ("out", "other"))
    assert first.identity != other.identity


def test_a_folder_of_format_1_is_mended_and_keeps_its_identity(encoder, tmp_path):
    out = tmp_path / "out"
    run("--split=train")
    as_format_1(out)
    identity, shard = Manifest.read(out).splits["train"].identity, "train-00002-of-00003.tfrecord"
    whole = (out / shard).read_bytes()
    (out / shard).write_bytes(whole[:100])
    encoder.seen.clear()
    assert run("--split=train") == 0
    assert sorted(encoder.seen) == list(range(64, COUNT))
    assert (out / shard).read_bytes() == whole
    assert Manifest.read(out).splits["train"].identity == identity


def test_a_stopped_build_of_format_1_resumes(encoder, tmp_path):
    run("--split=train", "--output_dir=whole")
    built = Manifest.read(tmp_path / "whole")
    work = tmp_path / f"out/.batches-train-{built.splits['train'].source[:12]}"
    work = work.with_name(f"{work.name}-{built.encoder.sha256[:12]}")
    work.mkdir(parents=True)
    (work / "000000000.json").write_text("{}")
    with tf.io.TFRecordWriter(str(work / "000000000.tfrecord")) as writer:
        for stored in read(tmp_path / "whole", "train").stored[:16]:
            writer.write(stored.read())
    encoder.seen.clear()
    assert run("--split=train") == 0
    assert sorted(encoder.seen) == list(range(16, COUNT))
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_users_files_are_safe(encoder, tmp_path, capsys):
    planted = {"train-00001-of-00003.tfrecord": b"mine", ".partial-x": b"a", "notes.txt": b"b"}
    (tmp_path / "out").mkdir()
    for name, data in planted.items():
        (tmp_path / "out" / name).write_bytes(data)
    assert run("--split=train") == 2
    assert "would be lost" in capsys.readouterr().err
    assert not encoder.seen
    assert run("--split=test") == 0
    assert planted.items() <= contents(tmp_path / "out").items()


def test_the_same_photographs_in_two_splits_are_refused(encoder, tmp_path, capsys):
    for number in range(20):
        Image.open(f"my images/{number}.png").save(f"my images/{50 + number}.png", "BMP")
    assert run("--split=train", choose(*range(40))) == 0
    assert run("--split=test", choose(*range(40, COUNT))) == 2
    assert "'test' pictures are also in 'train' (53.png is its 3.png)" in capsys.readouterr().err
    assert list(Manifest.read(tmp_path / "out").splits) == ["train"]


def test_an_accidental_twin_is_left_out_and_named(encoder, tmp_path, capsys):
    shutil.copy("my images/3.png", "my images/45.png")
    run("--split=train", choose(*range(40)))
    assert run("--split=test", choose(*range(40, COUNT))) == 0
    assert "skipped 1 also in train: 45.png" in capsys.readouterr().out
    test = read(tmp_path / "out", "test")
    assert test.file_names == [f"{number}.png" for number in range(40, COUNT) if number != 45]
    assert Manifest.read(tmp_path / "out").splits["test"].captions == 2 * len(test.file_names)
