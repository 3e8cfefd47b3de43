"""Gives a model the naming test, or scores the responses that people gave."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfdegen.formats.tables import Choice
from tfdegen.lesion import Lesions
from tfdegen.scoring.naming import responses

if TYPE_CHECKING:
    from tfdegen.models import Model


def name(
    workdir: Path | Model,
    lesions: Lesions = None,
    *,
    pictures: Path | None = None,
    prompt: str | None = None,
) -> dict[str, Any]:
    """Tests a model.

    Args:
        workdir: a run of the naming task or, with `pictures`, a pretrained model.
        lesions: the damage.
        pictures: a folder of files named after their targets. Without it, the network starts from
            the meanings of the 175 words of the Philadelphia Naming Test.
        prompt: what a pretrained model is asked, in place of `naming_test.PROMPT`.

    Returns:
        The `responses`, each with its `target`, `response`, `phonemes`, `category` and `reason`,
        and their `counts` and `proportions`.
    """
    # Scoring a table needs no TensorFlow, which these import.
    from tfdegen import models
    from tfdegen.evaluations import naming_test

    model = models.load(workdir)
    if pictures:
        said = naming_test.from_pictures(model, pictures, lesions, prompt)
    else:
        said = naming_test.from_meanings(model, lesions)
    return responses.summarize(said) | ({"notes": model.notes()} if model.notes() else {})


def score(table: Path, choice: Choice | None = None, is_ipa: bool = False) -> dict[str, Any]:
    """The same for a table of people's `target` and `response`."""
    return responses.summarize(responses.from_table(table, choice, is_ipa))
