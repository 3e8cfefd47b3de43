"""Describes image files, or folders of them. Prints each one's path, a tab and its caption."""

from pathlib import Path

from absl import flags

from tfdegen import machine
from tfdegen.bin import options
from tfdegen.images import BATCH_SIZE

ARGUMENTS = "IMAGE..."


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, "workdir", "beam_size", "weights", "pronouncer", *options.LESION)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.trained(values.workdir)

    from tfdegen.formats.pictures import find_pictures
    from tfdegen.formats.text import printable

    paths = find_pictures(map(Path, arguments))
    as_typed = {Path(argument): argument for argument in arguments}

    from tfdegen.store.runs import Run

    # Unlike the networks of scenes, the encoders of photographs have no convolution op to hang.
    if "encoder" in Run.open(workdir).data_summary:
        is_many = len(paths) > BATCH_SIZE
        (
            machine.start_tensorflow_for_encoding
            if is_many
            else machine.start_tensorflow_with_onednn
        )()

    from tfdegen.jobs.caption import caption

    captions = caption(
        workdir,
        paths,
        lesion,
        beam_size=values.beam_size,
        weights=values.weights,
        pronouncer=options.path(values.pronouncer),
    )
    for number, text in captions:
        print(f"{printable(as_typed.get(paths[number], paths[number]))}\t{text}", flush=True)
