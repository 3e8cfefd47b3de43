"""A run's grid of simulated responses, kept in its folder, and profiles' fits to it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.fitting import grids
from tfdegen.fitting.profiles import rivals
from tfdegen.fitting.profiles.grids import Fit, ShareGrid, of_attempts
from tfdegen.fitting.profiles.profile import Profile
from tfdegen.lesion import Condition, Lesion, as_flag, study
from tfdegen.scoring import naming
from tfdegen.scoring.naming import CATEGORIES
from tfdegen.store import files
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
                f"{workdir} is a run of '{self.run.config.task}'; give one of clinic/naming or "
                "clinic/speaker"
            )
        if len({lesion.label for lesion in free}) < len(free):
            raise UserError("--free names one lesion twice; give each once")
        grids.require_growing(free)

    @functools.cached_property
    def model(self) -> Model:
        from tfdegen import models

        return models.load(self.run.folder)

    @functools.cached_property
    def identity(self) -> object:
        """Changes with the weights, the lesions, and the code and lists that make a grid."""
        scoring = sorted(Path(naming.__file__).parent.glob("*.*"))
        code = list(map(files.sha256, [*scoring, Path(__file__).with_name("simulation.py")]))
        return [grids.run_identity(self.run), study.identity([Condition.of(self.free)]), code]

    @functools.cached_property
    def grid(self) -> ShareGrid:
        def simulate() -> ShareGrid:
            from tfdegen.fitting.profiles import simulation

            return simulation.simulate(self.model, self.free, simulation.TRIALS)

        return ShareGrid.kept(self.run, self.identity, simulate)

    def lesions(self, strengths: Sequence[float]) -> list[str]:
        """As `--lesion` takes them."""
        pairs = zip(self.free, strengths, strict=True)
        return [as_flag(lesion.at(round(float(strength), 4))) for lesion, strength in pairs]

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
