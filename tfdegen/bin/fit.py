"""Finds the lesions that best match a person. It diagnoses no one.

With --sweep_dir: whether each transcript is healthy speech, or like that sweep's lesions.
With --workdir and --profiles: the strengths at which a network scores like each patient."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import fit_profiles, options
from tfdegen.errors import UserError

ARGUMENTS = "[TRANSCRIPT...]"
_SHOWN = 5


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("sweep_dir", None, "The --output_dir of a sweep.", values)
    flags.DEFINE_string("participant", None, "A CHAT speaker code, as for analyze.", values)
    flags.DEFINE_string("gem", None, "Only the CHAT task of this name, as for analyze.", values)
    flags.DEFINE_string(
        "normal",
        None,
        "A transcript, or a folder of them, of healthy speakers. The human sentences of the run's "
        "own data count as healthy too.",
        values,
    )
    fit_profiles.define_flags(values)
    options.define(values, "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    for_transcripts, for_profiles = (values.sweep_dir, arguments), (values.workdir, values.profiles)
    if all(for_profiles) and not any(for_transcripts):
        fit_profiles.run(values)
        return
    if not all(for_transcripts) or any(for_profiles) or values.output_dir or values.free:
        raise UserError("give --sweep_dir and TRANSCRIPT..., or else --workdir and --profiles")

    from tfdegen.jobs.fit import fit
    from tfdegen.lesion import with_sites
    from tfdegen.reporting import sweep_rows, tables

    results = fit(
        Path(values.sweep_dir),
        [Path(each) for each in arguments],
        values.participant,
        normal=options.path(values.normal),
        gem=values.gem,
    )
    if values.json:
        binary.print_json({"transcripts": results})
        return
    for result in results:
        lesions = tables.label(", ".join(map(with_sites, result["lesions"])))
        verdict = {
            "healthy": "healthy: no lesion explains it better than undamaged speech does",
            "none": "neither healthy speech nor a lesion of the sweep fits; the nearest are",
            "several": f"several lesions fit: {lesions}",
            "fits": f"closest to {lesions}",
        }[result["verdict"]]
        labels = {"run": "Run", "lesion": "Lesion", "strength": "Strength"}
        ranking = sweep_rows.labelled(result["ranking"][:_SHOWN])
        table = tables.build(ranking, labels, ["probability", "distance"])
        print(f"{tables.label(result['path'])}: {verdict}\n\n{tables.as_text(table)}\n")
