"""Ranks a sweep's lesions by closeness to each transcript. It diagnoses no one."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options

ARGUMENTS = "TRANSCRIPT..."
_SHOWN = 5


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("sweep_dir", None, "The --output_dir of a sweep.", values, required=True)
    flags.DEFINE_string("participant", None, "A CHAT speaker code, as for analyze.", values)
    options.define(values, "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs.fit import fit
    from tfdegen.reporting import tables

    results = fit(Path(values.sweep_dir), [Path(each) for each in arguments], values.participant)
    if values.json:
        binary.print_json({"transcripts": results})
        return
    for result in results:
        kinds = ", ".join(result["kinds"])
        verdict = {
            "none": "no lesion in the sweep fits; the nearest are",
            "several": f"several kinds fit about equally: {kinds}",
            "fits": f"closest to {kinds}",
        }[result["verdict"]]
        labels = {"run": "Run", "lesion": "Lesion", "strength": "Strength"}
        table = tables.build(result["ranking"][:_SHOWN], labels, ["probability", "distance"])
        print(f"{tables.label(result['path'])}: {verdict}\n\n{tables.as_text(table)}\n")
