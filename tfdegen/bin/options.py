"""Flags that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

if TYPE_CHECKING:
    from tfdegen.lesion import Condition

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
        help="Any lesion: a YAML file, or inline as kind=noise,site=state,strength=0.5. "
        "Repeat it for several.",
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
    "json": partial(flags.DEFINE_bool, default=False, help="Print one JSON object."),
}
LESION = ("inference_dropout", "lesion", "seed")


def define(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        _FLAGS[name](name, flag_values=values)


def lesion(values: flags.FlagValues) -> "Condition":
    from tfdegen.lesion import choose

    return choose(values.lesion, values.inference_dropout, values.seed)


def trained(workdir: str | Path) -> Path:
    """Finds a wrong folder before TensorFlow takes its seconds to load."""
    from tfdegen.store.runs import Run

    return Run.open_trained(Path(workdir)).folder


def path(value: str | None) -> Path | None:
    return Path(value) if value else None
