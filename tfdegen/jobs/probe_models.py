"""What a probe can test: a function, a file of predictions, one of our runs, or a control."""

import collections
import dataclasses
import functools
import importlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.jobs import answer_files
from tfdegen.lesion import Condition
from tfdegen.shapeworld.generation.suites import Pairs
from tfdegen.shapeworld.meaning.tree import ANY, build, flatten, leaf_fields
from tfdegen.store.runs import Run

# uint8 images [N, H, W, 3] and N sentences to N scores from 0 to 1.
Function = Callable[[np.ndarray, list[str]], Any]
Tests = Mapping[str, Pairs]


@dataclasses.dataclass(frozen=True)
class Predictions:
    """A score for each example, or NaN. The lists name the images that a file got wrong."""

    scores: dict[str, np.ndarray]
    missing: list[str] = dataclasses.field(default_factory=list)
    duplicate: list[str] = dataclasses.field(default_factory=list)
    unknown: list[str] = dataclasses.field(default_factory=list)


def load(
    model: str | Function, batch_size: int, lesion: Condition
) -> Callable[[Tests], Predictions]:
    """Finds a wrong name before any model is asked. Only a run imports TensorFlow."""
    is_run = isinstance(model, str) and model not in CONTROLS and Path(model).is_dir()
    if not (is_run or lesion.is_intact):
        raise UserError("a lesion applies only to one of tfdegen's runs; give --workdir")
    if callable(model):
        return functools.partial(_call, model, name_of(model), batch_size)
    if control := CONTROLS.get(model):
        return lambda tests: Predictions({name: control(pairs) for name, pairs in tests.items()})
    if is_run:
        return functools.partial(_ask_run, Run.open_trained(Path(model)).folder, lesion)
    if Path(model).is_file():
        return functools.partial(_read, Path(model))
    return functools.partial(_call, _imported(model), model, batch_size)


def name_of(model: str | Function) -> str:
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def _imported(name: str) -> Function:
    module, _, function = name.rpartition(":")
    folder = Path(module).parent if module.endswith(".py") else Path()
    module = Path(module).stem if module.endswith(".py") else module
    if not module or module.startswith(".") or not function:
        raise UserError(
            f"'{name}' is not a file or a folder; give MODULE:FUNCTION, a run, a file of "
            f"predictions, or one of {', '.join(CONTROLS)}"
        )
    sys.path.insert(0, str(folder.absolute()))
    try:
        found = getattr(importlib.import_module(module), function, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"cannot load {name}: {error}; install it, or run from the folder that has it"
        ) from None
    if not callable(found):
        raise UserError(f"{module} has no function '{function}'; give MODULE:FUNCTION")
    return found


def _call(function: Function, name: str, batch_size: int, tests: Tests) -> Predictions:
    def answer(pairs: Pairs, rows: slice) -> np.ndarray:
        count, returned = len(pairs.names[rows]), function(pairs.images(rows), pairs.captions[rows])
        try:
            scores = np.array(returned, float)
        except (TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"{name} must return a list or array of numbers ({error})") from None
        if scores.shape not in ((count,), (count, 1)):
            raise UserError(
                f"{name} returned the shape {scores.shape} for {count} images; give one score each"
            )
        if len(wrong := scores[~((scores >= 0) & (scores <= 1))]):
            raise UserError(f"{name} returned {wrong[0]:g}; return probabilities, from 0 to 1")
        return scores.ravel()

    scores = {}
    for phenomenon, pairs in tqdm.tqdm(tests.items(), "probe", unit="phenomenon", delay=1):
        starts = range(0, len(pairs.names), batch_size)
        scores[phenomenon] = np.concatenate(
            [answer(pairs, slice(start, start + batch_size)) for start in starts]
        )
    return Predictions(scores)


def _ask_run(workdir: Path, lesion: Condition, tests: Tests) -> Predictions:
    from tfdegen import models
    from tfdegen.tasks.agreement import Agreement

    model = models.load_run(workdir)
    if not isinstance(task := model.task, Agreement):
        raise UserError(f"{workdir} is a run of '{task.config.task}'; give one of 'agreement'")
    if task.dataset.config.appearance.clip_art:
        raise UserError(f"{workdir} learnt clip art, and a probe shows shapes; give another run")
    if any(pairs.resolution != task.image_size for pairs in tests.values()):
        raise UserError(f"{workdir} needs --set=resolution={task.image_size}")
    model.check(lesion)
    scores = {}
    for name, pairs in tests.items():
        sentences = np.array(list(map(task.dataset.grammar.realize, pairs.trees)), object)
        stimuli = {"images": pairs.images(slice(None)), "sentences": sentences}
        scores[name] = model.predict("agree", [stimuli], lesion)["agreement"].astype(float)
    return Predictions(scores)


def _read(path: Path, tests: Tests) -> Predictions:
    given = collections.defaultdict(list)
    for answer in answer_files.read(path, ("score", "prediction", "probability")):
        if (score := answer_files.share(answer.value, answer.place)) is not None:
            given[answer.name].append(score)
    names = [name for pairs in tests.values() for name in pairs.names]
    usable = {name: given[name][0] for name in names if len(given.get(name, ())) == 1}
    if not usable:
        raise UserError(
            f"{path} scores none of the suite's images just once (the first is {names[0]}); give "
            "the exported folder with --suite, and each file_name on one line"
        )
    return Predictions(
        {
            phenomenon: np.array([usable.get(name, np.nan) for name in pairs.names])
            for phenomenon, pairs in tests.items()
        },
        missing=[name for name in names if name not in given],
        duplicate=[name for name in names if len(given.get(name, ())) > 1],
        unknown=sorted(given.keys() - set(names)),
    )


def _oracle(pairs: Pairs) -> np.ndarray:
    return (shapeworld.evaluate(pairs.trees, pairs.worlds) + 1) / 2


def _color_blind(pairs: Pairs) -> np.ndarray:
    """The oracle, to which all objects have one colour, and every colour word fits it."""

    def colorless(tree: shapeworld.Caption) -> shapeworld.Caption:
        structure, leaves = flatten(tree)
        fields = zip(leaf_fields(structure), leaves, strict=True)
        return build(structure, [ANY if name == "color" else leaf for (name, _), leaf in fields])

    worlds = dataclasses.replace(pairs.worlds, color=np.minimum(pairs.worlds.color, 0))
    return _oracle(
        dataclasses.replace(pairs, worlds=worlds, trees=list(map(colorless, pairs.trees)))
    )


def _caption_only(pairs: Pairs) -> np.ndarray:
    """The best that words alone can do: each caption's own share of true labels in the suite."""
    kinds = np.unique(pairs.captions, return_inverse=True)[1]
    return (np.bincount(kinds, pairs.labels) / np.bincount(kinds))[kinds]


CONTROLS = {"oracle": _oracle, "color_blind": _color_blind, "caption_only": _caption_only}
