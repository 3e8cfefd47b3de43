"""Finds the lesions under which the clinic's speaker scores most like each patient."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen.fitting.batteries import FREE, BatteryFitter, BatteryProfile
from tfdegen.lesion import choose
from tfdegen.store.folder import claim


def fit_batteries(
    workdir: Path,
    profiles: Sequence[BatteryProfile],
    *,
    free: Sequence[str] = FREE,
    output_dir: Path | None = None,
) -> dict[str, Any]:
    """Fits each profile. The first call for a run and its lesions simulates their grid.

    Args:
        workdir: a run of `clinic/speaker`.
        profiles: as `fitting.batteries.read_batteries` gives them.
        free: up to three lesions, each as `--lesion` takes it, whose strengths are fitted.
        output_dir: for a report.

    Returns:
        Each profile's fit beside its rivals', under `patients`, and each model's
        `mean_squared_error`.
    """
    fitter = BatteryFitter(workdir, {text: choose([text], None, None) for text in free})
    if not output_dir:
        return fitter.fit(profiles)
    from tfdegen.reporting import battery_fits

    table = [[each.patient, each.visit, each.scores.tolist()] for each in profiles]
    inputs = {"weights or lesions": fitter.identity, "profiles": table}
    with claim(output_dir, "fit", inputs, battery_fits.FILES) as folder:
        results = fitter.fit(profiles)
        with folder.staging() as staging:
            battery_fits.write(staging, str(workdir), results)
    return results
