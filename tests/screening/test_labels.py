"""Tables of labels as people save them, and whose each file is."""

import json

import pytest

from tests.screening.speakers import speech, write_people, write_speech, write_table
from tfdegen.errors import UserError
from tfdegen.screening.labels import read_corpus

ALTERNATING = [False, True] * 4


@pytest.mark.parametrize(
    ("header", "labels", "named", "dialect"),
    [
        (("File Name", "Diagnosis"), ("HC", "AD"), "speech/p{}.txt", {"delimiter": ";"}),
        (("path", "group"), ("0", "1"), "speech\\p{}.txt", {"delimiter": "\t"}),
        (("ID", "Label"), ("Non-AD", "AD"), "p{}", {}),
        (("transcript", "class"), ("spouse", "dementia"), "P{}.TXT", {}),
    ],
)
def test_tables_as_people_save_them(tmp_path, header, labels, named, dialect):
    write_people(tmp_path, 8, name="speech/p{}.txt")
    rows = [(named.format(number), labels[number % 2]) for number in range(8)]
    corpus = read_corpus(write_table(tmp_path / "labels.csv", rows, header, **dialect))
    assert [each.is_patient for each in corpus.samples] == ALTERNATING
    assert [each.transcript.path.name for each in corpus.samples] == [f"p{n}.txt" for n in range(8)]
    assert corpus.is_oriented


def test_several_diagnoses_count_as_patients_and_a_blank_as_no_label(tmp_path):
    names = [name for name, _ in write_people(tmp_path, 8)]
    labels = ["Ｃontrol", "broca", "control", "anomic", "control", "broca", "", "N/A"]
    records = [{"file": name, "label": label} for name, label in zip(names, labels, strict=True)]
    (tmp_path / "labels.json").write_text(json.dumps(records))
    found = [each.is_patient for each in read_corpus(tmp_path / "labels.json").samples]
    assert found == [*ALTERNATING[:6], None, None]


@pytest.mark.parametrize(
    "name",
    [
        "{person:03}-{visit}.txt",
        "adler{person}{letter}.txt",
        "patient_{person}_visit{visit}.txt",
        "visit{visit}/s{person}.txt",
        "s{person}/{letter}.txt",
        "{label}/{rank}-{visit}.txt",
    ],
)
def test_visits_are_found_from_the_names_of_files(tmp_path, name):
    rows = []
    for person in range(8):
        for visit, letter in enumerate("ab"):
            label = ("control", "patient")[person % 2]
            parts = {"person": person, "visit": visit, "letter": letter, "rank": person // 2}
            rows.append((name.format(label=label, **parts), label))
            write_speech(tmp_path / rows[-1][0], speech(len(rows), 0))
    found = [each.speaker for each in read_corpus(write_table(tmp_path / "l.csv", rows)).samples]
    assert found[::2] == found[1::2]
    assert len(set(found)) == 8


def test_a_speaker_column_copies_and_unlabelled_visits_join_files(tmp_path):
    rows = write_people(tmp_path, 10, name="{}-0.txt")
    rows = [(*row, f"s{number % 8}") for number, row in enumerate(rows)]
    (tmp_path / "2-0.txt").write_text((tmp_path / "4-0.txt").read_text().upper())
    write_speech(tmp_path / "later" / "3-1.txt", speech(99, 0))
    table = write_table(tmp_path / "labels.csv", rows, ("file", "label", "Subject ID"))
    found = [each.speaker for each in read_corpus(table, [tmp_path]).samples]
    assert found == ["s0", "s1", "s2", "s3", "s2", "s5", "s6", "s7", "s0", "s1", "s3"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [*rows, ("gone.txt", "control")], "line 10: 'gone.txt' is not a file"),
        (lambda rows: [*rows, ("p0.txt", "patient")], "line 10: 'p0.txt' has another label"),
        (lambda rows: [("p0.txt", "contrl"), *rows[1:]], "'contrl', which looks like 'control'"),
        (lambda rows: [("p0.txt", "Healthy spouse"), *rows[1:]], "looks like 'healthy'"),
        (lambda rows: [("p0.txt", "control (retested in May)"), *rows[1:]], "looks like 'control'"),
        (lambda rows: rows[:5], "3 controls and 2 patients"),
        (lambda rows: rows[::2], "has 1 labels"),
        (lambda rows: [(name, "abc"[n % 3]) for n, (name, _) in enumerate(rows)], "--control"),
    ],
)
def test_mistakes_are_named(tmp_path, change, message):
    table = write_table(tmp_path / "labels.csv", change(write_people(tmp_path, 8)))
    with pytest.raises(UserError, match=message):
        read_corpus(table)
