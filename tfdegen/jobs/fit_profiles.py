"""Finds the lesions under which a naming network responds most like each patient."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.fitting.profiles import Fitter, Profile, default_lesions
from tfdegen.lesion import Lesion, choose
from tfdegen.store.folder import claim

_MOST_REPORTED = 1000


def fit_profiles(
    workdir: Path,
    profiles: Sequence[Profile],
    *,
    strengths: int = 2,
    free: Sequence[Lesion] = (),
    output_dir: Path | None = None,
) -> dict[str, Any]:
    """Fits each profile. The first call for a run and its lesions simulates their grid.

    Args:
        workdir: a run of the naming task.
        profiles: as `read_profiles` gives them.
        strengths: 2 or 3. Profiles with omissions free one more.
        free: lesions whose strengths are fitted, in place of the usual ones.
        output_dir: for a report, in which each simulated patient takes the test.

    Returns:
        Each profile's fit beside its rivals', under `patients`, and each model's `mean_rmsd`.
    """
    fitter = Fitter(workdir, free or default_lesions(strengths, profiles))
    if not output_dir:
        return fitter.fit(profiles)
    if len(profiles) > _MOST_REPORTED:
        raise UserError(f"a report shows up to {_MOST_REPORTED:,} profiles; use --json instead")
    from tfdegen.evaluations import naming_test
    from tfdegen.reporting import naming_report

    table = [[each.patient, each.visit, each.trials, each.shares.tolist()] for each in profiles]
    inputs = {"weights or lesions": fitter.identity, "profiles": table}
    with claim(output_dir, "fit", inputs, naming_report.FILES) as folder:
        results = fitter.fit(profiles)
        responses = [
            naming_test.from_meanings(fitter.model, choose(each["lesions"], None, None))
            for each in results["patients"]
        ]
        with folder.staging() as staging:
            naming_report.write(staging, str(workdir), results, responses)
    return results
