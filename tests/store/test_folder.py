"""The output folder, on its own. Each command's use of it is in `test_every_command.py`."""

import contextlib
import errno
import fcntl
import itertools
import os
import pathlib
import random
import shutil
import subprocess
import sys

import pytest

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json
from tfdegen.store import files, locks
from tfdegen.store.folder import RECORD, claim


def contents(path):
    found = (each for each in path.rglob("*") if each.is_file() and RECORD not in each.parts)
    return {each.relative_to(path).as_posix(): each.read_text() for each in found}


def plant(path, name, text="mine"):
    (path / name).parent.mkdir(parents=True, exist_ok=True)
    (path / name).write_text(text)


def job(path, number, **options):
    """Uses each way of writing. Larger numbers write more files."""
    with claim(path, "job", {"numbers": number}, ["summary.txt", "tree"], **options) as folder:
        for part in range(number):
            if not folder.has(f"parts/{part}"):
                folder.write_text(f"parts/{part}", f"{number}.{part}")
        with folder.replacing("page") as page:
            files.write_text(page, "by a writer that has temporary files of its own")
        with folder.replacing("tree") as tree:
            plant(tree, f"deep/{number}", "leaf")
        with folder.staging() as staged:
            plant(staged, "pages/a", str(number))
            plant(staged, "summary.txt", str(number))


def test_the_same_inputs_resume_and_others_are_refused_or_made_again(tmp_path):
    job(tmp_path / "a", 3)
    before = (tmp_path / "a/parts/0").stat().st_ino
    job(tmp_path / "a", 3)
    assert (tmp_path / "a/parts/0").stat().st_ino == before
    with pytest.raises(UserError, match="results for other numbers"):
        job(tmp_path / "a", 2)
    job(tmp_path / "a", 2, remake=True)
    job(tmp_path / "b", 2)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("name", ["summary.txt", "parts/0", "pages/a", "tree/x", "tree"])
def test_a_users_file_in_the_way_is_refused(tmp_path, name):
    plant(tmp_path, name)
    with pytest.raises(UserError, match="not written by this job"):
        job(tmp_path, 1, remake=True)
    assert contents(tmp_path)[name] == "mine"


def test_an_edited_file_is_the_users(tmp_path):
    job(tmp_path, 2)
    plant(tmp_path, "summary.txt")
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"summary\.txt has been changed"):
        job(tmp_path, 1, remake=True)
    assert contents(tmp_path) == before


def test_a_file_put_there_during_the_work_is_kept(tmp_path):
    def write_slowly():
        with claim(tmp_path, "job", {}) as folder, folder.replacing("a") as temporary:
            temporary.write_text("ours")
            plant(tmp_path, "a")

    with pytest.raises(UserError, match="would be lost"):
        write_slowly()
    assert contents(tmp_path) == {"a": "mine"}


def test_a_copy_of_an_earlier_result_does_not_pass_for_a_new_one(tmp_path):
    job(tmp_path, 1)
    plant(tmp_path, "parts/0")
    with claim(tmp_path, "job", {"numbers": 2}, remake=True) as folder:
        plant(tmp_path, "parts/0", "1.0")
        assert not folder.has("parts/0")


def test_a_subfolder_may_be_a_link_to_another_disk(tmp_path, monkeypatch):
    out, disk = tmp_path / "out", tmp_path / "disk"
    for name in ("pages", "tree"):
        (disk / name).mkdir(parents=True)
        out.mkdir(exist_ok=True)
        (out / name).symlink_to(disk / name)
    original = pathlib.Path.replace

    def replace(path, target):
        if path.resolve().is_relative_to(disk) != target.resolve().is_relative_to(disk):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        return original(path, target)

    monkeypatch.setattr(pathlib.Path, "replace", replace)
    job(out, 1)
    job(out, 2, remake=True)
    assert (out / "tree").is_symlink()
    assert contents(disk) == {"pages/a": "2", "tree/deep/2": "leaf"}


def test_workers_see_each_others_files_and_must_agree(tmp_path):
    with claim(tmp_path, "job", {"seed": 0}) as chief:
        with pytest.raises(UserError, match=r"another process.*lock-0"):
            job(tmp_path, 1)
        # Though nothing is written yet.
        with (
            pytest.raises(UserError, match="other seed"),
            claim(tmp_path, "job", {"seed": 1}, worker=1),
        ):
            pass
        chief.write_text("a", "chief's")
        with claim(tmp_path, "job", {"seed": 0}, worker=1, remake=True) as other:
            other.write_text("b", "other's")
            assert (other.has("a"), chief.has("b")) == (True, True)
            other.write_text("b", "again")
            assert chief.has("b")


def test_format_1_files_are_adopted_once(tmp_path):
    plant(tmp_path, "old")
    with claim(tmp_path, "job", {}, ["old"], adopted=["old", "later"]) as folder:
        assert folder.has("old")
    plant(tmp_path, "later")
    with claim(tmp_path, "job", {}, adopted=["old", "later"]) as folder:
        assert (folder.has("old"), folder.has("later")) == (True, False)


def test_a_damaged_record_loses_nothing(tmp_path):
    out = tmp_path / "out"
    job(out, 2)
    plant(tmp_path, "outside")
    plant(out, "notes/a")
    expected = contents(tmp_path)
    with (out / RECORD / "job.files-0").open("ab") as ledger:
        ledger.write(b'\0\xff\n7\n["notes", "partial"]\n["../outside", "growing"]\n["parts/')
    job(out, 2, remake=True)
    assert contents(tmp_path) == expected
    (out / RECORD / "job.json").unlink()
    with pytest.raises(UserError, match="would be lost"):
        job(out, 1)


def test_long_names_and_text_that_is_not_utf_8(tmp_path):
    with claim(tmp_path, "job", {}) as folder:
        folder.write_json("é" * 120 + ".json", ["caf\udce9"])
    assert read_json(tmp_path / ("é" * 120 + ".json")) == ["caf\udce9"]


KILLED = """
import errno, fcntl, os, pathlib, sys
from tfdegen.store import folder, locks

def flock(*_):
    raise OSError(errno.ENOSYS, "no flock")

fcntl.flock, locks._LEASE_SECONDS = flock, 0.3
with folder.claim(pathlib.Path(sys.argv[1]), "job", {}) as out, out.replacing("a") as temporary:
    temporary.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def test_without_flock_a_live_writer_is_respected_and_a_killed_one_is_not(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 0.3)
    plant(tmp_path, ".partial-x")
    command = [sys.executable, "-c", KILLED, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(UserError, match="another process"), claim(tmp_path, "job", {}):
            pass
        writer.kill()
    # As if it had run elsewhere, so that its process cannot be looked for.
    lease = tmp_path / RECORD / "lock-0.lease"
    assert os.uname().nodename in lease.read_text()
    lease.write_text(lease.read_text().replace(os.uname().nodename, "elsewhere"))
    with claim(tmp_path, "job", {}):
        assert contents(tmp_path) == {".partial-x": "mine"}


@pytest.mark.parametrize("seed", range(30))
def test_any_history_ends_as_a_fresh_folder_or_is_refused(tmp_path, monkeypatch, seed):
    """A kill is a copy of the folder just before some change to it, so no clean-up runs."""
    chance, out, planted = random.Random(seed), tmp_path / "out", {}
    names = ["summary.txt", "parts/2", "parts/notes", "tree/notes", ".partial-x", "pages/b"]
    for turn in range(8):
        number, remake = chance.randint(1, 3), chance.random() < 0.5
        if chance.random() < 0.25:
            name = chance.choice(names)
            plant(out, name, planted.setdefault(name, f"mine {turn}"))
        killed, changes = tmp_path / "killed", itertools.count(-chance.randrange(30))

        def watched(original, changes=changes, killed=killed):
            def change(*arguments, **options):
                if next(changes) == 0:
                    shutil.copytree(out, killed)
                return original(*arguments, **options)

            return change

        with monkeypatch.context() as patch, contextlib.suppress(UserError):
            for method in ("replace", "unlink"):
                patch.setattr(pathlib.Path, method, watched(getattr(pathlib.Path, method)))
            job(out, number, remake=remake)
            patch.undo()
            job(tmp_path / f"fresh{turn}", number)
            assert contents(out) == contents(tmp_path / f"fresh{turn}") | planted
        if killed.exists():
            shutil.rmtree(out)
            killed.rename(out)
        assert planted.items() <= contents(out).items()
