"""Flags that several commands share."""

import contextlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from tfdegen.errors import UserError

if TYPE_CHECKING:
    from tfdegen.lesion import Condition
    from tfdegen.models import Model

_required = partial(flags.DEFINE_string, default=None, required=True)
_string = partial(flags.DEFINE_string, default=None)
_positive = partial(flags.DEFINE_integer, lower_bound=1)
_FLAGS: dict[str, Callable[..., object]] = {
    "workdir": partial(_required, help="The run's folder."),
    "output_dir": partial(_required, help="The folder to write."),
    "data_dir": partial(_string, help="The run's data, if it has moved since training."),
    "split": partial(_string, help="By default test or, if there is none, validation."),
    "count": partial(
        _positive,
        default=None,
        upper_bound=10**7,
        help="Use only this many of the split's examples.",
    ),
    "beam_size": partial(_positive, default=1, upper_bound=1000, help="1 decodes greedily."),
    "evaluation": partial(
        _string, help="What to ask the model; `tfdegen sites` lists the choices."
    ),
    "meteor": partial(flags.DEFINE_bool, default=True, help="--nometeor skips this slow measure."),
    "inference_dropout": partial(
        flags.DEFINE_float, default=None, help="The paper's lesion: dropout of the state, d_e."
    ),
    "lesion": partial(
        flags.DEFINE_multi_string,
        default=[],
        help="Any lesion: a YAML file, inline as kind=noise,site=state,strength=0.5, or for the "
        "clinic's speaker broca, wernicke, conduction, anomic or alzheimer. Repeat it for several.",
    ),
    "seed": partial(
        flags.DEFINE_integer,
        default=None,
        lower_bound=-(2**63),
        upper_bound=2**63 - 1,
        help="Of the lesion's draws; it names the patient. 0 if not given.",
    ),
    "weights": partial(_string, help="The run's VGG16 weights file, if it has moved."),
    "set": partial(flags.DEFINE_multi_string, default=[], help="KEY=VALUE, to change the config."),
    "num_replicas": partial(
        _positive,
        default=None,
        help="GPUs to use, by default all; with no GPU, logical CPU devices.",
    ),
    "columns": partial(
        flags.DEFINE_list,
        default=[],
        help="A table's columns, where its headers leave doubt: image=Photo,caption=English.",
    ),
    "model": partial(
        _string,
        help="In place of --workdir: a Hugging Face name or folder, a .keras file, or "
        "MODULE:FUNCTION.",
    ),
    "prompt": partial(
        _string, help="What --model is asked. With {sentence} in it, the question of truth."
    ),
    "dtype": partial(
        flags.DEFINE_enum,
        default=None,
        enum_values=["float32", "bfloat16", "float16"],
        help="Of --model; float32 unless told. With fewer bits, rounding depends on the batch.",
    ),
    "max_words": partial(
        _positive, default=None, upper_bound=1000, help="Where --model is cut off; by default 20."
    ),
    "captions": partial(_string, help="For --model, the captions of the images in --data_dir."),
    "image_list": partial(_string, help="For --model, a file that names the only images to use."),
    "pronouncer": partial(
        _string,
        help="A run of clinic/naming that says the captions aloud. It adds the sites sound_form "
        "and sound_plan, where a lesion makes jargon.",
    ),
    "participant": partial(
        _string,
        help="The speaker to measure: a code or label such as PAR, several with commas between, or "
        "'all'. By default, the person being studied.",
    ),
    "language": partial(
        _string,
        default="eng",
        help="The language of files that do not name theirs, as a code such as eng or deu.",
    ),
    "gem": partial(_string, help="Only the task that this @G or @Bg line names."),
    "json": partial(flags.DEFINE_bool, default=False, help="Print one JSON object."),
}
LESION = ("inference_dropout", "lesion", "seed")
TRANSCRIPTS = ("participant", "language", "gem")
_OF_A_MODEL = ("prompt", "dtype", "max_words", "captions", "image_list")


def define(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        _FLAGS[name](name, flag_values=values)


def define_model(values: flags.FlagValues) -> None:
    """`--workdir` or `--model`, with their data. A command may have defined its own `--workdir`."""
    if "workdir" not in values:
        flags.DEFINE_string("workdir", None, "The run's folder.", values)
    flags.DEFINE_string(
        "data_dir",
        None,
        "The run's data, if it has moved. For --model: a folder of photographs, a ShapeWorld data "
        "set, or transcripts or text.",
        values,
    )
    define(values, "model", "pronouncer", *_OF_A_MODEL)


def model_setup(values: flags.FlagValues) -> dict[str, Any]:
    """The flags that were given about how `--model` is asked."""
    given = {name: values[name].value for name in _OF_A_MODEL if name in values}
    given = {name: value for name, value in given.items() if value is not None}
    if given and not values.model:
        raise UserError(f"--{next(iter(given))} goes with --model; leave it out")
    return given


def has_model(values: flags.FlagValues) -> bool:
    """Whether `--model` was given in place of `--workdir`."""
    model_setup(values)
    if bool(values.workdir) == bool(values.model):
        raise UserError("give --workdir for one of tfdegen's runs, or else --model")
    return bool(values.model)


def model(values: flags.FlagValues, evaluation: str | None = None) -> Path | Model:
    """The run's folder, or the model that `--model` names, set up for that evaluation."""
    source = _opened(values, evaluation) if has_model(values) else trained(values.workdir)
    return pronounced(values, source)


def pronounced(values: flags.FlagValues, source: Path | Model) -> Path | Model:
    """Followed by the network of `--pronouncer`, if that was given."""
    if not getattr(values, "pronouncer", None):
        return source
    pronouncer = trained(values.pronouncer)

    from tfdegen import models
    from tfdegen.models.pronounced import Pronounced

    return Pronounced(models.load(source, path(values.data_dir)), models.load(pronouncer))


def _opened(values: flags.FlagValues, evaluation: str | None) -> Model:
    from tfdegen import models

    setup = model_setup(values) | {"data_dir": getattr(values, "data_dir", None)}
    setup |= {name: path(setup.get(name)) for name in ("data_dir", "captions", "image_list")}
    # The prints of a user's function would spoil --json.
    with contextlib.redirect_stdout(sys.stderr):
        true_only = evaluation not in (None, "agreement")
        opened = models.open_model(values.model, true_only=true_only, **setup)
    # The default list names the sites that all Hugging Face models share.
    if "lesions" in values and not values.lesions and "state" not in opened.sites():
        raise UserError(
            f"the default lesions do not suit {values.model}; give --lesions a file that names its "
            "layers, as in `lesions: [{kind: noise, site: LAYER, strengths: [0, 1]}]`"
        )
    return opened


def lesion(values: flags.FlagValues) -> Condition:
    from tfdegen.lesion import choose

    return choose(values.lesion, values.inference_dropout, values.seed)


def trained(workdir: str | Path) -> Path:
    """Finds a wrong folder before TensorFlow takes its seconds to load."""
    from tfdegen.store.runs import Run

    return Run.open_trained(Path(workdir)).folder


def path(value: str | None) -> Path | None:
    return Path(value) if value else None
