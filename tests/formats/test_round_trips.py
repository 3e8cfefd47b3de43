"""Random content, written in every form and encoding, reads back the same, and in linear time."""

import random
import time

import pytest

from tests.formats import forms
from tfdegen.formats.caption_files import read_captions
from tfdegen.scoring.transcripts import read_transcripts

SPOKEN = ["a", "dog", "the", "café", "naïve", "he's", "ice-cream", "ladder", "look", "text", "is"]
WRITTEN = [*SPOKEN, "wet,", "stop;", '"Hi"', "it’s", "a|b", "1,000", "(red)", "50%", "\\", "'no'"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def random_images(draws, count):
    def caption():
        return " ".join([*draws.choices(WRITTEN, k=draws.randint(1, 9)), "dog"])

    suffixes = ["jpg", "PNG", "heic", "tif"]
    return {
        f"{draws.choice(['', 'p', 'é/'])}{n}.{draws.choice(suffixes)}": [
            caption() for _ in range(draws.randint(1, 5))
        ]
        for n in range(count)
    }


def random_turns(draws, count):
    speakers = ["PAR", *draws.choices(["PAR", "INV"], k=count - 1)]
    draws.shuffle(speakers)
    return [(who, draws.choices(SPOKEN, k=draws.randint(2, 9))) for who in speakers]


def save(path, content, draws):
    if isinstance(content, str):
        lines = content.replace("\r\n", "\n").replace("\n", draws.choice(["\n", "\r\n"]))
        content = lines.encode(draws.choice(ENCODINGS))
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("seed", range(15))
def test_captions(seed, tmp_path):
    draws = random.Random(seed)
    images = random_images(draws, draws.randint(1, 6))
    for form, content in forms.caption_files(images).items():
        found = read_captions(save(tmp_path / "captions", content, draws))
        assert {image.file_name: list(image.captions) for image in found} == images, form


@pytest.mark.parametrize("seed", range(15))
def test_transcripts(seed, tmp_path):
    draws = random.Random(seed)
    turns = random_turns(draws, draws.randint(1, 8))
    said = [words for who, words in turns if who == "PAR"]
    for name, content in forms.transcripts(turns).items():
        [found] = read_transcripts([save(tmp_path / name, content, draws)])
        assert (found.participant, found.utterances) == ("PAR", said), name
        untimed = name in ("labels.txt", "headings.txt", "stamped.txt")
        assert {turn.seconds for turn in found.turns} == {None if untimed else 2}, name


def seconds_to_read(read, path, content):
    path.write_bytes(content.encode())
    start = time.process_time()
    read(path)
    return time.process_time() - start


@pytest.mark.parametrize(
    ("read", "name", "content"),
    [
        (read_captions, "one image", lambda n: "image,caption\n" + 'a.jpg,"A dog"\n' * 3 * n),
        (
            read_captions,
            "one cell",
            lambda n: f'{{"a.jpg": {["a dog"] * 5 * n}}}'.replace("'", '"'),
        ),
        (lambda path: read_transcripts([path]), "a.txt", lambda n: "[ (a dog. 1:" * n),
        (
            lambda path: read_transcripts([path]),
            "a.srt",
            lambda n: "0:01,0 --> 0:02,0\nso,\n\n" * n,
        ),
        (lambda path: read_transcripts([path]), "a.cha", lambda n: "*PAR:\ta .\n" * n + "@End"),
    ],
)
def test_ten_times_the_input_takes_far_less_than_a_hundred_times_as_long(
    read, name, content, tmp_path
):
    small, large = (seconds_to_read(read, tmp_path / name, content(n)) for n in (1000, 10_000))
    assert large < 30 * small + 0.2
