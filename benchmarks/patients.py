"""The naming network against real patients: the figures of docs/results.md.

    tfdegen train --config=clinic/naming --grid=seed=0,1,2 --workdir=runs/naming
    python -m benchmarks.patients DATA runs/naming [PART...]

DATA holds `patients/naming.csv`, `naming_with_omissions.csv` and `naming_items.csv`, and
`pictures/`, with a folder for each set of drawings. Each part prints a line for each training seed.
"""

import argparse
import collections
import dataclasses
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tfdegen import machine, models
from tfdegen.evaluations import naming_test
from tfdegen.fitting.profiles import (
    Fitter,
    Profile,
    default_lesions,
    read_profiles,
    rivals,
    simulation,
)
from tfdegen.fitting.profiles.grids import ShareGrid, log_shares, of_attempts
from tfdegen.lesion import Lesion, choose
from tfdegen.scoring.naming import ATTEMPTS, CATEGORIES, responses
from tfdegen.store import grids

_HALVINGS, _RECOVERIES, _QUICK_TRIALS = 30, 4, 16
_KINDS = (
    "noise@words noise@sound_*",
    "dropout@state",
    "dropout@meaning dropout@state",
    "noise@words dropout@state",
    "dropout@words dropout@sound_*",
    "noise@meaning noise@sound_*",
    "noise@words temperature@output",
    "attenuation@meaning attenuation@sound_*",
    "random_removal@meaning random_removal@state",
    "weight_noise@words weight_noise@state",
)
_SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
_SMOLVLM_LESIONS = {
    "noise@features": (1, 2, 4),
    "noise@block.*": (0.02, 0.05, 0.1),
    "dropout@state": (0.1, 0.3, 0.6),
}


@dataclasses.dataclass
class Study:
    data: Path
    run: Path

    def __post_init__(self) -> None:
        self.people = read_profiles(self.data / "patients/naming.csv")
        self.fitters = {n: Fitter(self.run, default_lesions(n, self.people)) for n in (2, 3)}

    def respond(self, lesions: Sequence[str], seed: int) -> list[responses.Response]:
        return naming_test.from_meanings(self.fitters[2].model, choose(lesions, None, seed))


def intact(study: Study) -> str:
    model = study.fitters[2].model
    rows = np.arange(model.data.count("validation", None))
    said = model.predict("name", [model.data.stimuli("validation", rows)])["phonemes"]
    every = list(
        map(responses.from_phonemes, model.data.sentences("validation", rows), said, strict=True)
    )
    return f"test words {_accuracy(study.respond([], 0)):.3f}, all nouns {_accuracy(every):.3f}"


def pictures(study: Study) -> str:
    said = naming_test.from_pictures(study.fitters[2].model, study.data / "pictures")
    sets = collections.defaultdict(list)
    for each in said:
        sets[Path(each["picture"]).parent.name].append(each)
    by_set = ", ".join(f"{name} {_accuracy(own):.3f} of {len(own)}" for name, own in sets.items())
    return f"{responses.summarize(said)['counts']}, {_accuracy(said):.3f}; {by_set}"


def fits(study: Study) -> str:
    parts = []
    for count, fitter in study.fitters.items():
        results = fitter.fit(study.people)
        gains = [each["rmsd"] - each["rivals"]["dell"]["rmsd"] for each in results["patients"]]
        mean = results["mean_rmsd"]["network"]
        parts.append(
            f"{count} strengths {mean:.4f}, less Dell's {_over_people(gains, study.people)}"
        )
    return "; ".join(parts) + f"; { ({k: round(v, 4) for k, v in results['mean_rmsd'].items()}) }"


def halves(study: Study) -> str:
    """Each model is fitted to a random half of a sitting's attempts, and predicts the rest."""
    generator, losses = np.random.default_rng(0), collections.defaultdict(list)
    for person in study.people:
        counts, own = _counts(person), collections.defaultdict(list)
        others = np.mean(
            [each.shares for each in study.people if each.patient != person.patient], 0
        )
        for _ in range(_HALVINGS):
            seen = generator.multivariate_hypergeometric(counts, counts.sum() // 2)
            half, unseen = Profile("", seen / seen.sum(), int(seen.sum())), counts - seen
            fitted = {f"{n} strengths": each.grid.fit(half) for n, each in study.fitters.items()}
            fitted["Dell"] = rivals.fit_dell(half)
            logs = {name: log_shares(of_attempts(fit.predicted)) for name, fit in fitted.items()}
            for name, prior in (("own half", 0.5), ("own half toward others", 6 * others)):
                logs[name] = np.log((seen + prior) / np.sum(seen + prior))
            for name, each in logs.items():
                own[name].append(-each @ unseen / unseen.sum())
        for name, each_half in own.items():
            losses[name].append(np.mean(each_half))
    gaps = [
        f"{ours} less {theirs} "
        + _over_people(np.subtract(losses[ours], losses[theirs]), study.people)
        for ours in ("2 strengths", "3 strengths")
        for theirs in ("Dell", "own half")
    ]
    return "; ".join([*(f"{name} {np.mean(each):.4f}" for name, each in losses.items()), *gaps])


def items(study: Study) -> str:
    """A word's difficulty is its share of errors, over two tests of each fitted sitting."""
    people, parts = pd.read_csv(study.data / "patients/naming_items.csv").difficulty, []
    for count, fitter in study.fitters.items():
        wrong = [
            [each["category"] != "correct" for each in study.respond(fitted["lesions"], seed)]
            for seed, fitted in enumerate(2 * fitter.fit(study.people)["patients"])
        ]
        parts.append(f"{count} strengths r = {people.corr(pd.Series(np.mean(wrong, 0))):.3f}")
    return "; ".join(parts) + f" on {people.count()} words"


def omissions(study: Study) -> str:
    path = study.data / "patients/naming_with_omissions.csv"
    people, published = read_profiles(path), pd.read_csv(path).rmsd.mean()
    results = Fitter(study.run, default_lesions(2, people)).fit(people)
    gains = [each["rmsd"] - each["rivals"]["dell"]["rmsd"] for each in results["patients"]]
    gaps = [
        each["predicted"]["omission"] - each["observed"]["omission"] for each in results["patients"]
    ]
    return (
        f"{ ({name: round(mean, 4) for name, mean in results['mean_rmsd'].items()}) }, published "
        f"{published:.4f}; less Dell's {_over_people(gains, people)}; omissions are out by "
        f"{np.abs(gaps).mean():.4f}"
    )


def recovery(study: Study) -> str:
    """The true strengths are the patients' fitted ones. Each test has draws of its own."""
    parts = []
    for fitter in study.fitters.values():
        true = np.array([fitter.grid.fit(each).strengths for each in study.people] * _RECOVERIES)
        found = [
            fitter.grid.fit(_profile(study.respond(fitter.lesions(strengths), 1000 + seed)))
            for seed, strengths in enumerate(true)
        ]
        value, low, high = (
            np.array([getattr(f, key) for f in found]) for key in ("strengths", "low", "high")
        )
        for axis, name in enumerate(fitter.grid.names):
            r = np.corrcoef(true[:, axis], value[:, axis])[0, 1]
            covered = np.mean((low <= true) & (true <= high), 0)[axis]
            parts.append(f"{name} r = {r:.3f}, covers {covered:.3f}")
    return "; ".join(parts) + f" in {len(true)} tests"


def kinds(study: Study) -> str:
    lines = []
    for names in _KINDS:
        free = list(map(_lesion, names.split()))
        grid = simulation.simulate(study.fitters[2].model, free, _QUICK_TRIALS)
        lines.append(f"{names} {_errors(grid, study.people).mean():.4f}")
    return "\n  ".join(["", *lines])


def settings(study: Study) -> str:
    """Each patient is fitted with the settings that are best for the other patients."""
    task, errors = models.load_run(study.run).task, {}
    for feedback, form_size in [(f, size) for f in (0.15, 0.29, 0.45) for size in (7, 9, 11)]:
        changes = {"feedback": feedback, "form_size": form_size}
        task.network.settings = dataclasses.replace(task.config.model, **changes)  # type: ignore
        grid = simulation.simulate(models.run.RunModel(task), study.fitters[2].free, _QUICK_TRIALS)
        errors[feedback, form_size] = _errors(grid, study.people)
    table, patients = pd.DataFrame(errors), np.array([each.patient for each in study.people])
    best = [table[patients != patient].mean().idxmin() for patient in patients]
    left_out = np.mean([table[chosen][row] for row, chosen in enumerate(best)])
    return (
        f"{left_out:.4f}, choosing {collections.Counter(best)}; {table.mean().round(4).to_dict()}"
    )


def smolvlm(study: Study) -> str:
    """Every third Mulberry drawing, under one lesion at a time. It does not use the run."""
    model, lines = models.open_model(_SMOLVLM, dtype="bfloat16", max_words=3), []
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted((study.data / "pictures/mulberry").glob("*.svg"))[::3]:
            shutil.copy(path, folder)

        def shares(lesion: Lesion) -> list[float]:
            said = naming_test.from_pictures(model, Path(folder), lesion)
            summary = responses.summarize(said)
            errors = [(r["target"], r["response"]) for r in said if r["category"] != "correct"]
            lines.append(f"{lesion} {list(summary['counts'].values())} {errors[:6]}")
            return list(summary["proportions"].values())

        unharmed = shares(Lesion())
        for name, strengths in _SMOLVLM_LESIONS.items():
            series = [unharmed, *(shares(_lesion(name).at(each)) for each in strengths)]
            grid = ShareGrid((name,), (np.array([0, *strengths]),), np.array(series))
            lines.append(f"{name} RMSD {_errors(grid, study.people).mean():.4f}")
    return "\n  ".join([f"counts of {', '.join(CATEGORIES)}", *lines])


def _lesion(name: str) -> Lesion:
    """From `kind@site`. Lasting damage is the same patient's at every strength."""
    kind, site = name.split("@")
    lesion = Lesion(kind, site=site)
    return dataclasses.replace(lesion, schedule="progressive") if lesion.is_lasting else lesion


def _errors(grid: ShareGrid, people: Sequence[Profile]) -> np.ndarray:
    return np.array([each.rmsd(of_attempts(grid.fit(each).predicted)) for each in people])


def _accuracy(said: Sequence[responses.Response]) -> float:
    return float(np.mean([each["category"] == "correct" for each in said]))


def _profile(said: Sequence[responses.Response]) -> Profile:
    counts = np.array([responses.summarize(said)["counts"][name] for name in ATTEMPTS])
    return Profile("", counts / counts.sum(), counts.sum())


def _counts(person: Profile) -> np.ndarray:
    """The published shares have four digits, which give away the number of attempts."""
    for attempts in range(175, 0, -1):
        if abs(person.shares * attempts - (person.shares * attempts).round()).max() < 0.03:
            return (person.shares * attempts).round().astype(int)
    return (person.shares * 175).round().astype(int)


def _over_people(values: Sequence[float] | np.ndarray, people: Sequence[Profile]) -> str:
    """The mean, with a 95% bootstrap interval over patients, whose sittings are not independent."""
    means = pd.Series(values).groupby([each.patient for each in people]).mean().to_numpy()
    drawn = np.random.default_rng(0).choice(means, (10_000, len(means))).mean(1)
    low, high = np.percentile(drawn, [2.5, 97.5])
    return f"{means.mean():+.4f} [{low:+.4f}, {high:+.4f}]"


PARTS: dict[str, Callable[[Study], str]] = {
    each.__name__: each
    for each in (
        intact,
        pictures,
        fits,
        halves,
        items,
        omissions,
        recovery,
        kinds,
        settings,
        smolvlm,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    given = parser.parse_args()
    machine.prepare()
    studies = [Study(given.data, run) for run in grids.find([given.runs])]
    for part in given.parts or PARTS:
        for study in studies[: 1 if part == "smolvlm" else None]:
            print(f"{part}, {study.run.name}: {PARTS[part](study)}", flush=True)


if __name__ == "__main__":
    main()
