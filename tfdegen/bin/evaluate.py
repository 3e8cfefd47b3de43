"""Scores a run or a pretrained model on a split, intact or lesioned, with 95% intervals."""

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define(values, "split", "count", "beam_size", "json")
    options.define(values, "evaluation", "meteor", *options.LESION)
    flags.DEFINE_string(
        "answers", None, "A new CSV file, for each caption or other answer.", values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.model(values, values.evaluation)

    from tfdegen import models
    from tfdegen.jobs.evaluate import evaluate
    from tfdegen.lesion import with_sites
    from tfdegen.reporting import tables

    model = models.load(workdir, options.path(values.data_dir))
    split, scores = evaluate(
        model,
        values.split,
        lesion,
        beam_size=values.beam_size,
        count=values.count,
        evaluation=values.evaluation,
        meteor=values.meteor,
        answers_file=options.path(values.answers),
    )
    notes = model.notes()
    if values.json:
        binary.print_json({**scores, **({"notes": notes} if notes else {})})
        return
    state = [] if notes and lesion.is_intact else [with_sites(str(lesion))]
    heading = ", ".join([model.name, f"{split} split", *notes, *state])
    print(f"{heading}\n\n{tables.as_text(tables.of_scores(scores, model.traits()))}")
