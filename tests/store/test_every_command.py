"""After any history of running, killing, changing an input and planting files, a command gives
what it would in a fresh folder, or refuses; and the user's files are as they were.

`TFDEGEN_HISTORIES=N` tries N histories for each command, in place of one.
"""

import contextlib
import io
import itertools
import json
import os
import random
import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import tfrecords_builder.cli
from tests.screening import speakers
from tests.toys import TOY, toy_caption
from tfdegen import cli, config
from tfdegen.store.folder import RECORD

HISTORIES = int(os.environ.get("TFDEGEN_HISTORIES", 1))
# Each command has three variants: the first, one with an input file changed in place, and one
# with other flags.
FIRST, OTHER_FILE, OTHER_FLAGS = range(3)
BRIEF = [
    "--set=training.steps=4",
    "--set=training.evaluate_every=2",
    "--set=training.patience=null",
]


class Commands:
    """Each method writes a variant's inputs in `place`, and returns its command."""

    def __init__(self, place, request):
        self.place, self.out, self.fixture = place, place / "out", request.getfixturevalue

    def train(self, variant):
        vectors = self._write("vectors.txt", f"dog 1 2\ncat 3 {4 + (variant == OTHER_FILE)}\n")
        return [
            *("train", f"--config={self._write('toy.yaml', yaml.safe_dump(TOY))}", *BRIEF),
            *(f"--workdir={self.out}", f"--data_dir={self.fixture('toy_data')}"),
            *(f"--set=model.word_vectors={vectors}", "--set=model.embedding_size=2"),
            f"--set=seed={int(variant == OTHER_FLAGS)}",
        ]

    def recover(self, variant):
        lesion = f"--lesion=kind=pruning,strength={0.3 if variant == OTHER_FLAGS else 0.5}"
        return ["recover", *self._run("toy_run", variant), lesion, *BRIEF]

    def sweep(self, variant):
        count = f"--count={6 + (variant == OTHER_FLAGS)}"
        return ["sweep", *self._run("toy_run", variant), self._study(), count, "--nometeor"]

    def plot(self, variant):
        swept = self.place / f"sweep{int(variant == OTHER_FILE)}"
        if not swept.exists():
            assert cli.main([*self.sweep(variant), "--nomatch", f"--output_dir={swept}"]) == 0
        shutil.rmtree(self.place / "sweep", ignore_errors=True)
        return [
            *("plot", f"--sweep_dir={shutil.copytree(swept, self.place / 'sweep')}"),
            f"--measures={'cider' if variant == OTHER_FLAGS else 'bleu_4'}",
            f"--output_dir={self.out}",
        ]

    def fit(self, variant):
        counts = f"a,{100 + 50 * (variant == OTHER_FILE)},9,8,2,3,20"
        profiles = f"patient,correct,semantic,formal,mixed,unrelated,nonword\n{counts}\n"
        return [
            *("fit", *self._run("naming_run", FIRST)),
            f"--profiles={self._write('profiles.csv', profiles)}",
            f"--free=kind=noise,site={'meaning' if variant == OTHER_FLAGS else 'words'}",
        ]

    def examine(self, variant):
        count = f"--count={4 + (variant == OTHER_FLAGS)}"
        return ["examine", *self._run("speaker_run", variant), count]

    def cohort(self, variant):
        flags = [self._study(), "--patients=2", f"--pictures={6 + (variant == OTHER_FLAGS)}"]
        return ["cohort", *self._run("toy_run", variant), *flags]

    def classify(self, variant):
        rows = speakers.write_people(self.place, 6, 0.5 if variant == OTHER_FILE else 0.3)
        return [
            *("classify", f"--labels={speakers.write_table(self.place / 'labels.csv', rows)}"),
            *(f"--output_dir={self.out}", f"--shuffles={1 + (variant == OTHER_FLAGS)}"),
        ]

    def most(self, variant):
        flags = [self._study("features"), "--count=18", f"--seed={int(variant == OTHER_FLAGS)}"]
        return ["most", *self._run("dots_run", variant), *flags]

    def export(self, variant):
        lesion = f"--lesion=kind=pruning,site=features,strength={0.5 * (variant == OTHER_FLAGS)}"
        return ["export", self._run("dots_run", variant)[0], f"--export_dir={self.out}", lesion]

    def generate(self, variant):
        noise = f"worlds: {{noise: {0.1 * (variant == OTHER_FILE)}}}"
        return [
            *("generate", f"--dataset={self._write('scenes.yaml', noise)}", "--format=sheet"),
            *(f"--count={4 - (variant == OTHER_FLAGS)}", f"--output_dir={self.out}"),
        ]

    def generate_overwrite(self, variant):
        return [*self.generate(variant), "--overwrite"]

    def collect(self, variant):
        scenes = self.place / "scenes"
        flags = ["--dataset=oneshape", "--format=sheet", "--count=3", f"--output_dir={scenes}"]
        assert cli.main(["generate", *flags]) == 0
        colour = "red" if variant == OTHER_FILE else "blue"
        rows = [f"{path.name},1,There is a {colour} shape." for path in scenes.glob("*/*.png")]
        sheet = self._write("sheet.csv", "\n".join(["file_name,agreement,caption", *sorted(rows)]))
        return [
            *("collect", f"--sheet={sheet}", f"--data_dir={scenes}", f"--output_dir={self.out}"),
            f"--author={variant == OTHER_FLAGS}",
        ]

    def collect_overwrite(self, variant):
        return [*self.collect(variant), "--overwrite"]

    def probe(self, variant):
        suite = self.place / "suite"
        assert cli.main([*self.probe_export(FIRST)[:-1], f"--output_dir={suite}"]) == 0
        chance = random.Random(variant == OTHER_FILE)
        rows = [f"{path.name},{chance.random()}" for path in sorted(suite.rglob("*.png"))]
        scores = self._write("scores.csv", "\n".join(["file_name,score", *rows]))
        return [
            *("probe", f"--suite={suite}", f"--predictions={scores}", f"--output_dir={self.out}"),
            *(["--baseline=oracle"] if variant == OTHER_FLAGS else []),
        ]

    def probe_export(self, variant):
        flags = ["--phenomena=color,shape", "--count=3", f"--seed={variant}"]
        return ["probe", "--export", *flags, f"--output_dir={self.out}"]

    def builder(self, variant):
        names = [f"{number}.png" for number in range(20)]
        (self.place / "images").mkdir(exist_ok=True)
        for number, name in enumerate(names):
            shade = (number * 9, 0, 99 * (variant == OTHER_FILE and number == 3))
            Image.new("RGB", (4, 4), shade).save(self.place / "images" / name)
        np.savez(self.place / "features.npz", file_name=names, features=np.eye(20))
        rows = [
            f"{name},{toy_caption(n + (variant == OTHER_FLAGS))}" for n, name in enumerate(names)
        ]
        captions = self._write("captions.csv", "\n".join(["image,caption", *rows]))
        return [
            *("tfrecords_builder", f"--captions={captions}", f"--images={self.place / 'images'}"),
            *(f"--features={self.place / 'features.npz'}", f"--output_dir={self.out}"),
        ]

    def _write(self, name, text):
        (self.place / name).write_text(text)
        return self.place / name

    def _study(self, site="state"):
        study = {"lesions": [{"kind": "dropout", "site": site, "strengths": [0.6]}], "patients": 2}
        return f"--lesions={self._write('study.yaml', yaml.safe_dump(study))}"

    def _run(self, fixture, variant):
        """In the variant with another file, it is as if the run had been trained again."""
        run = shutil.copytree(self.fixture(fixture), self.place / "run", dirs_exist_ok=True)
        if variant == OTHER_FILE:
            with np.load(run / "checkpoints/best.npz") as arrays:
                changed = {k: -v if k.endswith("kernel") else v for k, v in arrays.items()}
            np.savez(run / "checkpoints/best.npz", **changed)
        return f"--workdir={run}", f"--output_dir={self.out}"


NAMES = [name for name in vars(Commands) if not name.startswith("_")]


@pytest.fixture(scope="module")
def dots_run(tmp_path_factory):
    from tfdegen.jobs.train import train

    workdir = tmp_path_factory.mktemp("dots")
    changes = ["training={steps: 1, batch_size: 2, validation_examples: 2}"]
    train(config.load("shapeworld/most", changes), workdir)
    return workdir


@pytest.fixture(scope="module")
def naming_run(tmp_path_factory):
    from tfdegen.jobs.train import train

    workdir = tmp_path_factory.mktemp("naming")
    changes = ["training={steps: 1, batch_size: 2, validation_examples: 2}"]
    changes += ["data={nouns: 200, other_words: 20}", "model={meaning_size: 16, units: 8}"]
    train(config.load("clinic/naming", changes), workdir)
    return workdir


@pytest.fixture(scope="module")
def speaker_run(demo):
    return demo / "clinic"


class Killed(BaseException):
    pass


def execute(command, out, kill_at=None):
    """Returns the status and the number of changes to folders, or None and 0 if it was killed.

    A kill keeps the folder as it was just before that change, so that no clean-up counts.
    """
    changes, frozen, lock = itertools.count(), out.with_name("frozen"), threading.Lock()

    def watched(original):
        def change(path, *rest, **options):
            with lock:
                if Path(path).is_relative_to(out) and next(changes) == kill_at:
                    # Another thread's temporary file may go meanwhile.
                    with contextlib.suppress(shutil.Error):
                        shutil.copytree(out, frozen)
                    raise Killed
                return original(path, *rest, **options)

        return change

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        is_builder = command[0] == "tfrecords_builder"
        status = tfrecords_builder.cli.main(command[1:]) if is_builder else cli.main(command)
    if not frozen.exists():
        return status, next(changes)
    shutil.rmtree(out)
    frozen.rename(out)
    return None, 0


def results(out, planted=()):
    """Each file that is not the user's, without what depends on the clock or on the process."""
    found = {}
    for path in out.rglob("*"):
        name = path.relative_to(out).as_posix()
        if not path.is_file() or RECORD in path.parts or "tfevents" in name or name in planted:
            continue
        found[name] = data = path.read_bytes()
        if name.endswith(".npz"):
            with np.load(io.BytesIO(data)) as arrays:
                found[name] = {k: v.tobytes() for k, v in arrays.items() if k != "progress"}
        elif path.name == "history.json":
            found[name] = [entry | {"seconds": 0} for entry in json.loads(data)]
        elif path.name == "variables.index":
            from tensorflow import train

            reader = train.load_checkpoint(str(path.with_suffix("")))
            keys = [key for key in reader.get_variable_to_shape_map() if "VARIABLE_VALUE" in key]
            found[name] = {key: reader.get_tensor(key).tobytes() for key in keys}
        elif name.endswith(".pb") or path.name.startswith("variables.data"):
            found[name] = b""
    # Of an export, only the newest version, whatever its number.
    if versions := [int(path.parent.name) for path in out.glob("*/saved_model.pb")]:
        newest = f"{max(versions)}/"
        return {n.removeprefix(newest): each for n, each in found.items() if n.startswith(newest)}
    return found


@pytest.mark.parametrize("seed", range(HISTORIES))
@pytest.mark.parametrize("name", NAMES)
def test_any_history_ends_as_a_fresh_folder_or_is_refused(name, seed, tmp_path, request):
    chance, commands = random.Random(f"{name} {seed}"), Commands(tmp_path, request)
    command, out = getattr(commands, name), commands.out
    other, fresh = (OTHER_FILE, OTHER_FLAGS)[seed % 2], {}
    for variant in (other, FIRST):
        status, changes = execute(command(variant), out)
        assert status == 0
        fresh[variant], outputs = results(out), sorted(results(out))
        shutil.rmtree(out)
    assert fresh[FIRST] != fresh[other]

    planted, begun, in_the_way, history = {}, set(), False, []

    def plant(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(planted.setdefault(path.relative_to(out).as_posix(), "[1]"))
        history.append(f"plant {path.relative_to(out)}")

    first, second = chance.sample([FIRST, other], 2)
    steps = [(first, False), (second, True), (second, False)]
    steps += chance.choices([*steps, (first, True)], k=min(seed, 3))
    for variant, is_killed in [(first, True), *chance.sample(steps, len(steps))]:
        for folder in [out, *(each for each in out.glob("[!.]*") if each.is_dir())]:
            plant(folder / chance.choice(["notes.txt", "filled.csv", ".partial-x"]))
        if chance.random() < 0.15 and name != "export":
            # A damaged shard of records is mended, since no one edits those.
            plant(out / chance.choice([each for each in outputs if "tfrecord" not in each]))
            in_the_way = True
        kill_at = chance.randrange(changes) if is_killed else None
        status, _ = execute(command(variant), out, kill_at)
        history.append(f"variant {variant}, killed at {kill_at}: status {status}")
        assert {each: (out / each).read_text() for each in planted} == planted, history
        if status == 0:
            expected = {key: value for key, value in fresh[variant].items() if key not in planted}
            assert results(out, planted) == expected, history
        elif status is not None:
            assert status == 2, history
            # Resuming needs no flag, and `--overwrite` minds only the user's files.
            assert in_the_way or (begun - {variant} and "overwrite" not in name), history
        if status != 2:
            begun.add(variant)


def test_every_command_that_writes_a_folder_is_here(tfdegen):
    writes = re.compile(r"^  --(output|export)_dir:", re.MULTILINE)
    writers = {name for name in cli.COMMANDS if writes.search(tfdegen(name, "--help")[1])}
    assert writers - {"serve"} <= set(NAMES)
