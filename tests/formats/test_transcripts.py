import csv
import json

import pytest

from tfdegen import cli
from tfdegen.errors import UserError
from tfdegen.scoring.transcripts import read_transcripts

CHAT = """@UTF8
@Begin
@Languages:\teng
@Participants:\tINV Investigator, PAR Participant
@ID:\teng|test|INV|||||Investigator|||
@ID:\teng|test|PAR|||||Participant|||
*INV:\tplease tell me everything that you can see going on in this picture here for us now .
*PAR:\t&-um <the boy> [/] the boy is &+st on a chair [: stool] [* s:r] . \x15100_200\x15
%mor:\tdet|the
*PAR:\t&=laughs xxx .
*PAR:\the's (.) ge:ttin(g) &*INV:mhm 0the &-you_know uh
\tice+cream@f +... [+ gram]
@End
"""
SPOKEN = [
    ["the", "boy", "the", "boy", "is", "on", "a", "chair"],
    ["he's", "gettin", "ice-cream"],
]


def read(folder, text, name="a.cha", **options):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return read_transcripts([folder / name], **options)[0]


@pytest.mark.parametrize(
    "text",
    [CHAT, "\ufeff" + CHAT.replace("\n", "\r\n"), CHAT.replace("\t", "    "), f"\n{CHAT}\n\n"],
)
@pytest.mark.parametrize("name", ["a.cha", "a.txt"])
def test_chat_words_are_as_spoken(text, name, tmp_path):
    transcript = read(tmp_path, text, name)
    assert (transcript.utterances, transcript.participant) == (SPOKEN, "PAR")


def test_choosing_the_speaker(tmp_path):
    assert len(read(tmp_path, CHAT, participant="inv").utterances) == 1
    assert read(tmp_path, CHAT, participant="all").participant == "INV,PAR"
    unnamed = CHAT.replace("PAR", "ANN").replace("Participant|", "Adult|")
    assert read(tmp_path, unnamed.replace("ANN Participant", "ANN Adult")).utterances == SPOKEN
    assert read(tmp_path, CHAT[: CHAT.index("*PAR")] + "@End\n").utterances == []


def test_fillers_depend_on_the_language(tmp_path):
    german = read(tmp_path, CHAT.replace("eng", "deu").replace(" uh", " um"))
    assert (german.language, german.utterances[1][2]) == ("deu", "um")


def test_plain_text(tmp_path):
    text = "Mr. Lee, um, can’t see 2 dogs. “Why?” he said\n\nthe dog 's in the U.S. now ."
    assert [" ".join(words) for words in read(tmp_path, text, "a.txt").utterances] == [
        *("mr lee can't see two dogs", "why", "he said"),
        "the dog's in the u-s now",
    ]


def test_analyze_reads_folders_and_writes_json_and_csv(tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    for name, text in {"deep/b.CHA": CHAT, "a.txt": "", "._a.txt": "x", "c.wav": "x"}.items():
        (tmp_path / name).write_text(text)
    flags = [f"--normal={tmp_path / 'deep'}", f"--csv={tmp_path / 'out.csv'}", "--language=en"]
    assert cli.main(["analyze", "--json", *flags, str(tmp_path)]) == 0
    empty, chat = json.loads(capsys.readouterr().out)["transcripts"]
    assert (empty["words"], empty["words_per_utterance"], empty["language"]) == (0, None, "eng")
    assert (chat["words"], chat["utterances"], chat["nonsense_after_normal_start"]) == (11, 2, 0)
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["words"] for row in rows] == ["0", "11"]
    assert cli.main(["analyze", str(tmp_path)]) == 0
    assert ["Words", "0", "11"] in [line.split() for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("text", "argument", "message"),
    [
        (CHAT.removesuffix("@End\n"), "--json", "no @End line"),
        (CHAT.replace("*PAR:\t&=", "PAR:\t&="), "--json", "line 10: a CHAT line starts"),
        (CHAT.replace("*PAR:\t&=", " *PAR:\t&="), "--json", "line 10: a CHAT line starts"),
        (CHAT, "--participant=CHI", "choose from INV, PAR, all"),
        (CHAT, "--language=english!", "is not known"),
        (CHAT, "--csv=a.cha", "already exists"),
        (CHAT, "missing.cha", "cannot read missing.cha"),
        (CHAT, "empty", "holds no .cha or .txt file"),
    ],
)
def test_mistakes_get_one_line(text, argument, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.cha").write_text(text)
    (tmp_path / "empty").mkdir()
    assert cli.main(["analyze", argument, "a.cha"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_reads_the_reference_corpus(real_data, capsys):
    assert cli.main(["analyze", "--json", "--participant=all", str(real_data / "chat")]) == 0
    transcripts = json.loads(capsys.readouterr().out)["transcripts"]
    assert len(transcripts) == 106
    silent = [row["path"] for row in transcripts if not row["words"]]
    assert [path.rpartition("/")[2] for path in silent] == ["headers-media-notrans.cha"]


ROLLING = """WEBVTT

00:00:00.000 --> 00:00:02.000 align:start position:0%
\x20
a<00:00:00.500><c> man</c><00:00:01.000><c> climbs</c>

00:00:02.000 --> 00:00:02.010 align:start position:0%
a man climbs

00:00:02.010 --> 00:00:04.000 align:start position:0%
a man climbs
it<00:00:03.000><c> slips</c>
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vtt", ROLLING),
        (
            "a.txt",
            "1\n00:00:00,000 --> 00:00:01,000\nA man\n\n2\n0:01,0 --> 0:02,0\nclimbs. It slips.",
        ),
        (
            "a.txt",
            "[00:00.000 --> 00:01.000] [Music]\n[00:01.000 --> 00:02.000] A man climbs. It slips.",
        ),
        ("a.txt", "0:00\nA man (coughs) climbs\n0:03\n(birds sing)\nit slips"),
        ("a.txt", "0:00 A man climbs\n0:03 it slips"),
        (
            "a.txt",
            "Interviewer: Please tell me all that you see.\nPatient: A man climbs.\nIt slips.",
        ),
        ("a.txt", "Dr Lee: Go on.\nAnna B: A man climbs.\nDr Lee: Yes?\nANNA B: It slips."),
        ("a.txt", "Speaker 1 0:00\nGo on.\n\nSpeaker 2 0:04\nA man climbs. It slips."),
        ("a.txt", "*INV:\tgo on .\n*PAR:\ta man &=coughs climbs . ^U0_9^U\n*PAR:\tit slips ."),
        ("a.txt", "0.000000\t3.200000\tA man climbs.\n3.200000\t5.000000\tIt slips."),
        ("a.txt", "**Interviewer:** Go on. #00:00:03-2#\n**Patient:** A man climbs. It slips."),
        ("a.txt", "[Anna] Go on.\n[Bob] A man climbs. It slips."),
        ("a.txt", "anna: go on\nbob: a man climbs\nbob: it slips"),
        ("a.json", '{"text": " A man climbs. It slips."}'),
        ("a.json", '{"chunks": [{"timestamp": [0, null], "text": "A man climbs. It slips."}]}'),
        ("a.csv", "Speaker,Transcript\nINV,Go on\nPAR,A man climbs\nPAR,It slips"),
    ],
)
def test_only_what_was_said_is_counted(name, text, tmp_path):
    assert read(tmp_path, text, name).utterances == [["a", "man", "climbs"], ["it", "slips"]]


def test_colons_times_and_brackets_in_speech_are_speech(tmp_path):
    found = read(tmp_path, "Look: a dog (brown).\n10:30 is late.\nHe said: no.", "a.txt")
    assert (found.participant, list(map(len, found.utterances))) == (None, [4, 3, 3])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "Visit 3\nPAR: A dog.\nINV: Yes.", "line 1: it has no speaker"),
        ("a.txt", "Detected language: English\n[0:00.0 --> 0:01.0] Hi.", "line 1: it has no times"),
        ("a.txt", "[00:00.000 --> 00:0x] A dog.", "line 1: its times cannot be read"),
        ("a.srt", "1\n00:00:00,000 --> 00:00:01,000\nA dog\n\nbarks", "line 5: it is in no cue"),
        ("a.txt", "一只黑狗在草地上奔跑。", "no spaces"),
        ("a.json", '{"name": "a"}', "no header for utterance"),
        ("a.cha", CHAT.replace("*PAR:\t&=", "*PRA:\t&="), "line 10: PRA is not in @Participants"),
        ("a.cha", CHAT.replace("stool]", "stool"), "line 8: a square bracket"),
        ("a.cha", CHAT.replace("chair", "<<a [x 999]> [x 999]> [x 999]"), "line 8: .x N. repeats"),
        ("a.cha", CHAT + CHAT, "line 14: it follows @End"),
    ],
)
def test_a_line_that_cannot_be_placed_is_named(name, text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text, name)


def test_gems_nest_and_end(tmp_path):
    lines = (
        "@Bg:\tAll|*PAR:\ta .|@Bg:\tCat|*PAR:\tb [x 2] .|@Eg:\tCat|*PAR:\tc .|@Eg|*PAR:\td .|@End"
    )
    text = lines.replace("|", "\n")
    assert read(tmp_path, text, gem="cat").utterances == [["b", "b"]]
    assert read(tmp_path, text, gem="All").utterances == [["a"], ["b", "b"], ["c"]]


def test_a_folder_counts_each_recording_once_and_names_what_it_leaves(tmp_path, capsys):
    texts = {"a.txt": "hi", "a.json": '{"text": "hi"}', "b.txt": "", "c.json": "{}", "d.rtf": ""}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert [each.path.name for each in read_transcripts([tmp_path])] == ["a.json", "b.txt"]
    assert [line[-5:] for line in capsys.readouterr().err.splitlines()] == ["a.txt", "d.rtf"]
