"""A language model keeps the splits that it trained with."""

import hashlib
import shutil

import numpy as np
import pytest

from tfdegen.data.utterances import UtteranceData, holds_out_any_of
from tfdegen.errors import UserError


def write(folder, *speakers):
    folder.mkdir(parents=True, exist_ok=True)
    for speaker in speakers:
        lines = (f"{speaker} says {'la ' * count}" for count in range(1, 6))
        (folder / f"{speaker}.txt").write_text(".\n".join(lines))
    return folder


def names(count):
    return [f"speaker{letter}" for letter in "bcdefghijklmnop"[:count]]


@pytest.mark.parametrize("count", [3, 9, 12])
def test_added_and_renamed_transcripts_change_no_split(tmp_path, count, capsys):
    trained = UtteranceData(write(tmp_path, *names(count)))
    write(tmp_path, "aaron")
    (tmp_path / "speakerb.txt").rename(tmp_path / "zz.txt")
    assert UtteranceData(tmp_path).utterances["validation"] != trained.utterances["validation"]
    assert UtteranceData(tmp_path, trained.data_summary()).utterances == trained.utterances
    assert "aaron.txt" in capsys.readouterr().err
    (tmp_path / "zz.txt").write_text("Something else.")
    with pytest.raises(UserError, match=f"lacks 1 of the {count}"):
        UtteranceData(tmp_path, trained.data_summary())


def test_a_run_of_format_1_gets_its_splits_or_a_refusal(tmp_path):
    write(tmp_path, *names(10))
    said = [[[name, "says", *["la"] * n] for n in range(1, 6)] for name in names(10)]
    dealt = [said[number] for number in np.random.default_rng(0).permutation(10)]
    train = [words for part in dealt[2:] for words in part]
    splits = {"train": train, "validation": dealt[0], "test": dealt[1]}
    data_summary = {"transcripts": hashlib.sha256(ascii(splits).encode()).hexdigest()}
    assert UtteranceData(tmp_path, data_summary).utterances == splits
    with pytest.raises(UserError, match="dealt anew"):
        UtteranceData(write(tmp_path, "aaron"), data_summary)


def test_a_copy_of_a_transcript_is_used_once(tmp_path):
    write(tmp_path / "copies", *names(12))
    splits = UtteranceData(write(tmp_path, *names(12))).utterances
    assert sum(map(len, splits.values())) == 12 * 5


def test_other_transcripts_can_be_tested_on_and_training_ones_cannot(tmp_path):
    trained = UtteranceData(write(tmp_path / "own", *names(12)))
    write(tmp_path / "new/test", "aaron", "abe")
    assert UtteranceData(tmp_path / "new", trained.data_summary()).size("test") == 10
    shutil.copy(tmp_path / f"own/{trained.utterances['train'][0][0]}.txt", tmp_path / "new/test")
    with pytest.raises(UserError, match="also a training transcript"):
        UtteranceData(tmp_path / "new", trained.data_summary())


@pytest.mark.parametrize("count", [3, 12])
def test_fine_tuning_notices_its_sources_training_text_among_the_held_out(tmp_path, count):
    source = UtteranceData(write(tmp_path / "own", *names(count))).data_summary()
    apart = UtteranceData(write(tmp_path / "apart", "aaron", "abe")).data_summary()
    dealt_anew = UtteranceData(write(tmp_path / "own", "aaron", "abe")).data_summary()
    assert [holds_out_any_of(each, source) for each in (source, apart, dealt_anew)] == [0, 0, 1]
