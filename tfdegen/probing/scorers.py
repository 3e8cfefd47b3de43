"""What a probe can test: a function, a model, a control, a file of scores, or an earlier probe."""

import collections
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import models
from tfdegen.errors import UserError
from tfdegen.formats.results import png_name
from tfdegen.formats.tables import Choice, Row, read_table
from tfdegen.formats.text import read_json
from tfdegen.lesion import Condition, study
from tfdegen.models import Model, opening
from tfdegen.probing.asking import Interview
from tfdegen.shapeworld import realize
from tfdegen.shapeworld.generation.suites import Pairs
from tfdegen.shapeworld.judging.controls import CONTROLS
from tfdegen.store import files
from tfdegen.store.runs import Run

REQUEST, SCORES, RESULTS = "probe.json", "scores.csv", "results.json"
# Those of a model that score a caption, each with its output and the measure that suits it.
_ABILITIES = {"agree": ("agreement", "accuracy"), "match": ("score", "ranking")}
# uint8 images [N, H, W, 3] and N sentences to N scores.
Function = Callable[[np.ndarray, list[str]], Any]
type Probed = str | Path | Function | Model


@dataclasses.dataclass(frozen=True)
class Predictions:
    """A model's scores on a suite.

    Attributes:
        scores: for each phenomenon, one for each example, or NaN.
        measure: "accuracy" if above 0.5 is known to be yes, and "ranking" if it is known not to be.
        missing, duplicate, unknown: the images that a file got wrong.
        notes: what a reader of the results must be told.
    """

    scores: dict[str, np.ndarray]
    measure: str | None = None
    missing: list[str] = dataclasses.field(default_factory=list)
    duplicate: list[str] = dataclasses.field(default_factory=list)
    unknown: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)


Scorer = Callable[[Interview], Predictions]


def load(model: Probed, lesion: Condition, choice: Choice | None = None) -> Scorer:
    """Finds a wrong name before any model is asked. Only a network imports TensorFlow.

    Args:
        model: an object, or a name as `tfdegen probe` takes it.
        lesion: for a run or a pretrained model.
        choice: the columns of a file of scores, where the user has named them.
    """
    if not (isinstance(model, str | Path) or callable(model)):
        return functools.partial(_of_model, model, lesion)
    scorer = functools.partial(_of_function, model) if callable(model) else _named(model, choice)
    if scorer is None:
        return functools.partial(_of_model, _network(str(model)), lesion)
    if not lesion.is_intact:
        raise UserError("a lesion applies only to a run or a pretrained model; give one of those")
    return scorer


def name_of(model: Probed) -> str:
    """For the report, and to tell a folder's probe from another."""
    if isinstance(model, str | Path):
        return str(model)
    return getattr(model, "__name__", type(model).__name__) if callable(model) else model.name


def _named(name: str | Path, choice: Choice | None) -> Scorer | None:
    path = Path(name)
    if isinstance(name, str) and (control := CONTROLS.get(name)):
        return lambda interview: Predictions(
            {key: control(pairs) for key, pairs in interview.phenomena.items()}, "accuracy"
        )
    if (path / REQUEST).is_file():
        return functools.partial(_of_probe, path)
    if path.is_file() and path.suffix != ".keras":
        return functools.partial(_of_file, path, choice)
    if not path.exists() and ":" in str(name):
        function = opening.imported(str(name))
        return None if opening.is_factory(function) else functools.partial(_of_function, function)
    return None


def _network(name: str) -> Model:
    path = Path(name)
    if path.is_dir() and not (path / "config.json").is_file():
        return models.load_run(Run.open_trained(path).folder)
    if path.exists() or path.suffix == ".keras" or ":" in name or "/" in name:
        return models.open_model(name)
    raise UserError(
        f"'{name}' is not a file or a folder; give a Hugging Face OWNER/NAME, MODULE:FUNCTION, a "
        f"run, an earlier probe, a file of predictions, or one of {', '.join(CONTROLS)}"
    )


def _of_function(function: Function, interview: Interview) -> Predictions:
    def ask(pairs: Pairs, rows: slice) -> np.ndarray:
        returned = function(pairs.images(rows), pairs.captions[rows])
        return _checked(returned, len(pairs.names[rows]), name_of(function))

    source = None
    with contextlib.suppress(TypeError, OSError):
        source = files.sha256(Path(inspect.getfile(function)))
    return Predictions(interview.scores(ask, source, is_opaque=True))


def _of_model(model: Model, lesion: Condition, interview: Interview) -> Predictions:
    if (ability := next(filter(model.abilities.__contains__, _ABILITIES), None)) is None:
        raise UserError(
            f"{model.name} cannot score a caption against a picture; give a run of 'agreement'"
        )
    (output, measure), say = _ABILITIES[ability], realize
    if dataset := getattr(getattr(model, "task", None), "dataset", None):
        if dataset.config.appearance.clip_art:
            raise UserError(f"{model.name} learnt clip art, and a probe shows shapes; give another")
        if any(pairs.resolution != dataset.resolution for pairs in interview.phenomena.values()):
            raise UserError(f"{model.name} needs --set=resolution={dataset.resolution}")
        say = dataset.grammar.realize
    model.check(lesion, abilities=[ability])

    def ask(pairs: Pairs, rows: slice) -> np.ndarray:
        sentences = np.array(list(map(say, pairs.trees[rows])), object)
        stimuli = {"images": pairs.images(rows), "sentences": sentences}
        returned = model.predict(ability, [stimuli], lesion)[output]
        return _checked(returned, len(sentences), model.name)

    scores = interview.scores(ask, [model.identity(), study.identity([lesion])])
    return Predictions(scores, measure, notes=model.notes())


def _checked(returned: Any, count: int, name: str) -> np.ndarray:
    try:
        # A PyTorch tensor may have a gradient, lie on a GPU, or be of a type that NumPy lacks.
        scores = np.array(returned.tolist() if hasattr(returned, "tolist") else returned, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{name} must return a list or array of numbers ({error})") from None
    if scores.shape not in ((count,), (count, 1)):
        raise UserError(
            f"{name} returned the shape {scores.shape} for {count} images; give one score each"
        )
    if len(wrong := scores[~np.isfinite(scores)]):
        raise UserError(f"{name} returned {wrong[0]:g}; return a finite number for each image")
    return scores.ravel()


def _of_probe(folder: Path, interview: Interview) -> Predictions:
    if not ((folder / SCORES).is_file() and (folder / RESULTS).is_file()):
        raise UserError(f"{folder} has no {SCORES}; run that probe again, to its end")
    results = read_json(folder / RESULTS)
    predictions = _of_file(folder / SCORES, None, interview, f"--suite={folder}")
    # It may have had more pairs or phenomena than this one.
    known = {"measure": results["measure"], "notes": results["notes"], "unknown": []}
    return dataclasses.replace(predictions, **known)


def _of_file(
    path: Path,
    choice: Choice | None,
    interview: Interview,
    remedy: str = "the exported folder with --suite, and each file_name on one line",
) -> Predictions:
    given = collections.defaultdict(list)
    for row in read_table(path, ["image", "score"], choice=choice):
        if (score := _score(row)) is not None:
            given[png_name(row)].append(score)
    names = [name for pairs in interview.phenomena.values() for name in pairs.names]
    usable = {name: given[name][0] for name in names if len(given.get(name, ())) == 1}
    if not usable:
        raise UserError(
            f"{path} scores none of the suite's images just once (the first is {names[0]}); give "
            + remedy
        )
    return Predictions(
        {
            phenomenon: np.array([usable.get(name, np.nan) for name in pairs.names])
            for phenomenon, pairs in interview.phenomena.items()
        },
        missing=[name for name in names if name not in given],
        duplicate=[name for name in names if len(given.get(name, ())) > 1],
        unknown=sorted(given.keys() - set(names)),
    )


def _score(row: Row) -> float | None:
    """Yes, no or any number."""
    try:
        return row.share("score")
    except UserError:
        return row.number("score")
