"""Scores many lesions, and writes results.csv, Table 1 and report.html. Run it again to resume."""

from pathlib import Path

from absl import flags

from tfdegen import machine
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("workdir", None, "Runs or folders of runs, with commas between.", values)
    options.define_model(values)
    flags.DEFINE_string(
        "lesions",
        None,
        "A bundled list or a YAML file; by default the paper's rates, or for --model `pretrained`.",
        values,
    )
    options.define(values, "output_dir", "split", "count", "seed", "beam_size")
    options.define(values, "evaluation", "meteor")
    flags.DEFINE_bool("match", True, "--nomatch skips the search behind matched.csv.", values)
    flags.DEFINE_multi_string(
        "pair", [], "Two conditions for differences.csv, as 'dropout 0.2 vs intact'.", values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import read_study
    from tfdegen.store import grids

    study = read_study(values.lesions or ("pretrained" if values.model else "dropout"))
    output_dir = Path(values.output_dir)
    pairs = [tuple(pair.split(" vs ")) for pair in values.pair]
    if any(len(pair) != 2 for pair in pairs):
        raise UserError("write each pair as --pair='dropout 0.2 vs intact'")
    if options.has_model(values):
        workdirs = [options.model(values, values.evaluation)]
    else:
        machine.expect_streams()
        runs = map(options.trained, grids.find(map(Path, values.workdir)))
        workdirs = [options.pronounced(values, each) for each in runs]

    from tfdegen.jobs.sweep import sweep
    from tfdegen.reporting.sweep_report import summary_table

    rows = sweep(
        workdirs,
        output_dir,
        study,
        split=values.split,
        count=values.count,
        seed=values.seed or 0,
        beam_size=values.beam_size,
        data_dir=options.path(values.data_dir),
        evaluation=values.evaluation,
        meteor=values.meteor,
        match=values.match,
        pairs=pairs,
    )
    if rows:
        print(f"{summary_table(rows)}\n\nThe report is {output_dir / 'report.html'}")
