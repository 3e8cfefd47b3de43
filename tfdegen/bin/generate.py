"""Writes one split of a ShapeWorld data set into OUTPUT_DIR/SPLIT.

The same data set, seed and split always give the same examples. If a run is interrupted, the same
command resumes it."""

from pathlib import Path

from absl import flags

from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "dataset", None, "A bundled name or a YAML file.", required=True, flag_values=values
    )
    flags.DEFINE_string(
        "split", "train", "train, validation, test or withheld.", flag_values=values
    )
    flags.DEFINE_integer(
        "count", 1000, "Examples to write; up to 100 million.", 1, flag_values=values
    )
    flags.DEFINE_integer("seed", 0, "Another seed gives other examples.", flag_values=values)
    flags.DEFINE_enum(
        "format",
        "png",
        ["png", "tfrecord", "numpy", "coco", "html", "sheet"],
        "Each also writes metadata.jsonl. coco implies --true_only; html is a gallery; sheet is "
        "for people to write captions in.",
        case_sensitive=False,
        flag_values=values,
    )
    flags.DEFINE_bool(
        "paired", False, "Show each caption with a true and a false image.", flag_values=values
    )
    flags.DEFINE_bool("true_only", False, "Write only true captions.", flag_values=values)
    flags.DEFINE_enum(
        "realizer", "builtin", ["builtin", "ace"], "What writes the English.", flag_values=values
    )
    flags.DEFINE_string("grammar", None, "ACE's compiled grammar image.", flag_values=values)
    flags.DEFINE_bool(
        "overwrite", False, "Replace the files that this command wrote before.", flag_values=values
    )
    options.define(values, "output_dir", "set")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import generate

    if (values.realizer == "ace") != bool(values.grammar):
        raise UserError("--realizer=ace and --grammar=FILE go together; give both, or neither")
    folder = generate.generate(
        values.dataset,
        Path(values.output_dir),
        split=values.split,
        count=values.count,
        seed=values.seed,
        file_format=values.format,
        true_only=values.true_only,
        assignments=values.set + ["captions.paired=true"] * values.paired,
        ace_grammar=options.path(values.grammar),
        overwrite=values.overwrite,
    )
    print(f"{values.count:,} examples are in {folder}")
