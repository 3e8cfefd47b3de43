"""How often the 95% intervals hold the truth, in simulated studies where the truth is known.

python -m benchmarks.coverage [TRIALS]

An answer's score is the sum of normal effects of its picture, its patient, its run and itself.
Patients take the pictures in turn, as in a sweep. The effects of patients and runs have each of
several sizes, and a cell gives the least and the most coverage over those.
"""

import dataclasses
import operator
import sys
from collections.abc import Sequence

import numpy as np
import tabulate
from scipy import special

from tfdegen.scoring.answers import Answers
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.scoring.measures import Estimate, Measure, describe, difference, pool


@dataclasses.dataclass(frozen=True)
class Design:
    pictures: int
    patients: int = 1
    runs: int = 1

    def scores(self, spread: float, trials: int, generator: np.random.Generator) -> np.ndarray:
        """[runs, pictures, trials], standard normal. Patients and runs have deviation `spread`."""
        normal = generator.standard_normal
        patient, run = (spread * (count > 1) for count in (self.patients, self.runs))
        total = (
            normal((self.pictures, trials))
            + normal((self.runs, self.pictures, trials))
            + patient * normal((self.patients, trials))[np.arange(self.pictures) % self.patients]
            + run * normal((self.runs, 1, trials))
        )
        return total / np.sqrt(2 + patient**2 + run**2)

    def answers(self, columns: dict[str, np.ndarray], **norms: object) -> Answers:
        rows = np.arange(self.pictures)
        return Answers(columns, rows, rows % self.patients, norms)


DESIGNS = (
    Design(10), Design(300), Design(300, 3), Design(300, 10),
    Design(300, 1, 3), Design(300, 3, 3), Design(300, 10, 5),
)  # fmt: skip
SPREADS = (0.0, 0.2, 0.5, 1.5)
_TEXT_MEASURES = ("bleu_4", "kl_divergence", "vocabulary_size", "mattr")


def of_means(design: Design, spread: float, trials: int, seed: int = 0) -> dict[str, float]:
    """The coverage of a mean, of two shares, and of the paired difference of two shares."""
    generator = np.random.default_rng(seed)
    scores, change = (design.scores(spread, trials, generator) for _ in range(2))
    measures = [
        Measure(str(trial), "", per_answer=operator.itemgetter(str(trial)))
        for trial in range(trials)
    ]

    def runs(values: np.ndarray) -> list[Answers]:
        return [design.answers({str(n): column for n, column in enumerate(r.T)}) for r in values]

    before, after = scores < special.ndtri(0.7), 0.8 * scores + 0.6 * change < special.ndtri(0.6)
    studies = {
        "Mean": (pool(runs(scores), measures), 0.0),
        "Share of 0.7": (pool(runs(before), measures), 0.7),
        "Share of 0.02": (pool(runs(scores < special.ndtri(0.02)), measures), 0.02),
        "Paired difference": (difference(runs(after), runs(before), measures), -0.1),
    }
    return {name: _held(list(found.values()), truth) for name, (found, truth) in studies.items()}


def of_text(design: Design, trials: int, seed: int = 0) -> dict[str, float]:
    """Captions are their references with words replaced, the more the higher the score.

    The truth is each measure's mean over the trials.
    """
    generator = np.random.default_rng(seed)
    shape = design.pictures, 9
    measures = [describe(name) for name in _TEXT_MEASURES]
    found = []
    for _ in range(trials):
        meant = generator.zipf(1.3, shape)
        with CaptionScorer([[text] for text in _texts(meant)], meteor=False) as scorer:
            runs = []
            for scores in design.scores(0.5, 1, generator):
                wrong = generator.random(shape) < special.ndtr(scores)
                captions = np.array(_texts(np.where(wrong, generator.zipf(1.3, shape) + 2, meant)))
                norms = {"references": scorer, "speakers": design.patients}
                runs.append(design.answers({"caption": captions}, **norms))
            found.append(pool(runs, measures))
    columns = {measure.label: [each[measure.name] for each in found] for measure in measures}
    return {
        label: _held(column, np.array(column, float)[:, 0].mean())
        for label, column in columns.items()
    }


def _texts(numbers: np.ndarray) -> list[str]:
    return [
        " ".join(chr(97 + n % 26) + chr(97 + n // 26 % 26) + "a" for n in row) for row in numbers
    ]


def _held(estimates: Sequence[Estimate], truth: float) -> float:
    _, low, high = np.array(estimates, float).T
    return float(np.mean((low <= truth) & (truth <= high)))


def _span(shares: Sequence[float]) -> str:
    return "–".join(dict.fromkeys(f"{100 * share:.0f}" for share in (min(shares), max(shares))))


def main(trials: int) -> None:
    rows = []
    for design in DESIGNS:
        spreads = SPREADS if design.patients * design.runs > 1 else SPREADS[:1]
        results = [of_means(design, spread, trials) for spread in spreads]
        ranges = {name: [each[name] for each in results] for name in results[0]}
        row = {name.title(): size for name, size in dataclasses.asdict(design).items()}
        row |= {name: _span(shares) for name, shares in ranges.items()}
        if design.patients * design.runs <= 3:
            row |= {name: _span([x]) for name, x in of_text(design, trials // 10).items()}
        rows.append(row)
    print(tabulate.tabulate(rows, "keys", "pipe", disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
