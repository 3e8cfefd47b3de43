"""The commands on files that were once misread. The scores are pycocoevalcap's."""

import json
import os
from pathlib import Path

import pytest

from tests.formats.forms import workbook
from tfdegen import cli
from tfdegen.data.image_splits import choose_images
from tfdegen.errors import UserError

AWKWARD = Path(__file__).parent / "awkward"


@pytest.fixture
def run(capsys, monkeypatch):
    """Gives the JSON that a command prints, or else its one line of error."""
    monkeypatch.chdir(AWKWARD)

    def run(*arguments):
        capsys.readouterr()
        status = cli.main([*map(str, arguments), "--json"])
        out, error = capsys.readouterr()
        assert status == 0 or (status, error.count("\n")) == (2, 1)
        return error if status else json.loads(out)

    return run


def score(run, references, *flags):
    results = Path(references).with_name("results.json")
    return run("score", "--nometeor", f"--references={references}", f"--results={results}", *flags)


@pytest.mark.parametrize(
    ("references", "cider"),
    [
        ("table-list-cell/refs.csv", 304.82),
        ("jsonl-captions/metadata.jsonl", 304.82),
        ("token-file-spaces/refs.txt", 304.82),
        ("karpathy-imgid/refs.json", 304.82),
        ("vizwiz-flags/refs.json", 229.02),
        ("angle-tokens/refs.json", 197.39),
    ],
)
def test_score(run, references, cider):
    assert score(run, references)["cider"] == pytest.approx(cider, abs=0.005)


def test_text_without_spaces_is_refused(run):
    assert "no spaces between its words" in score(run, "unsegmented-cjk/refs.json")


def test_the_full_stops_of_other_scripts_are_punctuation(run, tmp_path):
    for name in ("refs.json", "results.json"):
        document = json.loads((AWKWARD / "non-latin-stops" / name).read_bytes())
        (tmp_path / name).write_text(json.dumps(document).replace("\\u3002", "."))
    assert score(run, "non-latin-stops/refs.json") == score(run, tmp_path / "refs.json")


@pytest.mark.parametrize(("stems", "is_doubtful"), [((1, 2, 3), False), ((2, 0, 1), True)])
def test_ids_that_are_also_file_names(run, tmp_path, stems, is_doubtful):
    document = json.loads((AWKWARD / "karpathy-imgid/refs.json").read_text())
    for image, stem in zip(document["images"], stems, strict=True):
        image["filename"] = f"{stem}.jpg"
    (references := tmp_path / "refs.json").write_text(json.dumps(document))
    (tmp_path / "results.json").write_bytes((AWKWARD / "karpathy-imgid/results.json").read_bytes())
    if is_doubtful:
        assert "--match_by=file_name" in score(run, references)
        assert score(run, references, "--match_by=file_name")["cider"] < 20
    scores = score(run, references, *["--match_by=imgid"] * is_doubtful)
    assert scores["cider"] == pytest.approx(304.82, abs=0.005)


def test_the_builders_tables():
    folder = AWKWARD / "caption-tables"
    images = choose_images(folder / "first_rows_dropped.csv", None, "train")["train"]
    assert [image.file_name for image in images] == ["1.heic", "2.tif", "3.jpg"]
    with pytest.raises(UserError, match="--columns=image=id"):
        choose_images(folder / "name_column.csv", None)
    images = choose_images(folder / "name_column.csv", None, "test", columns=["image=id"])["test"]
    assert [image.file_name for image in images] == ["1", "2"]
    with pytest.raises(UserError, match="both test and train"):
        choose_images(folder / "two_splits.csv", None)


@pytest.mark.parametrize(
    ("arguments", "speaker", "words"),
    [
        ("chat-filler-repeat/a.cha", "PAR", 5),
        ("chat-bare-bullet/a.cha", "PAR", 6),
        ("chat-gems/a.cha --gem=Picture", "PAR", 4),
        ("chat-gems/a.cha", "PAR", 10),
        ("chat-roles-swapped/a.cha --participant=PAR", "PAR", 14),
        ("text-whisper-timestamps/a.txt", None, 8),
        ("text-speaker-labels/a.txt", "SPEAKER_01", 8),
        ("transcripts/speech.txt", None, 34),
        ("transcripts/speech_utf16.txt", None, 34),
        ("transcripts/lowercase.cha", "PAR", 18),
    ],
)
def test_analyze(run, arguments, speaker, words):
    [row] = run("analyze", *arguments.split())["transcripts"]
    assert (row["participant"], row["words"]) == (speaker, words)
    assert (row["repetition_rate"] > 0) == arguments.startswith("transcripts")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chat-roles-swapped/a.cha", "--participant"),
        ("transcripts/speech.rtf", "RTF"),
        ("chat-gems/a.cha --gem=Cat", "choose from Interview, Picture"),
    ],
)
def test_analyze_refuses(run, arguments, message):
    assert message in run("analyze", *arguments.split())


def test_a_file_name_in_latin_1(run, tmp_path):
    try:
        (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text("a dog")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    [row] = run("analyze", tmp_path, f"--csv={tmp_path / 'out.csv'}")["transcripts"]
    assert row["path"].endswith("caf\\xe9.txt")
    assert row["path"] in (tmp_path / "out.csv").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    flags = ["--dataset=spatial", "--count=12", "--format=sheet", f"--output_dir={folder}"]
    assert cli.main(["generate", *flags]) == 0
    return f"--data_dir={folder}"


@pytest.mark.parametrize("path", sorted((AWKWARD / "judge-names").iterdir()), ids=lambda p: p.name)
def test_judge(run, scenes, path):
    counts = run("judge", scenes, f"--captions={path}")["counts"]
    assert (counts["true"], counts["false"]) == (7, 5)


def test_judge_never_falls_back_on_order(run, scenes, tmp_path):
    text = (AWKWARD / "judge-names/image.json").read_text()
    (tmp_path / "a.json").write_text(text.replace('"image"', '"stimulus"'))
    flags = ["judge", scenes, f"--captions={tmp_path / 'a.json'}"]
    assert "--columns=image=stimulus" in run(*flags)
    assert run(*flags, "--columns=image=stimulus")["counts"]["true"] == 7


def test_collect_reads_what_excel_saves(run, scenes, tmp_path):
    lines = (AWKWARD / "excel/sheet-1252.csv").read_text("cp1252").splitlines()
    (tmp_path / "sheet.xlsx").write_bytes(workbook(Sheet=[line.split(",") for line in lines]))
    sheets = ["excel/sheet-1252.csv", "excel/sheet-u16.csv", tmp_path / "sheet.xlsx"]
    flags = [scenes, "--author=a model", f"--output_dir={tmp_path / 'out'}"]
    first, *others = (run("collect", f"--sheet={sheet}", *flags) for sheet in sheets)
    assert (first["sentences"], others) == (8, [first, first])
