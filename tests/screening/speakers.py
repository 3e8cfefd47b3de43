"""Made-up speakers for the screen's tests."""

import csv
import random

from tfdegen.lesion import Series, Study
from tfdegen.reporting import chat, tables
from tfdegen.store import files
from tfdegen.store.cohorts import RECORD, Cohort

KITCHEN = (
    ("the boy", "the girl", "the mother", "a child", "she"),
    ("takes", "washes", "drops", "wants", "holds"),
    ("a cookie", "the dishes", "a plate", "the jar", "some water"),
)
PARK = (
    ("a brown dog", "a tall man", "a young woman"),
    ("chases", "throws", "watches"),
    ("a red ball in the park", "a stick near the river"),
)


def speech(seed, disorder, topic=KITCHEN, utterances=8):
    """A word is said twice with the chance `disorder`."""
    chance = random.Random(seed)
    said = (" ".join(map(chance.choice, topic)).split() for _ in range(utterances))
    return [
        " ".join(f"{word} {word}" if chance.random() < disorder else word for word in words)
        for words in said
    ]


def write_people(folder, count=12, disorder=0.3, labels=("control", "patient"), name="p{}.txt"):
    """Returns the rows of a table: every second speaker is a patient."""
    rows = [(name.format(number), labels[number % 2]) for number in range(count)]
    for number, (file, _) in enumerate(rows):
        write_speech(folder / file, speech(number, disorder * (number % 2)))
    return rows


def write_speech(path, utterances):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(".\n".join(utterances) + ".\n")


def write_table(path, rows, header=("file", "label"), **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def write_cohort(folder, count=10, disorder=0.3):
    """The files of a cohort that the screen reads, on another topic than the people's."""
    (folder / "chat").mkdir(parents=True)
    rows = []
    for number in range(count):
        group = ("control", "patient")[number % 2]
        name, said = f"{group}-{number:04}", speech(-number - 1, disorder * (number % 2), PARK)
        chat.write_chat(folder / "chat" / f"{name}.cha", list(map(chat.Utterance, said)), lesion="")
        words = len(" ".join(said).split())
        rows.append({"speaker": name, "group": group, "patient": name, "words": words})
    (folder / "cohort.csv").write_text(tables.as_csv(rows))
    files.write_json(folder / RECORD, Cohort("", Study((Series(),)), {}).to_json())
    return folder
