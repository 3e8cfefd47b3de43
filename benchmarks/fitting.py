"""How often `fit` is right about fresh simulated patients, and about healthy people.

python -m benchmarks.fitting RUN SWEEP SPLIT SEED [COCO_CAPTIONS.json]

SWEEP is the run's sweep of `all_kinds`, on another split than SPLIT and with another seed. Each
patient has a seed, pictures and a severity of their own, the last between 0.25 and 0.5. Each is
fitted to the whole sweep, and to the sweep without their lesion. No two healthy transcripts of one
group share a sentence.
"""

import collections
import dataclasses
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import tabulate

from tfdegen import machine
from tfdegen.fitting.transcripts import sweep_speakers
from tfdegen.fitting.transcripts.verdicts import Fit, Fitter
from tfdegen.formats.spoken import spoken_words
from tfdegen.lesion import Lesion, Series
from tfdegen.reporting import sweep_rows
from tfdegen.scoring.intervals import wilson
from tfdegen.store.sweeps import Sweep

_PATIENTS, _POOL, _LENGTHS = 10, 1000, (50, 200)
_SEVERITIES = (0.25, 0.5)
# Lost units at sites where `all_kinds` has none.
_ELSEWHERE = Series(
    "random_removal", sites=("features", "embedding", "output"), severities=_SEVERITIES
)
# Earlier COCO captions played a part in choosing the thresholds.
_COCO = slice(5000, 10_000)
Said = Sequence[str]


def main(workdir: Path, sweep_dir: Path, split: str, seed: int, coco: Path | None) -> None:
    sweep, generator = Sweep.open(sweep_dir), np.random.default_rng(seed)
    patients, healthy = _speakers(workdir, sweep, split, generator)
    if coco:
        texts = [each["caption"] for each in json.loads(coco.read_bytes())["annotations"][_COCO]]
        healthy["COCO's captions"] = _divide(generator.permutation(texts).tolist())
    speakers = sweep_speakers.read(sweep)
    whole, swept = Fitter(speakers), {source.lesion for source in speakers.doses}
    tally = collections.defaultdict[tuple[str, int], list[bool]](list)
    for group, transcripts in healthy.items():
        for fit in (_fit(whole, said) for said in transcripts):
            tally[f"{group}: given a lesion", _LENGTHS[0]].append(bool(fit.lesions))
            tally[f"{group}: `healthy`", _LENGTHS[0]].append(fit.verdict == "healthy")
    for lesion, transcripts in patients.items():
        others = {key: doses for key, doses in speakers.doses.items() if key.lesion != lesion.label}
        without = Fitter(dataclasses.replace(speakers, doses=others))
        for length in _LENGTHS:
            for said in (each[:length] for each in transcripts):
                present = _fit(whole, said) if lesion.label in swept else None
                for name, outcome in _outcomes(lesion, present, _fit(without, said)):
                    tally[name, length].append(outcome)
    rows = [(*key, f"{sum(x)}/{len(x)}", _rate(x)) for key, x in sorted(tally.items())]
    print(tabulate.tabulate(rows, ["Outcome", "Utterances", "Count", "Rate"], "pipe"))


def _outcomes(lesion: Lesion, present: Fit | None, absent: Fit) -> Iterator[tuple[str, bool]]:
    if present:
        yield "In the sweep: right kind first", present.kinds[:1] == [lesion.kind]
        yield "In the sweep: right lesion among those named", lesion.label in present.lesions
        yield "In the sweep: right lesion alone", present.lesions == [lesion.label]
        is_wrong = present.verdict == "fits" and present.lesions != [lesion.label]
        yield "In the sweep: one wrong lesion", is_wrong
        yield "In the sweep: `healthy`", present.verdict == "healthy"
    where = "Left out of the sweep" if present else "At another site"
    yield f"{where}: one wrong lesion", absent.verdict == "fits"
    yield f"{where}: one wrong kind", absent.verdict == "fits" and absent.kinds != [lesion.kind]
    yield f"{where}: `healthy`", absent.verdict == "healthy"


def _speakers(
    workdir: Path, sweep: Sweep, split: str, generator: np.random.Generator
) -> tuple[dict[Lesion, list[Said]], dict[str, list[Said]]]:
    machine.prepare()
    from tfdegen import evaluations, models
    from tfdegen.evaluations import Examination, matching

    model = models.load(workdir)
    with evaluations.choose([model], None, split, _POOL) as pool:
        ranges = _ranges(sweep)
        with evaluations.choose([model], None, split, 300) as few:
            study = dataclasses.replace(sweep.study, lesions=(_ELSEWHERE,))
            for series in matching.settle(study, [Examination(model, few, patients=5)], 0).lesions:
                ranges[series.uncrossed(0)[0].first] = series.strengths[1], series.strengths[-1]
        patients = collections.defaultdict[Lesion, list[Said]](list)
        for lesion, ends in ranges.items():
            for _ in range(_PATIENTS):
                strength, seed = (
                    generator.uniform(min(ends), max(ends)),
                    int(generator.integers(2**62)),
                )
                own = dataclasses.replace(lesion, strength=strength, seed=seed)
                places = generator.permutation(len(pool.rows))[: _LENGTHS[-1]]
                patients[lesion].append(
                    model.predict("describe", pool.stimuli(places), own)["caption"].tolist()
                )
        intact = Examination(model, pool).ask()["caption"].tolist()
        by_picture = [text for texts in pool.human_sentences() for text in texts]
    return patients, {
        "Intact network": _divide(intact),
        "Human sentences": _divide(generator.permutation(by_picture).tolist()),
        "Human sentences, by picture": _divide(by_picture),
    }


def _ranges(sweep: Sweep) -> dict[Lesion, tuple[float, float]]:
    """Each lesion's strengths at about the two severities, which are seldom the sweep's own."""
    curves: Mapping[str, list[tuple[float, float]]] = collections.defaultdict(list)
    for row in sweep_rows.read(sweep.folder):
        curves[row["lesion"]].append((row["strength"], row["severity"]))
    ranges = {}
    for lesion in (series.uncrossed(0)[0].first for series in sweep.study.lesions):
        strengths, severities = np.transpose(sorted(curves[lesion.label]))
        low, high = np.interp(_SEVERITIES, np.maximum.accumulate(severities), strengths)
        ranges[lesion] = float(low), float(high)
    return ranges


def _divide(texts: Said) -> list[Said]:
    return [
        texts[end - _LENGTHS[0] : end] for end in range(_LENGTHS[0], len(texts) + 1, _LENGTHS[0])
    ]


def _fit(fitter: Fitter, said: Said) -> Fit:
    return fitter.fit([words for text in said if (words := tuple(spoken_words(text)))])


def _rate(outcomes: Sequence[bool]) -> str:
    low, high = wilson(sum(outcomes), len(outcomes))
    return f"{np.mean(outcomes):.0%} [{low:.0%}, {high:.0%}]"


if __name__ == "__main__":
    run, folder, split, seed, *rest = sys.argv[1:]
    main(Path(run), Path(folder), split, int(seed), Path(rest[0]) if rest else None)
