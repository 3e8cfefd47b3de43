import pylangacq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfdegen.formats.spoken import spoken_words
from tfdegen.reporting.chat import Utterance, write_chat
from tfdegen.scoring.transcripts import read_transcripts


@pytest.mark.parametrize(
    ("utterance", "tier"),
    [
        (Utterance("a dog 's ball"), "a dog's ball ."),
        (Utterance(""), "0 ."),
        (Utterance("a xx dog yy xxx"), "a dog ."),
        (Utterance("-lrb- & -rrb-", cut=True), "0 +..."),
        (Utterance("2 dogs at 10:30 in the u.s."), "two dogs at one-zero-three-zero in the u-s ."),
        (Utterance("a dog dog dog runs", cut=True), "a dog [/] dog [/] dog runs +..."),
        (Utterance("a cat on a bed on a bed"), "a cat <on a bed> [/] on a bed ."),
        (
            Utterance("it 's a red square", targets={3: "blue"}, verdict="false"),
            "it's a red [: blue] [* s:r] square . [+ false]",
        ),
        (Utterance("a red a red", targets={1: "blue"}), "<a red [: blue] [* s:r]> [/] a red ."),
    ],
)
def test_main_tier(utterance, tier, tmp_path):
    write_chat(tmp_path / "a.cha", [utterance], lesion="dropout 0.4")
    [read] = pylangacq.CHAT.from_files([tmp_path / "a.cha"], strict=True).utterances()
    assert read.annotated == tier
    words = spoken_words(utterance.text)
    assert read_transcripts([tmp_path])[0].utterances == ([words] if words else [])


def test_headers_mark_the_speech_as_synthetic_and_keep_text_as_text(tmp_path):
    utterances = [Utterance("a dog", picture="x.jpg\n*PAR:\tinjected .")]
    write_chat(tmp_path / "a.cha", utterances, lesion="noise\n@End", group="a|b c")
    chat = pylangacq.CHAT.from_files([tmp_path / "a.cha"], strict=True)
    [headers] = chat.headers()
    [person] = headers.participants
    assert (person.code, person.group, person.custom) == ("PAR", "a_b_c", "synthetic")
    assert headers.comments[1] == "Lesion: noise @End"
    assert chat.words() == ["a", "dog", "."]


TEXT = st.text() | st.text("ab2 's-+&[]<>@.:_\n") | st.lists(st.sampled_from("abc")).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT, st.booleans()), max_size=4))
def test_any_text_is_valid_and_reads_back(tmp_path_factory, examples):
    path = tmp_path_factory.getbasetemp() / "any.cha"
    utterances = [
        Utterance(text, other, cut, {0: other} if text.split() else {}, other)
        for text, other, cut in examples
    ]
    write_chat(path, utterances, lesion="")
    turns = pylangacq.CHAT.from_files([path], strict=True).utterances()
    assert sum(turn.participant == "PAR" for turn in turns) == len(examples)
    expected = [words for text, _, _ in examples if (words := spoken_words(text))]
    assert read_transcripts([path])[0].utterances == expected
