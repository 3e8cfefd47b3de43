"""Groups runs by the keys that differ, and ranks the groups on validation data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from tfdegen import binary
from tfdegen.bin import options

if TYPE_CHECKING:
    from tfdegen.jobs.compare import Comparison

ARGUMENTS = "DIR..."


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "measure", None, "To rank by; by default training.monitor, or the task's main one.", values
    )
    options.define(values, "count", "data_dir", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.store import grids

    workdirs = grids.find(map(Path, arguments))

    from tfdegen.jobs.compare import compare

    result = compare(workdirs, values.measure, values.count, options.path(values.data_dir))
    if values.json:
        binary.print_json(_as_document(result))
    else:
        print(_as_text(result))


def _as_document(result: Comparison) -> dict[str, Any]:
    from tfdegen.scoring.measures import flatten

    groups = [
        {
            "rank": rank,
            "settings": each.group.settings,
            "runs": len(each.group.runs),
            "seeds": [run.config.seed for run in each.group.runs],
            "workdirs": [str(run.folder) for run in each.group.runs],
            "scores": flatten(each.scores) | {"loss": each.loss},
            "difference": flatten(each.difference) or None,
            "pairs": each.pairs,
            "notes": [f"{run.folder}: {note}" for run in each.group.runs for note in run.notes()],
        }
        for rank, each in enumerate(result.standings, 1)
    ]
    return {
        "split": "validation",
        "count": result.count,
        "measure": result.measure.name,
        "groups": groups,
    }


def _as_text(result: Comparison) -> str:
    from tfdegen.reporting import tables
    from tfdegen.store.grids import as_text

    document, name = _as_document(result), result.measure.name
    keys = list(document["groups"][0]["settings"])
    rows = [
        [
            *(
                tables.Cell(tables.label(as_text(value)))
                for value in (group["rank"], *group["settings"].values(), group["runs"])
            ),
            tables.cell(group["scores"], name),
            tables.cell(group["difference"], name) if group["difference"] else tables.Cell(""),
            tables.cell(group["scores"], "loss"),
        ]
        for group in document["groups"]
    ]
    headers = ["Rank", *keys, "Runs", result.measure.label, "Difference", "Loss"]
    lines = [
        tables.as_text(tables.Table(headers, rows, label_columns=1 + len(keys))),
        f"\nOn {result.count:,} validation examples, with 95% intervals over runs and examples.",
    ]
    if any(group["runs"] == 1 for group in document["groups"]):
        lines.append(
            "One run shows nothing of the luck of training; add --grid=seed=0,1,2 to train."
        )
    return "\n".join(lines + [note for group in document["groups"] for note in group["notes"]])
