"""Reads a cohort for training, and keeps a screen from learning to tell networks from people."""

from collections.abc import Sequence
from pathlib import Path

from tfdegen.errors import UserError
from tfdegen.formats.tables import read_table
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.screening.samples import Sample, group_sizes
from tfdegen.store.cohorts import Cohort

_TABLE = "cohort.csv"
# `reporting.chat` writes this at the head of each transcript.
_MARK = b"Synthetic speech from a neural network"
_WHY = "or the screen would learn to tell a network from a person"


def read_cohort(folder: Path, people: Sequence[Sample]) -> tuple[list[Sample], list[str]]:
    """The controls and patients of one network.

    Args:
        folder: as `tfdegen cohort` wrote it.
        people: the user's transcripts. A cohort's speaker who is among them is left out.

    Returns:
        The transcripts, and notes for the user.
    """
    if not (folder / _TABLE).is_file() or not Cohort.open(folder):
        raise UserError(
            f"{folder} is not a cohort; give the whole --output_dir of `tfdegen cohort`, with its "
            f"controls, {_WHY}"
        )
    samples = []
    for row in read_table(folder / _TABLE, ["speaker", "group", "words"], ["patient"]):
        name, group = row.text("speaker"), row.text("group")
        file = folder / "chat" / f"{name}.cha"
        (transcript,) = read_transcripts([file]) if file.is_file() else [None]
        if not transcript or sum(map(len, transcript.utterances)) != row.number("words"):
            raise UserError(
                f"{file} is missing or changed; run `tfdegen cohort` again. Its controls and "
                f"patients must be one network's, {_WHY}"
            )
        samples.append(Sample(transcript, row.text("patient") or name, group, group != "control"))
    known = {each.content for each in people}
    twins = {each.speaker for each in samples if each.content in known}
    samples = [each for each in samples if each.speaker not in twins]
    aside = " that are not also among the labelled files" if twins else ""
    sizes = group_sizes([each.speaker for each in samples], samples)
    for size, group in zip(sizes, ("controls", "patients"), strict=True):
        if not size:
            raise UserError(
                f"{folder} has no {group}{aside}; give a cohort with both controls and patients "
                f"from one network, {_WHY}"
            )
    notes = [f"Left out {len(twins)} of the cohort's speakers, who are among your own files."]
    return samples, notes if twins else []


def require_one_source(people: Sequence[Sample]) -> list[str]:
    """Refuses labels that set a network's speech against people's.

    Returns:
        A note, if the labelled speech is synthetic.
    """
    sources = [
        {_is_synthetic(each.transcript.path) for each in people if each.is_patient is is_patient}
        for is_patient in (False, True)
    ]
    if sources[0] != sources[1]:
        raise UserError(
            "one labelled group has a network's speech where the other has people's; label only "
            f"people, and give the cohort as --synthetic, {_WHY}"
        )
    note = "The labelled speech is synthetic, so these results say nothing about people."
    return [note] if True in sources[0] else []


def _is_synthetic(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(1000)
