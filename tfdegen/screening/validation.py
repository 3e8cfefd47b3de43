"""Cross-validation by speaker: a screen's results, shuffled control and learning curve."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import progress
from tfdegen.scoring import intervals
from tfdegen.screening import classifier, scores
from tfdegen.screening.classifier import Examples
from tfdegen.screening.features import UNLABELLED, Measured

REAL_ONLY, AUGMENTED = "real_only", "augmented"
_FOLDS = 5
_SIZES = (5, 10, 20, 30, 40, 50, 100, 200, 500, 1000)
# Each point of the learning curve is a mean over so many draws of the training speakers.
_DRAWS = 5


@dataclasses.dataclass(frozen=True)
class Method:
    """What a screen learns from, besides the labelled speakers."""

    synthetic: bool = False
    unlabelled: bool = False


class CrossValidation:
    """Deals the speakers into folds. Nothing of a speaker reaches the screen that tests them.

    A case is a speaker with a label, and its score is the mean over its transcripts. So someone who
    changes group between visits is two cases, both in one fold.

    Args:
        people: the user's transcripts.
        cohort: a network's.
        is_oriented: see `classifier.fit`.
        seed: of the folds, the shuffles and the learning curve's draws.

    Attributes:
        methods: by name, `real_only` and any that there is data for.
        speakers, is_patient, folds: for each case.
    """

    def __init__(
        self,
        people: Measured,
        cohort: Measured | None = None,
        is_oriented: bool = True,
        seed: int = 0,
    ) -> None:
        self._people, self._is_oriented, self._seed = people, is_oriented, seed % 2**63
        self._is_labelled = people.labels != UNLABELLED
        keys = (2 * people.speakers + people.labels)[self._is_labelled]
        cases, self._case_of = np.unique(keys, return_inverse=True)
        self.speakers, self.is_patient = cases // 2, cases % 2 == 1
        self.folds = self._deal()
        self._cohort = None
        if cohort:
            everyone = np.ones(len(cohort.labels), bool)
            features = classifier.standardized(cohort.features(everyone), everyone)
            self._cohort = Examples(features, cohort.labels, cohort.speakers)
        self.methods = {REAL_ONLY: Method()}
        richest = Method(bool(cohort), not self._is_labelled.all())
        if richest.synthetic and richest.unlabelled:
            self.methods["with_synthetic"] = Method(synthetic=True)
            self.methods["with_unlabelled"] = Method(unlabelled=True)
        if richest != Method():
            self.methods[AUGMENTED] = richest
        # The features of a fold do not depend on its labels, so the shuffles share them.
        self._features = functools.lru_cache(2 * _FOLDS)(self._scaled_features)

    @functools.cached_property
    def held_out(self) -> dict[str, np.ndarray]:
        """For each method, each case's log odds of being a patient."""
        return self._scores(self.is_patient)

    def results(self, shuffles: int) -> dict[str, dict[str, Any]]:
        """For each method, its measures; their `gain` over `real_only`; and `shuffled`."""
        found = self._estimates({name: row[None] for name, row in self.held_out.items()})
        shuffled = list(self._shuffled(shuffles))
        for name, result in found.items():
            control: dict[str, float] = {}
            for measure in scores.MEASURES[:2]:
                values = np.array([each[name][measure] for each in shuffled])
                low, high = np.quantile(values, [0.025, 0.975]).tolist()
                ends = {f"{measure}_low": low, f"{measure}_high": high}
                control |= {measure: float(values.mean()), **ends}
            as_good = sum(each[name]["auc"] >= result["auc"] - 1e-12 for each in shuffled)
            result |= {"shuffled": control, "p": (1 + as_good) / (1 + shuffles)}
        return found

    def learning_curve(self) -> list[dict[str, Any]]:
        """A row for each method and number of labelled `speakers` that a fold can spare."""
        most = len(self.folds) - int(np.bincount(self.folds).max())
        rows = []
        for size in progress.bar(
            sorted({most, *(size for size in _SIZES if size < most)}), "learning curve", delay=3
        ):
            draws = [
                self._scores(self.is_patient, size, np.random.default_rng([self._seed, size, draw]))
                for draw in range(_DRAWS)
            ]
            stacked = {name: np.array([each[name] for each in draws]) for name in self.methods}
            for name, result in self._estimates(stacked).items():
                gains = {f"gain_{key}": value for key, value in result.pop("gain", {}).items()}
                rows.append({"speakers": size, "method": name, **result, **gains})
        return rows

    def weights(self) -> dict[str, np.ndarray]:
        """For each method, those of a screen that has learnt from everyone."""
        everyone = np.ones(len(self.folds), bool)
        return {
            name: self._fit(method, everyone, self.is_patient)[1]
            for name, method in self.methods.items()
        }

    def _deal(self) -> np.ndarray:
        """In turn, group by group, so that every fold has its share of each."""
        people, places = np.unique(self.speakers, return_inverse=True)
        share = np.bincount(places, self.is_patient) / np.bincount(places)
        order = np.lexsort((np.random.default_rng(self._seed).random(len(people)), share))
        folds = min(_FOLDS, int(np.bincount(self.is_patient).min()))
        return (np.argsort(order) % folds)[places]

    def _estimates(self, found: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
        cases, results = (self.is_patient, self.speakers), dict[str, dict[str, Any]]()
        for name, rows in found.items():
            results[name] = dict(scores.estimate(rows, *cases))
            if name != REAL_ONLY:
                results[name]["gain"] = scores.gain(rows, found[REAL_ONLY], *cases)
        return results

    def _shuffled(self, count: int) -> Iterator[dict[str, dict[str, Any]]]:
        """The whole procedure again, with the labels dealt anew among the cases of each fold."""
        generator = np.random.default_rng([self._seed, 0])
        by_fold = np.argsort(self.folds, kind="stable")
        for _ in progress.bar(range(count), "shuffled labels", delay=3):
            labels = np.empty_like(self.is_patient)
            labels[by_fold] = self.is_patient[
                np.lexsort((generator.random(len(labels)), self.folds))
            ]
            yield {
                name: intervals.estimate(scores.statistic(row[None], labels), len(labels))
                for name, row in self._scores(labels).items()
            }

    def _scores(
        self,
        is_patient: np.ndarray,
        size: int | None = None,
        generator: np.random.Generator | None = None,
    ) -> dict[str, np.ndarray]:
        """From screens trained on the other folds, or on `size` of their cases."""
        found = {name: np.zeros(len(is_patient)) for name in self.methods}
        for fold in np.unique(self.folds):
            tested, trained = self.folds == fold, self.folds != fold
            if size and generator:
                trained = _draw(trained, is_patient, size, generator)
            for name, method in self.methods.items():
                odds, _ = self._fit(method, trained, is_patient, self.speakers[tested])
                means = np.bincount(self._case_of, odds) / np.bincount(self._case_of)
                found[name][tested] = means[tested]
        return found

    def _fit(
        self,
        method: Method,
        trained: np.ndarray,
        is_patient: np.ndarray,
        tested_speakers: Sequence[int] | np.ndarray = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log odds of each labelled transcript, and the weights of the features."""
        people, labels = self._people, self._people.labels.copy()
        labels[self._is_labelled] = is_patient[self._case_of]
        learnt = method.unlabelled & ~np.isin(people.speakers, tested_speakers)
        learnt[self._is_labelled] = trained[self._case_of]
        features = self._features(learnt.tobytes())
        examples = Examples(features, labels, people.speakers)[learnt]
        cohort = self._cohort if method.synthetic else None
        weights, intercept = classifier.fit(examples, cohort, self._is_oriented)
        return features[self._is_labelled] @ weights + intercept, weights

    def _scaled_features(self, mask: bytes) -> np.ndarray:
        learnt = np.frombuffer(mask, bool)
        return classifier.standardized(self._people.features(learnt), learnt)


def _draw(
    available: np.ndarray, is_patient: np.ndarray, size: int, generator: np.random.Generator
) -> np.ndarray:
    """A mask of `size` of the available cases, in the groups' proportions but with both."""
    controls, patients = (np.flatnonzero(available & (is_patient == each)) for each in (0, 1))
    wanted = int(size * len(patients) / available.sum() + generator.random())
    wanted = min(max(wanted, 1), size - 1)
    drawn = (
        generator.permutation(patients)[:wanted],
        generator.permutation(controls)[: size - wanted],
    )
    return np.isin(np.arange(len(available)), np.concatenate(drawn))
