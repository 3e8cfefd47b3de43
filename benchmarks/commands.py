"""Times each command with its start-up, on a usual input and on one ten times the size.

python -m benchmarks.commands DEMO_RUN PHOTOGRAPH_RUN IMAGES COCO_CAPTIONS NAMING_RUN SPEAKER_RUN

The runs are of shapeworld/demo, a captioner of photographs, clinic/naming and clinic/speaker.
IMAGES has at least 100 JPEG files. It prints a table in Markdown.
"""

import base64
import collections
import csv
import dataclasses
import functools
import http.client
import json
import shutil
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import tabulate
from absl import flags

from benchmarks import whole
from benchmarks.whole import Usage
from tfdegen import binary
from tfdegen.errors import UserError

ARGUMENTS = "DEMO_RUN PHOTOGRAPH_RUN IMAGES COCO_CAPTIONS NAMING_RUN SPEAKER_RUN"
_CATEGORIES = ("correct", "semantic", "formal", "mixed", "unrelated", "nonword")
_NAMING_LESION = "--lesion=kind=noise,site=words,schedule=patient,strength=0.25"


@dataclasses.dataclass(frozen=True)
class Case:
    """`run` takes the bench and a size. With no `unit`, the command has only one size."""

    run: Callable[[Bench, int], Usage]
    unit: str = ""
    size: int = 1


CASES: dict[str, Case] = {}


@dataclasses.dataclass
class Bench:
    """The inputs, and a folder for the outputs of one scale."""

    scale: int
    folder: Path
    demo: Path
    captioner: Path
    images: Path
    captions: Path
    namer: Path
    speaker: Path
    done: dict[str, Usage] = dataclasses.field(default_factory=dict, init=False)

    def usage(self, name: str) -> Usage:
        if name not in self.done:
            self.done[name] = CASES[name].run(self, CASES[name].size * self.scale)
        return self.done[name]

    def output_of(self, name: str) -> Path:
        """The folder of a case that another needs."""
        self.usage(name)
        return self.folder / name

    def output_dir(self, name: str) -> str:
        return f"--output_dir={self.folder / name}"

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
        with (self.folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return self.folder / name

    def photographs(self, count: int) -> list[Path]:
        if len(found := sorted(self.images.glob("*.jpg"))) < count:
            raise UserError(f"{self.images} has under {count} .jpg files; give a larger folder")
        return found[:count]

    def transcripts(self) -> list[Path]:
        return sorted((self.output_of("cohort") / "chat").glob("*.cha"))


def _case(name: str, unit: str = "", size: int = 1) -> Callable[[Callable], Callable]:
    def add(run: Callable) -> Callable:
        CASES[name] = Case(run, unit, size)
        return run

    return add


_tfdegen = functools.partial(whole.run, "tfdegen")


def _steps(count: int) -> list[str]:
    return [f"--set=training.{key}={count}" for key in ("steps", "evaluate_every")]


@_case("--help")
def _help(bench: Bench, size: int) -> Usage:
    return _tfdegen("train", "--help")


@_case("demo")
def _demo(bench: Bench, size: int) -> Usage:
    """With little training, which `train` times."""
    return _tfdegen("demo", f"--workdir={bench.folder / 'demo'}", *_steps(20))


@_case("train", "Steps of `most`", 30)
def _train(bench: Bench, size: int) -> Usage:
    workdir = f"--workdir={bench.folder / 'train'}"
    return _tfdegen("train", "--config=shapeworld/most", workdir, *_steps(size))


@_case("compare", "Runs", 2)
def _compare(bench: Bench, size: int) -> Usage:
    for seed in range(size):
        record = shutil.copytree(bench.demo, bench.folder / "runs" / str(seed)) / "run.json"
        document = json.loads(record.read_text())
        document["config"]["seed"] = seed
        record.write_text(json.dumps(document))
    return _tfdegen("compare", bench.folder / "runs")


@_case("recover", "Steps", 30)
def _recover(bench: Bench, size: int) -> Usage:
    words = f"--workdir={bench.demo}", "--lesion=kind=pruning,strength=0.5"
    return _tfdegen("recover", *words, bench.output_dir("recover"), *_steps(size))


@_case("recover --treat", "Steps in each arm", 10)
def _treat(bench: Bench, size: int) -> Usage:
    words = f"--workdir={bench.namer}", _NAMING_LESION, "--treat=anchor,bench,goat", "--patients=1"
    return _tfdegen("recover", *words, bench.output_dir("therapy"), *_steps(size))


@_case("sites")
def _sites(bench: Bench, size: int) -> Usage:
    return _tfdegen("sites", f"--workdir={bench.demo}")


@_case("evaluate", "Scenes", 2000)
def _evaluate(bench: Bench, size: int) -> Usage:
    words = f"--workdir={bench.demo}", "--inference_dropout=0.2"
    return _tfdegen("evaluate", *words, f"--count={size}")


@_case("sweep", "Conditions of 1,000 scenes", 10)
def _sweep(bench: Bench, size: int) -> Usage:
    strengths, study = [number / size for number in range(size)], bench.folder / "study.yaml"
    study.write_text(f"lesions: [{{kind: dropout, strengths: {strengths}}}]")
    words = f"--workdir={bench.demo}", f"--lesions={study}", "--count=1000"
    return _tfdegen("sweep", *words, bench.output_dir("sweep"))


@_case("plot", "Conditions", 10)
def _plot(bench: Bench, size: int) -> Usage:
    return _tfdegen("plot", f"--sweep_dir={bench.output_of('sweep')}", bench.output_dir("plot"))


@_case("cohort", "Speakers", 110)
def _cohort(bench: Bench, size: int) -> Usage:
    words = f"--workdir={bench.demo}", "--lesions=sites", f"--patients={size // 11}"
    return _tfdegen("cohort", *words, bench.output_dir("cohort"))


@_case("name")
def _name(bench: Bench, size: int) -> Usage:
    return _tfdegen("name", f"--workdir={bench.namer}", _NAMING_LESION, "--json")


@_case("name --responses", "Sittings of 175", 10)
def _score_names(bench: Bench, size: int) -> Usage:
    """Each patient gives a third of the network's responses to other targets."""
    responses, rows = json.loads(bench.usage("name").output)["responses"], []
    targets, said = ([each[key] for each in responses] for key in ("target", "response"))
    for patient in range(size):
        for place, target in enumerate(targets):
            source = place if (place + patient) % 3 else (place + patient + 1) % len(said)
            rows.append([f"P{patient}", target, said[source]])
    table = bench.table("responses.csv", ["patient", "target", "response"], rows)
    return _tfdegen("name", f"--responses={table}")


@_case("examine", "Items in each test", 400)
def _examine(bench: Bench, size: int) -> Usage:
    return _tfdegen("examine", f"--workdir={bench.speaker}", "--lesion=broca", f"--count={size}")


@_case("fit", "Conditions", 10)
def _fit(bench: Bench, size: int) -> Usage:
    return _tfdegen("fit", f"--sweep_dir={bench.output_of('sweep')}", bench.transcripts()[-1])


@_case("fit --profiles", "Patients", 12)
def _fit_profiles(bench: Bench, size: int) -> Usage:
    """A run keeps its simulation, so this takes longer on the first use of a run."""
    generator = np.random.default_rng(0)
    shares = generator.dirichlet([8, 1, 1, 0.5, 0.5, 2], size)
    rows = [[f"P{n}", *counts] for n, counts in enumerate(generator.multinomial(175, shares))]
    table = bench.table("profiles.csv", ["patient", *_CATEGORIES], rows)
    return _tfdegen("fit", f"--workdir={bench.namer}", f"--profiles={table}")


@_case("analyze", "Transcripts", 110)
def _analyze(bench: Bench, size: int) -> Usage:
    return _tfdegen("analyze", *bench.transcripts())


@_case("classify", "Transcripts", 22)
def _classify(bench: Bench, size: int) -> Usage:
    paths = bench.transcripts()
    chosen = paths[: size * 5 // 11] + paths[-size * 6 // 11 :]
    rows = [[path, path.stem.partition("-")[0], path.stem] for path in chosen]
    table = bench.table("labels.csv", ["file", "label", "speaker"], rows)
    return _tfdegen("classify", f"--labels={table}")


def _score(options: Sequence[str], bench: Bench, size: int) -> Usage:
    """An image's first caption is the result, and the rest are its references."""
    texts = collections.defaultdict(list)
    for entry in json.loads(bench.captions.read_text(encoding="utf-8"))["annotations"]:
        texts[entry["image_id"]].append(" ".join(entry["caption"].split()))
    images = (list(texts.values()) * (size // len(texts) + 1))[:size]
    said = [(f"{n}.jpg", each[0]) for n, each in enumerate(images)]
    written = [(f"{n}.jpg", text) for n, each in enumerate(images) for text in each[1:]]
    results = bench.table("results.csv", ["image_id", "caption"], said)
    references = bench.table("references.csv", ["image", "caption"], written)
    return _tfdegen("score", f"--references={references}", f"--results={results}", *options)


def _generate(name: str, bench: Bench, size: int) -> Usage:
    words = "--dataset=relational", f"--format={name}", f"--count={size}"
    return _tfdegen("generate", *words, bench.output_dir(f"generate --format={name}"))


CASES["score"] = Case(functools.partial(_score, []), "Images", 1000)
CASES["score --nometeor"] = Case(functools.partial(_score, ["--nometeor"]), "Images", 1000)
for _format in ("sheet", "tfrecord"):
    _run = functools.partial(_generate, _format)
    CASES[f"generate --format={_format}"] = Case(_run, "Examples", 1000)


@_case("judge", "Sentences", 1000)
def _judge(bench: Bench, size: int) -> Usage:
    return _tfdegen("judge", f"--data_dir={bench.output_of('generate --format=sheet')}")


@_case("collect", "Sentences", 1000)
def _collect(bench: Bench, size: int) -> Usage:
    scenes = bench.output_of("generate --format=sheet")
    (metadata,) = scenes.glob("*/metadata.jsonl")
    entries = map(json.loads, metadata.read_text().splitlines())
    header = ["file_name", "agreement", "caption"]
    rows = [(each["file_name"], int(each["agreement"]), each["caption"]) for each in entries]
    words = f"--sheet={bench.table('sheet.csv', header, rows)}", f"--data_dir={scenes}"
    return _tfdegen("collect", *words, "--author=the generator", bench.output_dir("collect"))


@_case("probe", "Pairs for each phenomenon", 200)
def _probe(bench: Bench, size: int) -> Usage:
    return _tfdegen("probe", "--model=oracle", f"--count={size}", bench.output_dir("probe"))


@_case("most", "Displays of each layout", 180)
def _most(bench: Bench, size: int) -> Usage:
    study = bench.folder / "most.yaml"
    study.write_text("lesions: [{kind: noise, site: features, strengths: [0, 0.1, 0.3, 1]}]")
    words = f"--workdir={bench.output_of('train')}", f"--lesions={study}", f"--count={size}"
    return _tfdegen("most", *words, bench.output_dir("most"))


@_case("tfrecords_builder", "Photographs", 10)
def _build(bench: Bench, size: int) -> Usage:
    rows = [(path.name, "A photograph.") for path in bench.photographs(size)]
    captions = bench.table("photographs.csv", ["image", "caption"], rows)
    words = f"--captions={captions}", f"--images={bench.images}", "--split=train"
    return whole.run("tfrecords_builder", *words, bench.output_dir("records"))


@_case("caption", "Photographs", 1)
def _caption(bench: Bench, size: int) -> Usage:
    return _tfdegen("caption", f"--workdir={bench.captioner}", *bench.photographs(size))


@_case("export")
def _export(bench: Bench, size: int) -> Usage:
    folder = bench.folder.parent / "export"
    return _tfdegen("export", f"--workdir={bench.captioner}", f"--export_dir={folder}")


@_case("serve", "Requests", 3)
def _serve(bench: Bench, size: int) -> Usage:
    def client(announcement: str) -> None:
        address = urllib.parse.urlsplit(announcement.split()[-1])
        connection = http.client.HTTPConnection(address.netloc)
        for path in bench.photographs(size):
            instance = {"image": {"b64": base64.b64encode(path.read_bytes()).decode()}}
            request = {"signature_name": "from_image", "instances": [instance]}
            connection.request("POST", address.path, json.dumps(request))
            if "predictions" not in (reply := json.load(connection.getresponse())):
                raise RuntimeError(f"the server answered {reply}")
        connection.close()

    folder = bench.folder.parent / "export"
    if not folder.exists():
        bench.usage("export")
    return _tfdegen("serve", f"--export_dir={folder}", "--port=0", client=client)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("commands", None, "Which to time, as `fit` or 'fit --profiles'.", values)
    flags.DEFINE_list("scales", ["1", "10"], "Multiples of the usual size.", values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if len(arguments) != len(ARGUMENTS.split()):
        raise UserError(f"give {ARGUMENTS}")
    if unknown := set(values.commands or ()) - set(CASES):
        raise UserError(f"no command {unknown.pop()}; use {', '.join(CASES)}")
    paths, scales = [Path(each).resolve() for each in arguments], list(map(int, values.scales))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        benches = [Bench(each, Path(tempfile.mkdtemp(dir=scratch)), *paths) for each in scales]
        for name in values.commands or CASES:
            case = CASES[name]
            rows.append([f"`{name}`", case.unit])
            for bench in benches if case.unit else benches[:1]:
                used, size = bench.usage(name), f"{case.size * bench.scale:,}" * bool(case.unit)
                figures = f"{used.seconds:.1f}", f"{used.cpu_seconds:.1f}", f"{used.gigabytes:.2f}"
                rows[-1] += [size, *figures]
            rows[-1] += [""] * (2 + 4 * len(scales) - len(rows[-1]))
            print(*rows[-1], file=sys.stderr)
    heads = ["Command", "Size counts", *["Size", "s", "CPU s", "GiB"] * len(scales)]
    aligned = ["left"] * 2 + ["right"] * 4 * len(scales)
    print(tabulate.tabulate(rows, heads, "pipe", disable_numparse=True, colalign=aligned))


if __name__ == "__main__":
    sys.exit(binary.execute("python -m benchmarks.commands", sys.modules[__name__], sys.argv[1:]))
