"""A run's grid of simulated responses, kept in its folder, and profiles' fits to it."""

import contextlib
import functools
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfdegen import plugins
from tfdegen.errors import UserError
from tfdegen.fitting.profiles import rivals
from tfdegen.fitting.profiles.grids import Fit, Grid, of_attempts
from tfdegen.fitting.profiles.profile import Profile
from tfdegen.formats import schema
from tfdegen.lesion import Lesion
from tfdegen.scoring import naming
from tfdegen.scoring.naming import CATEGORIES
from tfdegen.store import files
from tfdegen.store.folder import digest
from tfdegen.store.runs import Run

if TYPE_CHECKING:
    from tfdegen.models import Model

# By the number of strengths. With two, the sites of sound share one.
_NOISY_SITES = {2: ("words", "sound_*"), 3: ("words", "sound_form", "sound_plan")}
_OMITTING = Lesion("attenuation", site="words")


class Fitter:
    """One run's grid for some lesions. TensorFlow is loaded only if the network must speak.

    Args:
        workdir: a run of the naming task.
        free: the lesions whose strengths are fitted.
    """

    def __init__(self, workdir: Path, free: Sequence[Lesion]) -> None:
        self.run, self.free = Run.open_trained(workdir), list(free)
        if self.run.config.task != "naming":
            raise UserError(
                f"{workdir} is a run of '{self.run.config.task}'; give one of clinic/naming"
            )
        if len({lesion.label for lesion in free}) < len(free):
            raise UserError("--free names one lesion twice; give each once")
        for lesion in free:
            if lesion.schedule == "patient" or lesion.units:
                raise UserError(
                    f"{lesion.label} does not grow with its strength, so cannot be fitted; name no "
                    "units, and give schedule=progressive in place of patient"
                )

    @functools.cached_property
    def model(self) -> "Model":
        from tfdegen import models

        return models.load(self.run.folder)

    @functools.cached_property
    def identity(self) -> str:
        """Changes with the weights, the lesions, and the code and lists that make a grid."""
        scoring = [
            *sorted(Path(naming.__file__).parent.glob("*.*")),
            Path(__file__).with_name("simulation.py"),
        ]
        return digest(
            [
                files.sha256(self.run.best_checkpoint),
                schema.as_document(self.run.config),
                [
                    [each.label, each.seed, plugins.identity(each.definition.function)]
                    for each in self.free
                ],
                [files.sha256(path) for path in scoring],
            ]
        )

    @functools.cached_property
    def grid(self) -> Grid:
        path = self.run.naming_grid(self.identity)
        with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
            return Grid.load(path)
        from tfdegen.fitting.profiles import simulation

        grid = simulation.simulate(self.model, self.free, simulation.TRIALS)
        try:
            with files.replacing(path) as temporary:
                temporary.write_bytes(grid.to_bytes())
        except OSError as error:
            print(f"The grid was not kept for next time: {error}", file=sys.stderr)
        return grid

    def lesions(self, strengths: Sequence[float]) -> list[str]:
        """As `--lesion` takes them."""
        texts = []
        for lesion, strength in zip(self.free, strengths, strict=True):
            text = f"kind={lesion.kind},site={lesion.site},strength={round(float(strength), 4)}"
            if lesion.schedule != lesion.definition.schedules[0]:
                text += f",schedule={lesion.schedule}"
            texts.append(text + (f",seed={lesion.seed}" if lesion.seed else ""))
        return texts

    def fit(self, profiles: Sequence[Profile]) -> dict[str, Any]:
        """Each profile's fit beside its rivals', under `patients`, and each model's `mean_rmsd`."""
        others = rivals.OtherPatients(profiles)
        patients = [self._fit_one(profile, others) for profile in profiles]
        errors = {"network": [each["rmsd"] for each in patients]} | {
            name: [each["rivals"][name]["rmsd"] for each in patients if each["rivals"][name]]
            for name in patients[0]["rivals"]
        }
        means = {
            name: float(np.mean(each)) if len(each) == len(patients) else None
            for name, each in errors.items()
        }
        notes = self.run.notes()
        return {"patients": patients, "mean_rmsd": means, **({"notes": notes} if notes else {})}

    def _fit_one(self, profile: Profile, others: rivals.OtherPatients) -> dict[str, Any]:
        ours, dell = self.grid.fit(profile), rivals.fit_dell(profile)
        attempts = of_attempts(ours.predicted)
        return {
            "patient": profile.patient,
            "visit": profile.visit,
            "trials": profile.trials,
            "observed": _by_category(profile.shares),
            "predicted": _by_category(ours.predicted),
            "predicted_of_attempts": _by_category(attempts),
            "rmsd": float(profile.rmsd(ours.predicted if profile.has_omissions else attempts)),
            "lesions": self.lesions(ours.strengths.tolist()),
            "strengths": _strengths(self.grid.names, ours),
            "rivals": {
                "dell": {
                    **(_rival(profile, dell.predicted) or {}),
                    "strengths": _strengths(("s", "p"), dell),
                },
                "principal_components": _rival(profile, others.principal_components(profile)),
                "accuracy_alone": _rival(profile, others.accuracy_alone(profile)),
            },
        }


def default_lesions(strengths: int, profiles: Sequence[Profile]) -> list[Lesion]:
    """Noise at two or three places and, if anyone omits, the weakening that makes omissions."""
    omits = any(profile.has_omissions and profile.shares[-1] for profile in profiles)
    return [Lesion("noise", site=site) for site in _NOISY_SITES[strengths]] + [_OMITTING] * omits


def _by_category(shares: np.ndarray) -> dict[str, float]:
    return dict(zip(CATEGORIES, shares.round(6).tolist(), strict=False))


def _strengths(names: Sequence[str], fit: Fit) -> dict[str, dict[str, float]]:
    rows = np.transpose([fit.strengths, fit.low, fit.high]).round(4).tolist()
    return {
        name: dict(zip(("value", "low", "high"), row, strict=True))
        for name, row in zip(names, rows, strict=True)
    }


def _rival(profile: Profile, predicted: np.ndarray | None) -> dict[str, Any] | None:
    if predicted is None:
        return None
    return {"predicted": _by_category(predicted), "rmsd": float(profile.rmsd(predicted))}
