"""The manual's commands and code: all must parse, and the quick ones must run."""

import importlib
import re
import shlex
from pathlib import Path

import pytest

from tfdegen import binary, config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "BUILD.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)
        for line in lines
        if line.startswith(("tfdegen ", "tfrecords_builder "))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_flags_and_config_keys_exist(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    for program, *words in commands(page):
        module = f"tfdegen.bin.{words.pop(0)}" if program == "tfdegen" else "tfrecords_builder.cli"
        values = binary.flags_of(importlib.import_module(module))
        values([program, *words])
        if "config" in values and values.config and not values.config.endswith(".yaml"):
            assert config.load(values.config, values.set).task


def test_the_lesion_pages_commands_run_on_the_demo(demo, tfdegen, monkeypatch):
    monkeypatch.chdir(demo.parent.parent)
    smaller = {
        "evaluate": ["--count=50"],
        "sweep": ["--count=100", "--lesions=dropout"],
        "recover": ["--set=training.steps=2"],
        "cohort": ["--patients=2"],
        "fit": [],
        "sites": [],
        "plot": [],
    }
    pages = [ROOT / "docs" / name for name in ("lesions.md", "cohorts.md", "measures.md")]
    quick = [words[1:] for page in pages for words in commands(page) if words[1] in smaller]
    assert {words[0] for words in quick} == set(smaller)
    for words in quick:
        status, printed, errors = tfdegen(*words, *smaller[words[0]])
        assert (status, bool(printed)) == (0, True), errors


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(ROOT / "docs/python.md", "python"):
        exec(code, names)
    assert (len(names["rows"]), tuple(names["states"].shape)) == (2, (8, 64))
