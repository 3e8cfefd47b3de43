import json

import numpy as np
import pytest
import scipy.stats

from tfdegen import cli
from tfdegen.errors import UserError
from tfdegen.scoring.controls import compare
from tfdegen.scoring.speech.lexicon import describe
from tfdegen.scoring.speech.tagger import count_classes
from tfdegen.scoring.transcript_measures import measure_transcript
from tfdegen.scoring.transcripts import read_transcripts

CHAT = """@Begin
@Participants:\tPAR Participant, INV Investigator
*INV:\t&-um go (.) on [* s:r] . \x150_1000\x15
*PAR:\t&-um [x 2] the boy is (..) on a chair [: stool] [* s:r] . \x151000_4000\x15
*PAR:\t&uh <she has> [//] he's takin [: taking] [* p:n] (1.5) them . [+ gram] \x156000_9000\x15
*PAR:\tthat falls [*] .
*PAR:\t&-uh is it on ? [+ exc] \x159000_20000\x15
@End
"""


def measure(folder, name, text, **options):
    (folder / name).write_text(text, encoding="utf-8")
    return measure_transcript(read_transcripts([folder / name], **options)[0])


def test_the_marks_of_chat_are_counted(tmp_path):
    expected = {
        "words": 13,
        "fillers": 3,
        "pauses": 2,
        "retracings": 1,
        "word_errors": 3,
        "semantic_errors": 1,
        "phonological_errors": 1,
        "neologisms": 0,
        "utterance_errors": 1,
        "seconds": 6,
        "words_per_minute": 110,
        "word_length": 43 / 13,
        "filler_rate": 3 / 13,
    }
    found = measure(tmp_path, "a.cha", CHAT)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_what_a_file_cannot_show_is_undefined_and_not_zero(tmp_path):
    plain = measure(tmp_path, "a.txt", "Um, the dog, uh, falls.")
    assert (plain["fillers"], plain["nouns"], plain["noun_verb_ratio"]) == (2, 1, 1)
    assert plain["pauses"] is plain["word_errors"] is plain["words_per_minute"] is None
    french = measure(tmp_path, "a.txt", "Euh, le chien.", language="fra")
    assert french["fillers"] is french["nouns"] is french["noun_rate"] is None


@pytest.mark.parametrize(
    ("text", "language", "nouns", "verbs", "pronouns"),
    [
        ("they watch the play", "eng", 1, 1, 1),
        ("they play with the watch", "eng", 1, 1, 1),
        ("that boy doesn't see that", "eng", 1, 1, 1),
        ("she has a dog and it is barking", "eng", 1, 2, 2),
        ("there's a cat and he's gonna fall", "eng", 1, 3, 1),
        ("der junge hat seinen keks genommen", "deu", 2, 1, 1),
    ],
)
def test_words_are_classed_in_context(text, language, nouns, verbs, pronouns):
    found = count_classes([text.split()], language)
    assert (found["noun"], found["verb"], found["pronoun"]) == (nouns, verbs, pronouns)


def test_a_spacy_model_takes_the_taggers_place(tmp_path):
    import spacy

    model = spacy.blank("fr")
    rules = model.add_pipe("attribute_ruler")
    for word, kind, role in [("il", "PRON", "nsubj"), ("a", "AUX", "aux"), ("est", "AUX", "cop")]:
        rules.add([[{"LOWER": word}]], {"POS": kind, "DEP": role})
    model.to_disk(tmp_path)
    said = [["il", "a", "été"], ["il", "est", "là"]]
    assert count_classes(said, "fra", str(tmp_path)) == {"pronoun": 2, "verb": 1}
    for name, message in [
        (str(tmp_path), "not for the language eng"),
        ("absent", "not an installed"),
    ]:
        with pytest.raises(UserError, match=message):
            count_classes(said, "eng", name)


@pytest.mark.parametrize(("word", "language"), [("kuća", "hrv"), ("kuća", "srp"), ("hus", "nor")])
def test_word_frequencies_that_wordfreq_lists_under_other_names(word, language):
    assert describe(word, language)[0] > 4.5


def rows(values):
    return [dict(zip("abc", row, strict=True)) for row in values]


def test_groups_are_compared_as_scipy_does():
    draws = np.random.default_rng(0)
    people, controls = draws.normal([2, 1, 0], 2, (8, 3)), draws.normal(size=(20, 3))
    found = compare(rows(people), rows(controls), "abc")
    welch = scipy.stats.ttest_ind(people, controls, equal_var=False)
    assert [each.p for each in found.values()] == pytest.approx(welch.pvalue)
    assert [e.difference_low for e in found.values()] == pytest.approx(
        welch.confidence_interval()[0]
    )
    holm = np.maximum.accumulate(np.sort(welch.pvalue) * [3, 2, 1]).clip(max=1)
    assert sorted(each.p_adjusted for each in found.values()) == pytest.approx(holm)


def test_one_person_is_compared_as_a_sample_of_one_with_the_controls_variance():
    controls = np.random.default_rng(0).normal(size=(6, 3))
    found = compare(rows([[3, 0, None]]), rows(controls), "abc")
    student = scipy.stats.ttest_ind([[3, 0]], controls[:, :2])
    assert [each.p for each in found.values()] == pytest.approx(student.pvalue)
    assert compare(rows([[3, 0, 0]]), rows([[1, 1, 1]] * 3), "a")["a"].p is None


def test_analyze_compares_with_controls(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "controls").mkdir()
    for n in range(5):
        text = "The boy takes a cookie. " * (8 + n) + "She dries it. " * (1 + n % 2)
        (tmp_path / f"controls/{n}.txt").write_text(text)
    (tmp_path / "a.txt").write_text("He takes it. She does that with a thing. " * 6)
    assert cli.main(["analyze", "a.txt", "--controls=controls", "--json", "--csv=a.csv"]) == 0
    found = json.loads(capsys.readouterr().out)["comparison"]
    assert found["noun_rate"]["difference_high"] < 0 < found["pronoun_rate"]["difference_low"]
    assert found["noun_rate"]["p_adjusted"] < 0.05 < found["words"]["p"]
    assert (tmp_path / "a.csv").read_text().count(",control\n") == 5
    for arguments, status, text in [
        (["a.txt", "--controls=controls"], 0, "Crawford"),
        (["controls"], 0, "Nouns per word"),
        ([".", "--controls=controls"], 2, "both studied and a control"),
        (["controls", "--controls=a.txt"], 2, "at least two"),
    ]:
        assert cli.main(["analyze", *arguments]) == status
        assert text in "".join(capsys.readouterr())
