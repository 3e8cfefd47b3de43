"""Where a model can be damaged, and what it can be asked."""

import math
from pathlib import Path
from typing import Any

from tfdegen import evaluations, models
from tfdegen.errors import UserError
from tfdegen.lesion.taps import UNKNOWN_UNITS


def sites(workdir: Path | models.Model, data_dir: Path | None = None) -> dict[str, Any]:
    """`sites`, each with its number of `units` and `weights`; and the names of `evaluations`."""
    model = models.load(workdir, data_dir)
    try:
        offered = list(evaluations.offered(model))
    except UserError:
        # A model has its sites even where its data is not at hand.
        offered = []
    rows = [
        {
            "site": name,
            "units": None if site.units == UNKNOWN_UNITS else site.units,
            "weights": sum(math.prod(weight.shape) for weight in site.weights),
        }
        for name, site in model.sites().items()
    ]
    return {"sites": rows, "evaluations": offered}
