"""Text, JSON and YAML: what is read, and what is refused at once."""

import subprocess
import sys
from pathlib import Path

import pytest

from tfdegen import config, shapeworld
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json, read_text
from tfdegen.shapeworld.judging.breakdown import free_words

AWKWARD = Path(__file__).parent / "awkward"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_what_windows_saves(encoding, tmp_path):
    (tmp_path / "a").write_bytes("I’d see the café.\r\nIt costs €5.\r".encode(encoding))
    assert read_text(tmp_path / "a") == "I’d see the café.\nIt costs €5.\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("кошка бежит по траве, собака лает".encode("cp1251"), "save it as UTF-8"),
        (b"%PDF-1.7", "PDF document"),
        (b"a" * 2000, "over the limit of 0.001 MB"),
    ],
)
def test_other_files_are_refused_by_name(data, message, tmp_path):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(UserError, match=message):
        read_text(tmp_path / "a", limit=1000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 50_000 + "]" * 50_000, "nested too deeply"),
        ('{"a": [' * 51 + "]}" * 51, "nested too deeply"),
        ("9" * 5000, "digits"),
        ('{"a": 1, "a": 2}', "key 'a' twice"),
        ("[1,\n2", "line 2: not valid JSON"),
    ],
    ids=range(5),
)
def test_bad_json(text, message, tmp_path):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(UserError, match=message):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("name", "message"),
    [("two_training_blocks", "line 6.*'training' is repeated"), ("two_lesion_lists", "'lesions'")],
)
def test_a_repeated_yaml_key_is_an_error(name, message):
    with pytest.raises(UserError, match=message):
        schema.read_yaml(AWKWARD / f"yaml/{name}.yaml")


def test_yaml_keeps_anchors_and_leaves_dates_and_padded_numbers_as_written():
    text = "a: &a {x: 1, y: 0.5}\nb: {<<: *a, x: 2}\nc: [2026-13-45, 010, 1:30, 0, -3]"
    assert schema.parse_yaml(text, "") == {
        "a": {"x": 1, "y": 0.5},
        "b": {"x": 2, "y": 0.5},
        "c": ["2026-13-45", "010", "1:30", 0, -3],
    }
    assert config.load("shapeworld/demo", ["seed=010"]).seed == 10
    with pytest.raises(UserError, match="2026-13-45"):
        config.load("shapeworld/demo", ["training.learning_rate=2026-13-45"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 2000 + "]" * 2000, "nested over 50 deep"),
        ("&a [*a]", "its own anchor"),
        ("9" * 5000, "100 digits"),
        ("!!int x", "not valid YAML"),
        ("!!bool x", "not valid YAML"),
        ("{[1]: 2}", "not valid YAML"),
    ],
    ids=range(6),
)
def test_bad_yaml(text, message):
    with pytest.raises(UserError, match=message):
        schema.parse_yaml(text, "--set")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_a_bomb_of_aliases_is_refused_in_little_time_and_memory(form, tmp_path):
    levels = [f"a{n + 1}: &a{n + 1} " + form.format(f"*a{n}, " * 9) for n in range(12)]
    (tmp_path / "a.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *levels]))
    code = (
        "import resource as r; r.setrlimit(r.RLIMIT_AS, (2**29,) * 2);"
        "r.setrlimit(r.RLIMIT_CPU, (2, 2)); from tfdegen.formats import schema;"
        f"schema.read_yaml({str(tmp_path / 'a.yaml')!r})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "with its aliases it is over the limit" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("path", sorted(schema.BUNDLED.glob("datasets/*")), ids=lambda p: p.stem)
def test_a_scene_network_can_read_every_word_of_its_language(path):
    words = sorted(shapeworld.Dataset.load(path.stem).grammar.words)
    assert free_words(" ".join(words)) == words
