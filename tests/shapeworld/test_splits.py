"""A stored split is whole and fresh, and no file of a user's is lost with it."""

import json
import random
import shutil

import pytest
from PIL import Image

from tfdegen.data import scene_formats, scene_splits
from tfdegen.errors import UserError
from tfdegen.jobs.collect import collect
from tfdegen.jobs.generate import generate
from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.generation import provenance
from tfdegen.store.folder import RECORD, OutputFolder


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(scene_splits, "_SHARD_EXAMPLES", 4)


def write(output_dir, **changes):
    return generate("oneshape", output_dir, **{"count": 6, "file_format": "sheet"} | changes)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(params=["with a record", "of format 1"])
def split(request, tmp_path):
    folder = write(tmp_path / "out")
    if request.param == "of format 1":
        shutil.rmtree(tmp_path / "out" / RECORD)
    return folder


def test_overwriting_keeps_the_files_that_a_user_put_beside_the_sheet(split, tmp_path):
    mine = {"filled.csv": b"mine", "mine.png": b"mine", "000099.png": b"", ".partial-x": b"mine"}
    for name, data in mine.items():
        (split / name).write_bytes(data)
    assert write(split.parent) == split
    write(split.parent, seed=1, count=3, overwrite=True)
    assert contents(split) == contents(write(tmp_path / "fresh", seed=1, count=3)) | mine


@pytest.mark.parametrize("name", ["sheet.csv", "metadata.jsonl", "000002.png"])
def test_a_file_that_a_user_has_edited_is_not_replaced(split, name):
    (split / name).write_bytes((split / name).read_bytes().rstrip() + b"A square is red.")
    before = contents(split)
    with pytest.raises(UserError, match=f"{name} .* would be lost"):
        write(split.parent, seed=1, overwrite=True)
    assert contents(split) == before


def test_a_deleted_image_is_noticed_and_made_again(split):
    before = contents(split)
    (split / "000002.png").unlink()
    with pytest.raises(UserError, match="has changed"):
        write(split.parent)
    write(split.parent, overwrite=True)
    assert contents(split) == before


def test_a_linked_split_is_written_through_its_link(split, tmp_path):
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/train").symlink_to(split)
    for seed in (1, 2):
        write(tmp_path / "linked", seed=seed, overwrite=True)
    assert (tmp_path / "linked/train").is_symlink()
    assert contents(split) == contents(write(tmp_path / "fresh", seed=2))


def test_a_cut_shard_is_replaced(tmp_path):
    folder = write(tmp_path, file_format="numpy")
    (folder / "shard-000000004.npz").write_bytes(b"")
    write(tmp_path, file_format="numpy", overwrite=True)
    assert (folder / "shard-000000004.npz").stat().st_size


def interrupt(monkeypatch, owner, name, calls):
    """Stops at a later call of a function."""
    original, left = getattr(owner, name), iter(range(calls))

    def stopping(*arguments, **keywords):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, stopping)


def test_an_unfinished_split_of_format_1_resumes(tmp_path, monkeypatch):
    expected = contents(write(tmp_path / "fresh"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        interrupt(patch, scene_formats, "png", 4)
        write(tmp_path)
    (tmp_path / RECORD / "unfinished-train").rename(tmp_path / ".unfinished-train")
    shutil.rmtree(tmp_path / RECORD)
    interrupt(monkeypatch, scene_formats, "png", 2)
    assert contents(write(tmp_path)) == expected


def test_after_any_interruptions_a_split_equals_a_fresh_one(tmp_path, monkeypatch):
    requests = [{}, {"seed": 1, "count": 5}, {"file_format": "coco", "count": 9}]
    fresh = [contents(write(tmp_path / f"fresh{n}", **each)) for n, each in enumerate(requests)]
    folder, draws, finished = write(tmp_path / "out"), random.Random(0), 0
    (folder / "notes.txt").write_bytes(b"mine")
    places = [(scene_formats, "png"), (OutputFolder, "remove"), (OutputFolder, "replacing")]
    for _ in range(30):
        number = draws.randrange(len(requests))
        with monkeypatch.context() as patch:
            interrupt(patch, *draws.choice(places), draws.randrange(12))
            try:
                write(folder.parent, overwrite=True, **requests[number])
            except KeyboardInterrupt:
                number = None
        found = contents(folder)
        assert found.pop("notes.txt") == b"mine"
        if number is None:
            assert found in fresh or "manifest.json" not in found
        else:
            assert found == fresh[number]
            finished += 1
    assert 5 < finished < 25


def test_other_clip_art_of_the_same_names_is_noticed(tmp_path):
    def draw(height):
        picture = Image.new("RGBA", (20, 20))
        picture.paste("white", (2, 2, 18, height))
        picture.save(tmp_path / "box.png")
        flags = [f"appearance.clip_art={tmp_path}", "withheld.combinations=[]"]
        return lambda **more: contents(write(tmp_path / "out", assignments=flags, **more))

    before = draw(6)()
    with pytest.raises(UserError, match="another clip_art"):
        draw(18)()
    assert draw(18)(overwrite=True)["000000.png"] != before["000000.png"]


def test_a_digest_follows_the_contents_and_not_the_place(tmp_path):
    folder = write(tmp_path / "a", file_format="numpy")
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert provenance.split_digest(copy) == provenance.split_digest(folder)
    (copy / "shard-000000004.npz").write_bytes(b"")
    assert provenance.split_digest(copy) != provenance.split_digest(folder)


def test_training_scenes_are_found_in_a_split_of_another_name(tmp_path):
    train, test = write(tmp_path), write(tmp_path, split="test")
    renamed = write(tmp_path / "more", count=8).rename(tmp_path / "more/test")
    assert provenance.scenes_shared(test, train) == []
    assert provenance.scenes_shared(renamed, train) == list(range(6))
    dataset = Dataset.from_document(json.loads((train / "manifest.json").read_text())["dataset"])
    assert provenance.scenes_shared_with_fresh(renamed, dataset, 0) == list(range(8))
    assert provenance.scenes_shared_with_fresh(renamed, dataset, 1) == []
    assert provenance.scenes_shared_with_fresh(renamed, Dataset.load("spatial"), 0) == []


def test_a_filled_sheet_is_not_paired_with_scenes_that_have_replaced_its_own(tmp_path):
    folder = write(tmp_path / "scenes", count=12)
    header, *rows = (folder / "sheet.csv").read_text().splitlines()
    (folder / "filled.csv").write_text("\n".join([header, *(f"{row}A shape." for row in rows)]))
    arguments = folder / "filled.csv", folder, tmp_path / "written", "a model"
    assert collect(*arguments)["sentences"] == 12
    write(tmp_path / "scenes", count=12, seed=1, overwrite=True)
    with pytest.raises(UserError, match="about other scenes"):
        collect(*arguments, overwrite=True)
