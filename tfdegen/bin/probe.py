"""Tests any vision-language model on minimal pairs, and writes results.json and report.html.

Give one of --model, --workdir, --predictions and --export. With --threshold, the exit status is 1
if the model falls short. Scores are saved as they come, and the same command resumes."""

import contextlib
import sys
from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options
from tfdegen.errors import UserError

_STRINGS = {
    "model": "A Hugging Face name or folder; a .keras file; MODULE:FUNCTION, from uint8 images "
    "[N, H, W, 3] and N sentences to N scores; or a control: oracle, color_blind or caption_only.",
    "workdir": "A run of the agreement task.",
    "predictions": "A table of file_name and score, for an exported suite.",
    "baseline": "A second model of any of those kinds, or an earlier probe, to compare with.",
    "suite": "An exported suite or an earlier probe, whose settings to use.",
}
_NAMED_ON_THE_TERMINAL = 5


def define_flags(values: flags.FlagValues) -> None:
    for name, text in _STRINGS.items():
        flags.DEFINE_string(name, None, text, values)
    flags.DEFINE_bool("export", False, "Write the suite's images and captions instead.", values)
    flags.DEFINE_list("phenomena", None, "Only these, with commas between.", values)
    flags.DEFINE_integer("count", None, "Pairs for each phenomenon; 200.", 1, flag_values=values)
    flags.DEFINE_integer("seed", None, "Another seed gives other pairs.", flag_values=values)
    flags.DEFINE_integer("batch_size", 64, "Images in one call.", 1, flag_values=values)
    flags.DEFINE_enum(
        "measure",
        None,
        ["accuracy", "ranking"],
        "To report, compare and gate by. By default ranking, if 0.5 does not divide the scores.",
        values,
    )
    flags.DEFINE_float(
        "threshold", None, "What the measure must be in every phenomenon.", 0, 1, flag_values=values
    )
    options.define(values, "output_dir", "set", "lesion", "columns", "json", "prompt", "dtype")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen import lesion
    from tfdegen.formats import schema
    from tfdegen.jobs import probe
    from tfdegen.models import open_model
    from tfdegen.probing import exporting, report
    from tfdegen.shapeworld.generation.suites import Suite

    models = [name for name in (values.model, values.workdir, values.predictions) if name]
    if len(models) + values.export != 1:
        raise UserError("give one of --model, --workdir, --predictions and --export")
    if values.threshold is not None and not values.threshold >= 0:
        raise UserError("--threshold must be a number from 0 to 1")
    if values.workdir:
        options.trained(values.workdir)
    if values.predictions and not Path(values.predictions).is_file():
        raise UserError(f"there is no file {values.predictions}; correct --predictions")
    document = exporting.read_suite(Path(values.suite)) if values.suite else {}
    chosen = {"pairs": values.count, "seed": values.seed, "phenomena": values.phenomena}
    document |= {key: value for key, value in chosen.items() if value is not None}
    schema.override(document, values.set)
    suite, output_dir = schema.build(Suite, document, "the suite"), Path(values.output_dir)
    if values.export:
        folder = exporting.export(suite, output_dir)
        images = 2 * suite.pairs * len(suite.phenomena)
        if values.json:
            binary.print_json({"folder": str(folder), "images": images})
        else:
            print(f"{images:,} images and their metadata.jsonl are in {folder}")
        return
    # The prints of a user's model would spoil --json.
    with contextlib.redirect_stdout(sys.stderr):
        setup = options.model_setup(values)
        result = probe.probe(
            open_model(values.model, **setup) if setup else models[0],
            output_dir,
            suite,
            baseline=values.baseline,
            threshold=values.threshold,
            batch_size=values.batch_size,
            lesion=lesion.choose(values.lesion, None, None),
            measure=values.measure,
            columns=values.columns,
        )
    if values.json:
        binary.print_json(result)
    else:
        print(f"{report.summary_table(result)}\n\nThe report is {output_dir / 'report.html'}")
    for problem in report.problems(result, _NAMED_ON_THE_TERMINAL):
        print(problem, file=sys.stderr)
    if result["passed"] is False:
        reason = ", ".join(result["below_threshold"]) or "the predictions are incomplete"
        print(
            f"tfdegen probe: failed the threshold of {values.threshold:g}: {reason}",
            file=sys.stderr,
        )
        raise SystemExit(1)
