"""Times each command with its start-up, on a usual input and on one ten times the size.

python -m benchmarks.commands DEMO_RUN PHOTOGRAPH_RUN IMAGES COCO_CAPTIONS
"""

import collections
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tabulate

from benchmarks import whole

_FORMATS = ("png", "tfrecord", "numpy", "coco", "html", "sheet")
Command = tuple[str, str, list[object]]


def _write_scoring_files(source: Path, folder: Path, copies: int) -> int:
    """Each image's first caption is the result, and the rest are its references."""
    texts = collections.defaultdict(list)
    for entry in json.loads(source.read_text(encoding="utf-8"))["annotations"]:
        texts[entry["image_id"]].append(entry["caption"])
    images = list(texts.values()) * copies
    results = [{"image_id": f"{n}.jpg", "caption": each[0]} for n, each in enumerate(images)]
    lines = [
        f"{n}.jpg#{k}\t{' '.join(text.split())}\n"
        for n, each in enumerate(images)
        for k, text in enumerate(each[1:])
    ]
    (folder / "results.json").write_text(json.dumps(results))
    (folder / "references.txt").write_text("".join(lines), encoding="utf-8")
    return len(images)


def _commands(
    demo: Path, captioner: Path, images: Path, captions: Path, out: Path, scale: int
) -> Iterator[Command]:
    for name in _FORMATS:
        count = 1000 * scale
        flags = [f"--format={name}", f"--count={count}", f"--output_dir={out / name}"]
        yield f"generate {name}", f"{count:,}", ["generate", "--dataset=relational", *flags]
    yield "judge", f"{1000 * scale:,}", ["judge", f"--data_dir={out / 'png'}"]
    count = _write_scoring_files(captions, out, scale)
    score = ["score", f"--references={out / 'references.txt'}", f"--results={out / 'results.json'}"]
    yield "score", f"{count:,}", [*score]
    yield "score --nometeor", f"{count:,}", [*score, "--nometeor"]
    flags = ["--model=oracle", f"--count={200 * scale}", f"--output_dir={out / 'probe'}"]
    yield "probe", f"{200 * scale:,} pairs each", ["probe", *flags]
    flags = ["--lesions=sites", f"--patients={10 * scale}", f"--output_dir={out / 'cohort'}"]
    yield "cohort", f"{110 * scale:,}", ["cohort", f"--workdir={demo}", *flags]
    chats = sorted((out / "cohort" / "chat").glob("*.cha"))
    yield "analyze", f"{len(chats):,}", ["analyze", *chats]
    strengths = [number / (10 * scale) for number in range(10 * scale)]
    (out / "study.yaml").write_text(f"lesions: [{{kind: dropout, strengths: {strengths}}}]")
    flags = [f"--lesions={out / 'study.yaml'}", "--count=1000", f"--output_dir={out / 'sweep'}"]
    yield "sweep", f"{len(strengths)}", ["sweep", f"--workdir={demo}", *flags]
    yield "sweep, report only", f"{len(strengths)}", ["sweep", f"--workdir={demo}", *flags]
    yield "fit", f"{len(strengths)}", ["fit", f"--sweep_dir={out / 'sweep'}", chats[-1]]
    pictures = sorted(images.glob("*.jpg"))[: scale**2]
    yield "caption", f"{len(pictures)}", ["caption", f"--workdir={captioner}", *pictures]


def main(demo: Path, captioner: Path, images: Path, captions: Path) -> None:
    rows: dict[str, list[object]] = collections.defaultdict(list)
    rows["--help"] = ["", whole.run("tfdegen", "train", "--help").seconds]
    mistake = ["train", "--config=shapeworld/demo", "--workdir=unused", "--set=model.unit=1"]
    rows["config error"] = ["", whole.run("tfdegen", *mistake, status=2).seconds]
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as out:
            for name, size, words in _commands(demo, captioner, images, captions, Path(out), scale):
                usage = whole.run("tfdegen", *words)
                rows[name] += [size, usage.seconds, usage.gigabytes]
    table = [[name, *cells] for name, cells in rows.items()]
    print(tabulate.tabulate(table, ["Command", *["Size", "s", "GiB"] * 2], "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
