"""Whether a lesioned speaker's descriptions change as real patients' do."""

from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.formats.spoken import ENGLISH, sentences_in, spoken_words
from tfdegen.scoring import controls
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.content import ABSENT, CONCEPT_SCORES, INACCURATE
from tfdegen.scoring.measures import Row
from tfdegen.scoring.transcript_measures import measure_transcript
from tfdegen.scoring.transcripts import Transcript

# Shares of a picture's ten main concepts, for 238 people with aphasia and 145 without (Richardson,
# Dalton and Cavanaugh).
APHASIA = dict(zip(CONCEPT_SCORES, (0.206, 0.211, 0.058, 0.525), strict=True))
HEALTHY = dict(zip(CONCEPT_SCORES, (0.631, 0.073, 0.005, 0.291), strict=True))
OMISSIONS_FOR_AN_ERROR = (APHASIA[ABSENT] - HEALTHY[ABSENT]) / (
    APHASIA[INACCURATE] - HEALTHY[INACCURATE]
)
# In Alzheimer's disease (Fraser, Meltzer and Rudzicz 2016; Balagopalan et al. 2020).
ALZHEIMER = {
    "pronoun_rate": 1,
    "mean_word_frequency": 1,
    "noun_rate": -1,
    "word_length": -1,
    "correct_units": -1,
}
_SITTINGS = 10
_SIGNIFICANT = 0.05


def sittings(answers: Answers) -> list[Row]:
    """The descriptions dealt into transcripts, each measured as `analyze` would a person's."""
    rows: list[Row] = []
    for number in range(min(_SITTINGS, len(answers))):
        own = answers.take(np.arange(number, len(answers), _SITTINGS))
        said = (spoken_words(part) for text in own["caption"] for part in sentences_in(text))
        counts = {score: own[f"concepts_{score}"].sum() for score in CONCEPT_SCORES}
        rows.append(
            measure_transcript(Transcript(Path(), list(filter(None, said)), ENGLISH))
            | {score: count / sum(counts.values()) for score, count in counts.items()}
            | {"correct_units": own["correct_units"].mean()}
        )
    return rows


def signs(lesioned: list[Row], intact: list[Row]) -> dict[str, Any]:
    """Compares two speakers' `sittings`, by Welch's test with Holm's correction.

    Returns:
        `changes`: each measure's difference, and whether it is significant. `omits`: whether it
        leaves out more concepts, and at least as many more for each added error as people with
        aphasia do. `alzheimer_directions`: how many of the five it shows.
    """
    compared = controls.compare(lesioned, intact, [ABSENT, INACCURATE, *ALZHEIMER, "mattr"])
    changes = {
        name: {
            "difference": float(each.difference),
            "significant": each.p_adjusted is not None and each.p_adjusted < _SIGNIFICANT,
        }
        for name, each in compared.items()
    }
    found = {name: each["difference"] * each["significant"] for name, each in changes.items()}
    errors = max(changes[INACCURATE]["difference"], 0)
    return {
        "omits": found[ABSENT] > OMISSIONS_FOR_AN_ERROR * errors,
        "alzheimer_directions": sum(found.get(name, 0) * to > 0 for name, to in ALZHEIMER.items()),
        "changes": changes,
    }
