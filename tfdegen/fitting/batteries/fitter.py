"""The speaker's scores over a grid of a few lesions' strengths, and profiles' fits to it."""

import functools
import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfdegen import progress
from tfdegen.data import descriptions
from tfdegen.errors import UserError
from tfdegen.fitting import grids
from tfdegen.fitting.batteries.profile import BatteryProfile
from tfdegen.fitting.components import Components
from tfdegen.lesion import Condition, Syndrome, as_flag, study
from tfdegen.scoring import battery
from tfdegen.scoring.battery import SCORES
from tfdegen.shapeworld.judging import content
from tfdegen.shapeworld.language import reading
from tfdegen.store import files
from tfdegen.store.runs import Run

if TYPE_CHECKING:
    from tfdegen.evaluations import Examination

FREE = ("frontal", "temporal", "arcuate")
RIVALS = {"severity_alone": 1, "two_components": 2, "three_components": 3}
# Of each test, at each point of the grid.
ITEMS = 120
# How many strengths of each lesion are run, by the number of lesions.
_LEVELS = {1: 24, 2: 14, 3: 8}
# Lesions are tried up to this multiple of the strengths that they are given with.
_MOST_SCALE = 2.0
_SCORING = battery, descriptions, content, reading


class BatteryFitter:
    """One run's grid for some lesions. TensorFlow is loaded only if the network must speak.

    Args:
        workdir: a run of `clinic/speaker`.
        free: by name, the lesions that grow together with each free strength. At 1 they are as
            given; one that is given with no strength is then at its kind's strongest.
    """

    def __init__(self, workdir: Path, free: Mapping[str, Condition]) -> None:
        self.run, self.free = Run.open_trained(workdir), dict(free)
        if len(free) not in _LEVELS:
            raise UserError(f"from 1 to {max(_LEVELS)} strengths can be free, not {len(free)}")
        grids.require_growing(lesion for condition in free.values() for lesion in condition)

    @functools.cached_property
    def identity(self) -> object:
        """Changes with the weights, the lesions, and the code that makes a grid."""
        code = [files.sha256(Path(inspect.getfile(each))) for each in (BatteryFitter, *_SCORING)]
        return [grids.run_identity(self.run), study.identity(self.free.values()), code]

    @functools.cached_property
    def grid(self) -> grids.Grid:
        return grids.Grid.kept(self.run, self.identity, self._simulate)

    def condition(self, strengths: Iterable[float]) -> Condition:
        syndromes = (Syndrome(name, each.lesions) for name, each in self.free.items())
        pairs = zip(syndromes, strengths, strict=True)
        return Condition.of(lesion for each, strength in pairs for lesion in each.at(strength))

    def fit(self, profiles: Sequence[BatteryProfile]) -> dict[str, Any]:
        """Each profile's fit beside its rivals', under `patients`, and `mean_squared_error`."""
        others = Components((each.patient, each.scores) for each in profiles)
        patients: list[dict[str, Any]] = []
        for profile in profiles:
            strengths, predicted = self.grid.nearest(profile.scores)
            rivals = {
                name: others.nearest(profile.patient, profile.scores, components)
                for name, components in RIVALS.items()
            }
            patients.append(
                {"patient": profile.patient, "visit": profile.visit}
                | {"observed": _by_score(profile.scores), **_account(profile, predicted)}
                | {"strengths": dict(zip(self.free, strengths.round(3).tolist(), strict=True))}
                | {"lesions": list(map(as_flag, self.condition(strengths).active))}
                | {"rivals": {name: _account(profile, each) for name, each in rivals.items()}}
            )
        errors = {"network": [each["squared_error"] for each in patients]} | {
            name: [each["rivals"][name]["squared_error"] for each in patients] for name in RIVALS
        }
        means = {n: None if None in each else float(np.mean(each)) for n, each in errors.items()}
        notes = {"notes": self.run.notes()} if self.run.notes() else {}
        return {"patients": patients, "mean_squared_error": means, **notes}

    def _simulate(self) -> grids.Grid:
        from tfdegen import evaluations, models

        model = models.load(self.run.folder)
        asked = evaluations.choose([model], "battery", "validation", ITEMS)
        examination = evaluations.Examination(model, asked)
        examination.check(self.condition([1] * len(self.free)))
        levels = [self._levels(examination, axis) for axis in range(len(self.free))]
        # Weights change least often, so that the most conditions share a batch.
        order = np.argsort([not _has_weights(each) for each in self.free.values()], kind="stable")
        points = np.array(list(itertools.product(*(levels[axis] for axis in order))))
        scores = self._scores(examination, points[:, np.argsort(order)])
        found = list(progress.bar(scores, "Simulating", total=len(points), unit="lesion"))
        shape = [len(levels[axis]) for axis in order]
        values = np.reshape(found, [*shape, -1]).transpose(*np.argsort(order), -1)
        return grids.Grid(tuple(self.free), tuple(levels), values)

    def _levels(self, examination: Examination, axis: int) -> np.ndarray:
        """Between which the scores move by like distances, with the other lesions at none."""
        ladder = np.r_[0, np.geomspace(0.01, 0.2, 4), np.linspace(0.3, _MOST_SCALE, 18)]
        points = ladder[:, None] * np.eye(len(self.free))[axis]
        steps = np.diff(list(self._scores(examination, points)), axis=0)
        # Damage that does nothing alone may still add to another lesion's.
        harm = np.cumsum(np.r_[0, np.linalg.norm(steps, axis=1) + 0.2 * np.diff(ladder)])
        # Closer at first, where the scores bend from no loss to some.
        wanted = harm[-1] * np.linspace(0, 1, _LEVELS[len(self.free)]) ** 1.4
        return np.unique(np.interp(wanted, harm, ladder).round(3))

    def _scores(self, examination: Examination, points: np.ndarray) -> Iterator[list[float]]:
        for answers in examination.ask_each(list(map(self.condition, points))):
            marked = examination.mark(answers, thorough=False)
            yield [marked[score].mean() for score in SCORES]


def _has_weights(condition: Condition) -> bool:
    return any(lesion.definition.target == "weights" for lesion in condition)


def _by_score(scores: np.ndarray) -> dict[str, float]:
    return dict(zip(SCORES, scores.round(6).tolist(), strict=True))


def _account(profile: BatteryProfile, predicted: np.ndarray | None) -> dict[str, Any]:
    if predicted is None:
        return {"predicted": None, "squared_error": None}
    error = float(np.mean((predicted - profile.scores) ** 2))
    return {"predicted": _by_score(predicted), "squared_error": error}
