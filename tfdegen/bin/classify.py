"""Cross-validates a screen on your labelled transcripts, with and without a lesioned cohort.

This is a research tool, and diagnoses no one."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "labels",
        None,
        "A table with the columns file and label, and speaker if anyone has several files. Paths "
        "start from its folder.",
        values,
        required=True,
    )
    flags.DEFINE_string("synthetic", None, "Also learn from this `tfdegen cohort` folder.", values)
    flags.DEFINE_multi_string(
        "unlabelled", [], "Also learn from this transcript, or folder of them.", values
    )
    flags.DEFINE_list(
        "control", [], "The healthy group's labels, if not control, healthy, 0 or the like.", values
    )
    flags.DEFINE_string(
        "output_dir", None, "Also write the results and the learning curve here.", values
    )
    flags.DEFINE_string(
        "workdir",
        None,
        "A run to give the perplexities, intact and with --lesion (by default dropout of 0.2). "
        "Without one, word pairs are learnt in each fold.",
        values,
    )
    flags.DEFINE_integer("shuffles", 99, "Runs with shuffled labels.", 1, 100_000, values)
    flags.DEFINE_integer("seed", 0, "Of the folds and the shuffles.", 0, 2**63 - 1, values)
    options.define(values, "model", "lesion", "columns", "json", *options.TRANSCRIPTS)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.formats.tables import Choice
    from tfdegen.jobs.classify import classify
    from tfdegen.lesion import choose
    from tfdegen.reporting import screen_report

    result = classify(
        Path(values.labels),
        synthetic=options.path(values.synthetic),
        unlabelled=[Path(path) for path in values.unlabelled],
        output_dir=options.path(values.output_dir),
        control=values.control,
        lesion=choose(values.lesion, None, None) if values.lesion else None,
        model=options.model(values) if values.workdir or values.model else None,
        shuffles=values.shuffles,
        seed=values.seed,
        columns=Choice.parse("--columns", values.columns),
        participant=values.participant,
        language=values.language,
        gem=values.gem,
    )
    if values.json:
        binary.print_json(result)
    else:
        print(screen_report.as_text(result))
