"""Cross-validates a screen on a user's labelled transcripts, with and without synthetic ones."""

import collections
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen import models
from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, three_letter_code
from tfdegen.formats.tables import Choice
from tfdegen.formats.text import printable
from tfdegen.lesion import Condition, Lesion, Lesions, study
from tfdegen.reporting import figures, screen_report, tables
from tfdegen.screening import features, perplexity
from tfdegen.screening.labels import read_corpus
from tfdegen.screening.samples import Sample
from tfdegen.screening.synthetic import read_cohort, require_one_source
from tfdegen.screening.validation import AUGMENTED, CrossValidation
from tfdegen.store import folder as folders

_CAUTION = "This is a research tool, and diagnoses no one."
# The paper's kind, at a rate that leaves a network its grammar.
_LESION = Lesion("dropout", 0.2)
_RESULTS, _SPEAKERS, _CURVE = "results.json", "speakers.csv", screen_report.CURVE
_FILES = [_RESULTS, _SPEAKERS, f"{_CURVE}.csv", *figures.names(_CURVE)]


def classify(
    labels: Path,
    *,
    synthetic: Path | None = None,
    unlabelled: Sequence[Path] = (),
    output_dir: Path | None = None,
    control: Sequence[str] = (),
    model: Path | models.Model | None = None,
    lesion: Lesions = None,
    shuffles: int = 99,
    seed: int = 0,
    columns: Choice | None = None,
    participant: str | None = None,
    language: str = ENGLISH,
    gem: str | None = None,
) -> dict[str, Any]:
    """Trains screens on some of the speakers, and tests them on the others.

    Args:
        labels: a table of `file` and `label`, and perhaps `speaker`.
        synthetic: a folder that `tfdegen cohort` wrote.
        unlabelled: more transcripts, or folders of them.
        output_dir: for the results, each speaker's score and the learning curve.
        control: the labels of the healthy group, where they are not usual ones.
        model: a run or a model to give the perplexities; by default, each fold's word pairs.
        lesion: of that model; by default dropout of 0.2.
        shuffles: how often to do it all again with shuffled labels.
        seed: of the folds and the shuffles.
        columns: the table's headers, where they leave doubt.
        participant, language, gem: whose speech to read, as for `analyze`.

    Returns:
        `real_only`, and `augmented` or None, each with its measures, `shuffled`, `p` and `weights`;
        the rows of the `learning_curve`; and what they were trained on.
    """
    if lesion and not model:
        raise UserError("--lesion damages a language model; give --workdir or --model too")
    reading = {"participant": participant, "language": three_letter_code(language), "gem": gem}
    corpus = read_corpus(labels, unlabelled, control, columns, **reading)
    people, notes = corpus.samples, [*corpus.notes, *require_one_source(corpus.samples)]
    cohort, left_out = read_cohort(synthetic, people) if synthetic else ([], [])
    notes += [*left_out, *_require_speech([*people, *cohort])]
    print(*map(tables.label, notes), sep="\n", end="\n" if notes else "", file=sys.stderr)
    network, damage = models.load(model) if model else None, Condition.of(lesion or _LESION)
    inputs = {
        "transcripts": _identity(people),
        "cohort": _identity(cohort),
        "language model": network and [network.identity(), study.identity([damage])],
        "settings": [corpus.is_oriented, shuffles, seed],
    }
    with contextlib.ExitStack() as stack:
        claimed = folders.claim(output_dir, "classify", inputs, _FILES) if output_dir else None
        folder = stack.enter_context(claimed) if claimed else None

        def measure(samples: Sequence[Sample]) -> features.Measured:
            given = perplexity.of_network(network, damage, samples) if network else None
            return features.measure(samples, given)

        screen = CrossValidation(
            measure(people), measure(cohort) if cohort else None, corpus.is_oriented, seed
        )
        methods = screen.results(shuffles)
        for name, weights in screen.weights().items():
            methods[name]["weights"] = dict(zip(features.NAMES, weights.tolist(), strict=True))
        result = {
            "controls": _speakers_by_label(people, False),
            "patients": _speakers_by_label(people, True),
            "speakers": len(set(screen.speakers)),
            "transcripts": sum(each.is_patient is not None for each in people),
            "unlabelled_transcripts": sum(each.is_patient is None for each in people),
            "synthetic_transcripts": len(cohort),
            "folds": len(set(screen.folds)),
            "language_model": f"{network.name}, intact and with {damage}"
            if network
            else "word pairs learnt in each fold, with and without the word before",
            **methods,
            AUGMENTED: methods.get(AUGMENTED),
            _CURVE: screen.learning_curve(),
            "notes": notes,
            "caution": _CAUTION,
        }
        if folder:
            _write(folder, result, _speaker_rows(people, screen))
    return result


def _require_speech(samples: Sequence[Sample]) -> list[str]:
    first = samples[0].transcript
    if other := [each.transcript for each in samples if each.transcript.language != first.language]:
        raise UserError(
            f"{other[0].path} is in {other[0].language}, and {first.path} in {first.language}; "
            "screen speech of one language"
        )
    silent = [each.transcript.path for each in samples if not each.transcript.utterances]
    if 2 * len(silent) > len(samples):
        raise UserError(f"most transcripts have no words, such as {silent[0]}; see --participant")
    return [f"{len(silent)} transcripts have no words, such as {silent[0]}."] if silent else []


def _identity(samples: Sequence[Sample]) -> list[object]:
    return [
        [each.speaker, each.label, each.is_patient, each.transcript.language]
        + [ascii(turn) for turn in each.transcript.turns]
        for each in samples
    ]


def _speakers_by_label(people: Sequence[Sample], is_patient: bool) -> dict[str, int]:
    spellings = {each.label.casefold(): each.label for each in reversed(people)}
    cases = {(x.label.casefold(), x.speaker) for x in people if x.is_patient is is_patient}
    return dict(collections.Counter(spellings[label] for label, _ in sorted(cases)))


def _speaker_rows(people: Sequence[Sample], screen: CrossValidation) -> list[dict[str, Any]]:
    names = sorted({each.speaker for each in people})
    labels = {(each.speaker, each.is_patient): each.label for each in people}
    return [
        {
            "speaker": printable(names[speaker]),
            "label": labels[names[speaker], screen.is_patient[case]],
            "fold": int(screen.folds[case]),
            **{name: float(odds[case]) for name, odds in screen.held_out.items()},
        }
        for case, speaker in enumerate(screen.speakers)
    ]


def _write(
    folder: folders.OutputFolder, result: dict[str, Any], speakers: list[dict[str, Any]]
) -> None:
    with folder.staging() as staged:
        screen_report.save_curve(screen_report.curve_panels(result[_CURVE]), staged / _CURVE)
    folder.write_text(f"{_CURVE}.csv", tables.as_csv(result[_CURVE]))
    folder.write_text(_SPEAKERS, tables.as_csv(speakers))
    folder.write_json(_RESULTS, result)
