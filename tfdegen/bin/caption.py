"""Describes image files. Prints a line for each: its path, a tab and its caption."""

from pathlib import Path

from absl import flags

from tfdegen.bin import options

ARGUMENTS = "IMAGE..."


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, "workdir", "beam_size", "weights", *options.LESION)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.trained(values.workdir)

    from tfdegen.jobs.caption import caption

    paths = [Path(argument) for argument in arguments]
    captions = caption(workdir, paths, lesion, beam_size=values.beam_size, weights=values.weights)
    for number, text in captions:
        print(f"{arguments[number]}\t{text}", flush=True)
