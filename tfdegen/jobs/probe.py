"""Tests a model on minimal pairs, and writes the report; or exports the pairs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.jobs import probe_models
from tfdegen.jobs.probe_models import Function, Predictions, Tests
from tfdegen.lesion import Condition, Lesions
from tfdegen.reporting import findings, tables
from tfdegen.scoring import pairs as pair_scores
from tfdegen.shapeworld.generation import folders, suites
from tfdegen.shapeworld.generation.suites import Suite
from tfdegen.shapeworld.world import rendering
from tfdegen.store import files

FORMAT_VERSION = 1
_SUITE = "suite.json"
_MEASURES = ("accuracy", "pair_accuracy", "ranking", "yes_bias", "pairs")
_COMPARED = ("accuracy", "baseline", "difference", "p_value")
_PROBLEMS = {
    "missing": "with no prediction",
    "duplicate": "with several predictions",
    "unknown": "that the suite does not have",
}
_FAILURES_SHOWN = 2
Result = dict[str, Any]


def probe(
    model: str | Function,
    output_dir: Path,
    suite: Suite | None = None,
    *,
    baseline: str | Function | None = None,
    threshold: float | None = None,
    batch_size: int = 64,
    lesion: Lesions = None,
) -> Result:
    """Returns what `results.json` holds. The lesion is the model's, and never the baseline's."""
    suite, lesion = suite or Suite(), Condition.of(lesion)
    name = probe_models.name_of(model) + ("" if lesion.is_intact else f" ({lesion})")
    request = {
        "format_version": FORMAT_VERSION,
        "models": [name, baseline and probe_models.name_of(baseline)],
        "lesion": schema.as_document(lesion.first if len(lesion.lesions) == 1 else lesion),
        "suite": schema.as_document(suite),
    }
    ask = probe_models.load(model, batch_size, lesion)
    ask_baseline = probe_models.load(baseline, batch_size, Condition()) if baseline else None
    tests = suites.generate(suite)
    record, outputs = output_dir / "probe.json", ["results.json", "results.csv", "report.html"]
    with files.exclusive(output_dir):
        # A new folder is claimed last, so that a probe that fails can be mended and tried again.
        if any((output_dir / name).exists() for name in (record.name, *outputs)):
            files.claim(record, request, outputs)
        ours = ask(tests)
        result = {"suite": request["suite"], **_summary(name, ours, tests)}
        if baseline and ask_baseline:
            theirs = ask_baseline(tests)
            result["baseline"] = _summary(probe_models.name_of(baseline), theirs, tests)
            result["comparison"] = _by_phenomenon(pair_scores.compare, tests, ours, theirs)
        result |= _verdict(result, threshold)
        files.claim(record, request, outputs)
        files.write_json(output_dir / "results.json", result)
        files.write_text(output_dir / "results.csv", tables.as_csv(_rows(result)))
        _write_report(output_dir / "report.html", result, ours, tests)
    return result


def export(suite: Suite, output_dir: Path) -> Path:
    """Writes the images and their metadata, as Hugging Face's `imagefolder` reads them."""
    tests, folder = suites.generate(suite), output_dir / "test"
    request = {"format_version": FORMAT_VERSION, "suite": schema.as_document(suite)}
    with files.exclusive(output_dir):
        files.claim(output_dir / _SUITE, request, [folder.name])
        if folder.exists():
            return folder
        with files.replacing(folder) as partial:
            partial.mkdir()
            lines = []
            for phenomenon, pairs in tests.items():
                for row, world in enumerate(pairs.worlds.to_records()):
                    image = pairs.images(slice(row, row + 1))[0]
                    (partial / pairs.names[row]).write_bytes(rendering.png(image))
                    entry = {
                        "file_name": pairs.names[row],
                        "name": pairs.names[row],  # `imagefolder` turns file_name into an image
                        "caption": pairs.captions[row],
                        "agreement": float(pairs.labels[row]),
                        "phenomenon": phenomenon,
                        "pair": row // 2,
                        "world": world,
                    }
                    lines.append(json.dumps(entry) + "\n")
            files.write_text(partial / folders.METADATA, "".join(lines))
    return folder


def read_suite(folder: Path) -> dict[str, Any]:
    """The settings of an exported suite, from its folder or from the `test` folder in it."""
    path = next((f / _SUITE for f in (folder, folder.parent) if (f / _SUITE).is_file()), None)
    if path is None:
        raise UserError(f"{folder} has no {_SUITE}; give the --output_dir of probe --export")
    document = read_json(path)
    files.check_format_version(document, FORMAT_VERSION, path)
    return schema.as_document(schema.build(Suite, document.get("suite"), path))


def summary_table(result: Result) -> str:
    measures = [*_MEASURES, *(_COMPARED[1:] if "baseline" in result else ())]
    return tables.as_text(_table(result, measures, intervals=False))


def problems(result: Result, most: int | None = None) -> list[str]:
    """A sentence for each kind of image that a file of predictions got wrong, with their names."""
    return [
        f"{model['model']}: left out {len(model[key]):,} images {meaning}: "
        + ", ".join(map(tables.label, model[key][:most]))
        + (", ..." if most and len(model[key]) > most else "")
        for model in filter(None, (result, result.get("baseline")))
        for key, meaning in _PROBLEMS.items()
        if model[key]
    ]


def _summary(name: str, predictions: Predictions, tests: Tests) -> Result:
    named = {key: getattr(predictions, key) for key in _PROBLEMS}
    return {"model": name, **_by_phenomenon(pair_scores.score, tests, predictions), **named}


def _by_phenomenon(measure: Any, tests: Tests, *models: Predictions) -> Result:
    columns = {
        name: [*(model.scores[name] for model in models), pairs.labels]
        for name, pairs in tests.items()
    }
    return {
        "phenomena": {name: measure(*arrays) for name, arrays in columns.items()},
        "overall": measure(*map(np.concatenate, zip(*columns.values(), strict=True))),
    }


def _verdict(result: Result, threshold: float | None) -> Result:
    if threshold is None:
        return {"threshold": None, "below_threshold": [], "passed": None}
    below = [
        name
        for name, scores in result["phenomena"].items()
        if scores["accuracy"] is not None and scores["accuracy"] < threshold
    ]
    # Or a model could pass by answering only what it is sure of.
    passed = not (below or result["missing"] or result["duplicate"])
    return {"threshold": threshold, "below_threshold": below, "passed": passed}


def _rows(result: Result) -> list[Result]:
    def scores(part: Result) -> dict[str, Result]:
        return {**part["phenomena"], "overall": part["overall"]}

    rows = [{"phenomenon": name, **values} for name, values in scores(result).items()]
    for row in rows if "baseline" in result else ():
        theirs = scores(result["baseline"])[row["phenomenon"]]
        row |= {f"baseline{end}": theirs[f"accuracy{end}"] for end in ("", "_low", "_high")}
        row |= scores(result["comparison"])[row["phenomenon"]]
    return rows


def _table(result: Result, measures: Sequence[str], intervals: bool = True) -> tables.Table:
    return tables.build(_rows(result), {"phenomenon": "Phenomenon"}, measures, intervals)


def _write_report(path: Path, result: Result, predictions: Predictions, tests: Tests) -> None:
    text = "A model that ignores the image gets an accuracy of 0.5, and a pair accuracy of 0."
    if result["threshold"] is not None:
        below = ", ".join(result["below_threshold"]) or "none"
        text += f" Below the threshold of {result['threshold']:g}: {below}."
    sections = [findings.Section("Results", text, _table(result, _MEASURES), _MEASURES)]
    if "baseline" in result:
        text = f"The baseline is {result['baseline']['model']}."
        sections.append(
            findings.Section("Comparison", text, _table(result, _COMPARED), _COMPARED[2:])
        )
    if named := problems(result):
        sections.append(findings.Section("Left out", "None counts as wrong.", items=named))
    cards = [
        card
        for name, pairs in tests.items()
        for card in _failures(name, pairs, predictions.scores[name])
    ]
    text = "Each phenomenon's worst pairs, with the model's scores." if cards else "There are none."
    sections.append(findings.Section("Failures", text, cards=cards))
    suite = result["suite"]
    method = (
        f"{suite['pairs']:,} minimal pairs for each phenomenon, seed {suite['seed']}. A pair is "
        "one caption, true of one image and false of its near twin. A score above 0.5 is a yes. "
        "Brackets hold 95% intervals, which resample pairs."
    )
    findings.write_findings(path, f"Probe of {result['model']}", method, sections)


def _failures(name: str, pairs: suites.Pairs, scores: np.ndarray) -> list[findings.Card]:
    both = pair_scores.rightness(scores, pairs.labels).reshape(-1, 2).prod(axis=1)
    order = np.argsort(pair_scores.margins(scores, pairs.labels), kind="stable")
    cards = []
    for pair in order[both[order] == 0][:_FAILURES_SHOWN]:
        rows = np.array(sorted((2 * pair, 2 * pair + 1), key=lambda row: not pairs.labels[row]))
        pictures = [
            findings.Picture(rendering.png(image), pairs.labels[row], f"{scores[row]:.2f}")
            for row, image in zip(rows, pairs.images(rows), strict=True)
        ]
        cards.append(findings.Card(f"{name}, pair {pair}", pairs.captions[2 * pair], pictures))
    return cards
