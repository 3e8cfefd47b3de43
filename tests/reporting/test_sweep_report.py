import base64
import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from tfdegen.reporting import figures, paper, sweep_figures, sweep_rows, tables
from tfdegen.reporting.sweep_report import Example, summary_table, write_sweep

MARKUP = '<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts += filter(None, [text.strip()])


def row(strength, lesion="dropout", run="gru", train_dropout=0.0, schedule="step", **measures):
    condition = {"run": run, "train_dropout": train_dropout, "lesion": lesion, "kind": "dropout"}
    return condition | {"site": "state", "schedule": schedule, "strength": strength} | measures


def photograph(size):
    buffer = io.BytesIO()
    Image.new("RGB", size, "red").save(buffer, "JPEG")
    return buffer.getvalue()


def test_photograph_sweep(tmp_path):
    rows = [
        row(0.4, bleu_4=7.25, bleu_4_low=6.0, bleu_4_high=8.0, meteor=None, rouge_l=30.0),
        row(0.0, bleu_4=15.5, meteor=None, rouge_l=40.0),
    ]
    example = Example(MARKUP, photograph((2000, 1000)), (MARKUP,), ("lesioned", MARKUP))
    write_sweep(tmp_path, rows, [example], title=MARKUP, method=MARKUP)

    names = {"results.csv", "table.md", "table.tex", *figures.names("curves"), "report.html"}
    assert {path.name for path in tmp_path.iterdir()} == names
    read = list(csv.DictReader(io.StringIO((tmp_path / "results.csv").read_text())))
    assert (list(read[0]), read[0]["bleu_4"]) == (list(rows[0]), "7.25")
    assert "7.2 [6.0, 8.0]" in (tmp_path / "table.md").read_text()
    page = Page(tmp_path / "report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert "gru|0|0|15.5|20.1" in "|".join(page.texts)
    assert f"0|{MARKUP}|0.4|lesioned" in "|".join(page.texts)
    images = [attributes["src"].split(",") for tag, attributes in page.tags if tag == "img"]
    assert [kind for kind, _ in images] == [
        f"data:image/{k};base64" for k in ("png", "jpeg", "png")
    ]
    assert Image.open(io.BytesIO(base64.b64decode(images[1][1]))).size == (480, 240)


def test_many_lesions_with_verdicts(tmp_path):
    rows = [row(s, f"noise@{n}", true_rate=1 - s, false_rate=s) for n in range(7) for s in (0, 0.5)]
    example = Example("scene", None, (), ("a square", "") * 7, ("true", "ungrammatical") * 7)
    write_sweep(tmp_path, rows, [example], title="Shapes", method="")
    page = Page(tmp_path / "report.html")
    assert page.tags.count(("span", {"class": "label ungrammatical"})) == 7
    assert ("h2", {"id": "paper"}) not in page.tags
    assert sum(text.startswith("Against strength: noise@") for text in page.texts) == 2


def test_examples_must_match_the_rows(tmp_path):
    with pytest.raises(ValueError, match="one caption for each row"):
        write_sweep(
            tmp_path, [row(0, accuracy=1)], [Example("a", None, (), ())], title="", method=""
        )
    assert not list(tmp_path.iterdir())


def test_the_papers_curve_is_dashed_in_its_runs_colour():
    rows = [row(s, run=f"r{t}", train_dropout=t, bleu_4=9.0) for t in (0.2, 0.5) for s in (0, 0.2)]
    lines = sweep_figures.by_strength(sweep_figures.split(rows), ["bleu_4"])().axes[0].lines
    assert [line.get_linestyle() for line in lines] == ["-", "-", "--"]
    assert lines[2].get_ydata().tolist() == [20.3, 19.0, 15.4, 3.3, 0.1]
    assert lines[2].get_color() == lines[0].get_color() != lines[1].get_color()
    assert paper.side_by_side([row(0, "noise@state", bleu_4=9.0)]) is None


def test_lesions_of_unlike_scales_share_an_axis_and_schedules_stay_apart():
    rows = [row(s, "noise", accuracy=0.5) for s in (0, 10, 40)]
    rows += [row(s, schedule=name, accuracy=0.5) for name in ("step", "patient") for s in (0, 0.8)]
    series = sweep_figures.split(rows)
    assert [line.label for line in series] == [
        "noise@state",
        "dropout@state, step",
        "dropout@state, patient",
    ]
    lines = sweep_figures.by_strength(series, ["accuracy"])().axes[0].lines
    assert [line.get_xdata().tolist() for line in lines] == [[0, 0.25, 1], [0, 1], [0, 1]]


@pytest.mark.parametrize(("worst", "scale"), [(40, "linear"), (900, "log"), (1e12, "log")])
def test_a_measure_that_soars_gets_a_log_scale_with_ticks(worst, scale):
    rows = [row(0, perplexity=np.float64(30)), row(0.8, perplexity=np.float64(worst))]
    [axes] = sweep_figures.by_strength(sweep_figures.split(rows), ["perplexity"])().axes
    assert axes.get_yscale() == scale
    assert sum(30 <= tick <= worst for tick in axes.get_yticks()) >= 3


def two_kinds():
    return [
        row(s, kind, kind=kind, accuracy=0.9 - s * slope, perplexity=10 + s)
        for kind, slope in (("dropout", 0.4), ("noise", 0.2))
        for s in (0, 0.5, 1)
    ]


def test_lesions_of_different_kinds_are_drawn_against_severity_above_chance():
    series = sweep_figures.split(sweep_rows.with_severity(two_kinds()))
    assert sweep_figures.needs_severity(series, ["accuracy", "perplexity"])
    [axes] = sweep_figures.by_severity(series, ["accuracy", "perplexity"])().axes
    np.testing.assert_allclose(
        [line.get_xdata() for line in axes.lines], [[0, 0.5, 1], [0, 0.25, 0.5]]
    )


def test_maps_of_crossed_lesions_and_of_sites():
    crossed = [
        row(s, f"dropout + noise {c}", accuracy=s + c, crossed_lesion="noise", crossed_strength=c)
        for c in (1, 2)
        for s in (0, 0.5)
    ]
    sites = [row(s, f"dropout@{n}", site=str(n), accuracy=n * s) for n in (1, 2, 3) for s in (0, 1)]
    maps = sweep_figures.maps(crossed + sites, "accuracy")
    cells = [draw().axes[0].images[0].get_array().tolist() for draw in maps]
    assert cells == [[[1, 1.5], [2, 2.5]], [[0, 1], [0, 2], [0, 3]]]


def test_pooled_rows_head_the_report_and_notes_are_in_every_table(tmp_path):
    rows = [row(0, run=run, accuracy=value) for run, value in (("0", 0.6), ("1", 0.8))]
    write_sweep(
        tmp_path,
        rows,
        [],
        title="",
        method="",
        notes=[f"{MARKUP} is unfinished."],
        pooled=[row(0, run="all", runs=2, accuracy=0.7)],
        matched=[row(0.3, share_of_intact=0.5, accuracy=0.612)],
        differences=[row(0.3, condition="dropout 0.3", less="intact", accuracy=-0.123)],
    )
    texts = "|".join(Page(tmp_path / "report.html").texts)
    for expected in ("2|{}|0|0.700", "0.5|{}|0.3|0.612", "{} 0.3|intact|-0.123"):
        assert expected.format("dropout@state") in texts
    assert f"{MARKUP} is unfinished." in texts
    for name in ("table.md", "table.tex"):
        assert all(part in (tmp_path / name).read_text() for part in ("0.700", "is unfinished"))


def test_plot_chooses_panels_and_names_from_the_table_alone(tmp_path, tfdegen):
    (tmp_path / "results.csv").write_text(tables.as_csv(two_kinds()))
    command = ["plot", f"--sweep_dir={tmp_path}", f"--output_dir={tmp_path / 'paper'}"]
    name = "50% of R&D_{x} ~ <b>"
    assert tfdegen(*command, "--measures=perplexity", f"--name=noise: {name}")[0] == 0
    drawn = (tmp_path / "paper" / "curves.svg").read_text()
    assert [text in drawn for text in ("Perplexity", "Severity", "R&amp;D", ">noise")] == [
        1,
        1,
        1,
        0,
    ]
    if shutil.which("pdflatex"):
        (tmp_path / "paper" / "main.tex").write_text(
            r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
            r"\input{table}\includegraphics{curves.pdf}\end{document}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "main"], cwd=tmp_path / "paper", check=True)
    for label in ("dropout", "dropout@state"):
        assert tfdegen(*command, f"--only={label}", f"--name={label}: noise in it")[0] == 0
        table = (tmp_path / "paper" / "table.md").read_text()
        assert ("@" in table, table.count("noise in it")) == (False, 3)
    status, _, errors = tfdegen(*command, "--measures=bleu_4")
    assert (status, "use accuracy, perplexity" in errors) == (2, True)


def test_summary_has_only_the_tasks_measures():
    lines = summary_table([row(0.2, perplexity=41.26, perplexity_low=40, mattr=0.5)]).splitlines()
    assert lines[0].split() == ["Lesion", "Strength", "Perplexity"]
    assert lines[2].split() == ["dropout@state", "0.2", "41.3"]


def test_sites_that_share_no_strengths_are_mapped_by_severity():
    found = {"a": [(0.01, 0.25), (0.04, 0.5)], "b": [(0.1, 0.25), (0.3, 0.75)], "c": [(1, 0.25)]}
    found["d"] = [(0.002, 0.25), (0.006, 0.5)]
    common = {"run": "model", "schedule": "step", "kind": "dropout"}
    rows = [
        {**common, "site": site, "strength": strength, "severity": severity}
        for site, curve in found.items()
        for strength, severity in [(0, 0), *curve]
    ]
    (draw,) = sweep_figures.maps(rows, "perplexity")
    cells = draw().axes[0].images[0].get_array().filled(-1).ravel().tolist()
    assert cells == pytest.approx([0.01, 0.04, 0.1, 0.2, 1, -1, 0.002, 0.006])
