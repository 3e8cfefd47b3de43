"""Tests a model on minimal pairs, and writes the report."""

import functools
from collections.abc import Sequence
from pathlib import Path

from tfdegen.formats import schema
from tfdegen.formats.tables import Choice
from tfdegen.lesion import Condition, Lesions
from tfdegen.probing import report, requests, results, scorers
from tfdegen.probing.asking import Interview
from tfdegen.probing.scorers import REQUEST, RESULTS, SCORES, Probed
from tfdegen.reporting import tables
from tfdegen.shapeworld.generation import suites
from tfdegen.shapeworld.generation.suites import Suite

_TABLE, _PAGE = "results.csv", "report.html"
_FORMAT_1_OUTPUTS = (RESULTS, _TABLE, _PAGE)
_OUTPUTS = (*_FORMAT_1_OUTPUTS, SCORES)


def probe(
    model: Probed,
    output_dir: Path,
    suite: Suite | None = None,
    *,
    baseline: Probed | None = None,
    threshold: float | None = None,
    batch_size: int = 64,
    lesion: Lesions = None,
    measure: str | None = None,
    columns: Sequence[str] = (),
) -> results.Result:
    """Tests a model, or resumes a probe of it.

    Args:
        model: a function from images and sentences to scores, a `Model`, or a name as
            `tfdegen probe` takes it.
        output_dir: gets the scores, the results and the report.
        suite: by default, 200 pairs of every phenomenon.
        baseline: another model, or an earlier probe's folder, to compare with.
        threshold: what the model's measure must reach in every phenomenon to pass.
        batch_size: the most images in one call.
        lesion: the model's, and never the baseline's.
        measure: "accuracy" or "ranking"; by default, ranking if 0.5 does not divide the scores.
        columns: COLUMN=HEADER, where a file of scores leaves them in doubt.

    Returns:
        What `results.json` holds.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = probe("color_blind", Path(folder), Suite(10, phenomena=("color", "shape")))
    >>> {name: scores["accuracy"] for name, scores in result["phenomena"].items()}
    {'color': 0.5, 'shape': 1.0}
    """
    suite, lesion = suite or Suite(), Condition.of(lesion)
    choice = Choice.parse("--columns", columns)
    name = scorers.name_of(model) + ("" if lesion.is_intact else f" ({lesion})")
    request = {
        "models": [name, scorers.name_of(baseline) if baseline else None],
        "lesion": schema.as_document(lesion.first if len(lesion.lesions) == 1 else lesion),
        "suite": schema.as_document(suite),
    }
    score = scorers.load(model, lesion, choice)
    score_baseline = scorers.load(baseline, Condition(), choice) if baseline else None
    phenomena = suites.generate(suite)
    with requests.claim(output_dir / REQUEST, request, _OUTPUTS, _FORMAT_1_OUTPUTS) as output:
        interview = functools.partial(Interview, phenomena, batch_size, output, results=_OUTPUTS)
        # A baseline is mostly a file or an earlier probe, whose faults are then found at once.
        theirs = score_baseline(interview("baseline")) if score_baseline else None
        ours = score(interview("model"))
        result = {"suite": request["suite"], **results.summary(name, ours, phenomena, measure)}
        if baseline and theirs:
            result["baseline"] = results.summary(
                scorers.name_of(baseline), theirs, phenomena, measure
            )
            result["comparison"] = results.comparison(result, ours, theirs, phenomena)
        result |= results.verdict(result, threshold)
        requests.write(output, REQUEST, request)
        # This marks a finished probe, so it goes first and comes back last.
        output.remove(RESULTS)
        output.write_text(SCORES, tables.as_csv(results.score_rows(phenomena, ours)))
        output.write_text(_TABLE, tables.as_csv(results.rows(result)))
        with output.replacing(_PAGE) as path:
            report.write(path, result, ours, phenomena)
        output.write_json(RESULTS, result)
    return result
