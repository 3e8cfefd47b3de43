"""Scores a trained network on a split, intact or lesioned, with 95% intervals."""

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, "workdir", "split", "count", "data_dir", "beam_size", "json")
    options.define(values, *options.LESION)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.trained(values.workdir)

    from tfdegen.jobs.evaluate import evaluate
    from tfdegen.jobs.score import format_scores

    split, scores = evaluate(
        workdir,
        values.split,
        lesion,
        beam_size=values.beam_size,
        count=values.count,
        data_dir=options.path(values.data_dir),
    )
    if values.json:
        binary.print_json(scores)
    else:
        print(f"{workdir}, {split} split, {lesion}\n\n{format_scores(scores)}")
