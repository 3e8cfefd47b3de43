import json

import numpy as np
import pytest
from PIL import Image

from tests.shapeworld import reference
from tfdegen import cli
from tfdegen.data import scene_formats, scene_splits
from tfdegen.errors import UserError
from tfdegen.reporting import gallery
from tfdegen.shapeworld import Dataset


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(scene_splits, "_SHARD_EXAMPLES", 4)


@pytest.fixture
def write(tmp_path):
    def run(*flags, to="out"):
        defaults = ["--dataset=spatial", "--count=10", "--seed=3", f"--output_dir={tmp_path / to}"]
        return cli.main(["generate", *defaults, *flags])

    return run


@pytest.fixture
def judge(tmp_path, capsys):
    def run(*flags):
        capsys.readouterr()
        status = cli.main(["judge", f"--data_dir={tmp_path / 'out'}", "--json", *flags])
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return run


@pytest.fixture(scope="module")
def expected():
    return Dataset.load("spatial").batch(range(10), seed=3)


def metadata(folder):
    return [json.loads(line) for line in (folder / "metadata.jsonl").read_text().splitlines()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_png_files_and_metadata(write, judge, expected, tmp_path):
    assert write() == 0
    rows = metadata(tmp_path / "out" / "train")
    images = [Image.open(tmp_path / "out" / "train" / row["file_name"]) for row in rows]
    assert np.array_equal(np.stack(images), expected.images)
    assert [row["caption"] for row in rows] == expected.captions.tolist()
    assert all(reference.is_true(row["caption"], row["world"]) == row["agreement"] for row in rows)
    assert judge()["verdicts"] == np.where(expected.labels, "true", "false").tolist()
    assert judge()["label_agreement"] == 1


def test_numpy(write, judge, expected, tmp_path):
    write("--format=numpy")
    shards = [np.load(path) for path in sorted((tmp_path / "out" / "train").glob("*.npz"))]
    columns = {"image": expected.images, "caption": expected.captions, "agreement": expected.labels}
    for key, column in (columns | {"center": expected.worlds.center}).items():
        assert np.array_equal(np.concatenate([shard[key] for shard in shards]), column)
    assert judge()["label_agreement"] == 1


def test_tfrecords_read_back_and_a_cut_file_is_noticed(write, expected, tmp_path):
    from tfdegen.data import scene_records

    write("--format=tfrecord")
    folder = tmp_path / "out" / "train"
    records = scene_records.read(folder)
    (batch,) = records.batch(len(records)).as_numpy_iterator()
    assert np.array_equal(batch["image"], expected.images)
    assert [caption.decode() for caption in batch["caption"]] == expected.captions.tolist()
    assert np.array_equal(batch["agreement"], expected.labels)
    assert np.array_equal(batch["shape"], expected.worlds.shape)
    assert np.array_equal(batch["center"], expected.worlds.center)
    next(folder.glob("*.tfrecord")).write_bytes(b"")
    with pytest.raises(UserError, match="cut short"):
        scene_records.read(folder)


def test_coco_holds_true_captions_that_pycocotools_reads(write, judge, tmp_path):
    from pycocotools.coco import COCO

    write("--format=coco")
    folder = tmp_path / "out" / "train"
    coco = COCO(folder / "captions.json")
    assert all((folder / image["file_name"]).is_file() for image in coco.imgs.values())
    assert judge(f"--captions={folder / 'captions.json'}")["verdicts"] == ["true"] * 10


def test_gallery(write, expected, tmp_path):
    write("--format=html")
    page = (tmp_path / "out" / "train" / "gallery.html").read_text()
    assert page.count("<svg") == page.count("data:image/png") == 10
    assert all(caption in page for caption in expected.captions)
    image = (tmp_path / "out" / "train" / "000000.png").read_bytes()
    text = "<script>"
    example = gallery.Example(0, image, text, True, text, text, text, gallery.Graph([text], [], 0))
    gallery.write_gallery(tmp_path / "page.html", text, [example], 1)
    assert text not in (tmp_path / "page.html").read_text()


def test_an_interrupted_run_looks_unfinished_and_resumes(write, judge, tmp_path, monkeypatch):
    starts = []

    def write_shard(batch, folder):
        starts.append(batch.indices[0])
        if len(starts) == 2:
            raise KeyboardInterrupt
        return whole.write_shard(batch, folder)

    write(to="whole")
    whole = scene_formats.FORMATS["png"]
    monkeypatch.setitem(scene_formats.FORMATS, "png", scene_formats.Format(write_shard))
    assert write() == 130
    assert "has finished" in judge()
    assert write() == 0
    assert starts == [0, 4, 4, 8]
    assert contents(tmp_path / "out" / "train") == contents(tmp_path / "whole" / "train")


def test_nothing_is_overwritten_unasked(write, tmp_path, capsys):
    write()
    before = contents(tmp_path / "out" / "train")
    assert write() == 0
    assert write("--seed=4") == 2
    assert "another seed" in capsys.readouterr().err
    assert contents(tmp_path / "out" / "train") == before
    (tmp_path / "out" / "train" / "000003.png").unlink()
    assert write() == 2
    assert write("--count=2", "--overwrite") == 0
    assert len(list((tmp_path / "out" / "train").glob("*.png"))) == 2
    (tmp_path / "out" / "test").mkdir()
    (tmp_path / "out" / "test" / "notes.txt").write_text("mine")
    assert write("--split=test", "--overwrite") == 2
    assert contents(tmp_path / "out" / "test") == {"notes.txt": b"mine"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dataset=spacial"], "spatial"),
        (["--split=withheld"], "use train, validation, test"),
        (["--split=../elsewhere"], "there is no split"),
        (["--count=0"], "count"),
        (["--count=1000000000000"], "limit of 100,000,000"),
        (["--paired", "--count=3"], "is odd"),
        (["--paired", "--format=coco"], "false image"),
        (["--realizer=ace"], "--grammar"),
        (["--realizer=ace", "--grammar=none.dat"], "no grammar image"),
        (["--set=worlds.objects=[1, 1]"], "no 'spatial' caption"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(write, flags, message, tmp_path, capsys):
    assert write(*flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.fixture
def original(tmp_path):
    """Three worlds in the original ShapeWorld's layout."""
    folder = tmp_path / "out"
    folder.mkdir()
    worlds = [reference.world(f"{color} square 0.5 0.5") for color in ("red", "blue", "green")]
    (folder / "world_model.json").write_text(json.dumps(worlds))
    (folder / "caption.txt").write_text(
        "there is a square .\na square is blue .\n\na square is blue .\n\nthere is a cross .\n\n"
    )
    (folder / "agreement.txt").write_text("1.0;0.0\n1.0\n1.0\n")
    return folder


def test_the_originals_layout(original, judge):
    result = judge()
    assert result["verdicts"] == ["true", "false", "true", "false"]
    assert result["label_agreement"] == 0.75
    (original / "agreement.txt").write_text("1.0\n")
    assert "1 labels for 4 captions" in judge()


RED, BLUE = "A square is red.", "A square is blue."


@pytest.mark.parametrize(
    ("name", "text", "verdicts"),
    [
        ("each_world.txt", f"\ufeff{RED}\r\n{RED}\r\n{RED}\r\n\r\n", "true false false"),
        ("silent.txt", f"\n{BLUE}\n\n", "ungrammatical true ungrammatical"),
        ("odd.txt", f"{RED}\nA square\u2028is blue\n\x00\n", "true true ungrammatical"),
        ("each_caption.txt", f"{RED}\n{RED}\n{BLUE}\n{BLUE}\n", "true true true false"),
        ("blocks.txt", f"{RED}\n\n{RED}\n{BLUE}\n\n{RED}\n", "true false true false"),
        ("named.txt", f"out/world-1.png\t{BLUE}\nworld-0.png\t\n", "true ungrammatical"),
        ("results.json", json.dumps([{"image_id": 1, "caption": BLUE}]), "true"),
        ("rows.jsonl", (json.dumps({"caption": BLUE}) + "\n") * 3, "false true false"),
    ],
)
def test_files_of_sentences(original, judge, name, text, verdicts):
    (original / name).write_bytes(text.encode())
    assert judge(f"--captions={original / name}")["verdicts"] == verdicts.split()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("short.txt", f"{RED}\n{RED}\n", "2 sentences for 3 worlds"),
        ("results.json", json.dumps([{"image_id": 9, "caption": RED}]), "entry 1: the data has no"),
        ("named.csv", f"world-0.png,{RED}\n{RED}\n{RED}", "line 2: expected 2 cells"),
        ("rows.jsonl", '{"caption": 1}', "line 1: a result must be text"),
        ("rows.jsonl", '\n{"caption"', "line 2: not valid JSON"),
    ],
)
def test_bad_files_of_sentences(original, judge, name, text, message):
    (original / name).write_text(text)
    assert message in judge(f"--captions={original / name}")


def test_several_splits_and_newer_versions(write, judge, tmp_path):
    write()
    write("--split=test", "--count=3")
    assert "choose one with --split" in judge()
    assert len(judge("--split=test")["verdicts"]) == 3
    (tmp_path / "out" / "test" / "manifest.json").write_text('{"format_version": 2}')
    assert "upgrade" in judge("--split=test")
