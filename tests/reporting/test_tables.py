import csv
import io

from markdown_it import MarkdownIt

from tfdegen.reporting import tables
from tfdegen.scoring.measures import measured

AWKWARD = "[a](b) | *c* _d_ <i>&amp; 50% $x$ \\ `e` #{f}~^"
ROWS = [
    {"run": AWKWARD, "bleu_4": 20.06, "bleu_4_low": 19.5, "bleu_4_high": 21.0, "meteor": None},
    {"run": "two\nlines\x1b", "bleu_4": -0.01, "meteor": 3.0},
]
TABLE = tables.build(ROWS, {"run": "Run"}, measured(ROWS))


def test_csv_reads_back_and_holds_no_formula():
    rows = [*ROWS, {"run": "=1+1", "bleu_4": -1.5, "extra": " @SUM(A1)"}]
    read = list(csv.DictReader(io.StringIO(tables.as_csv(rows), newline="")))
    assert [row["run"] for row in read] == [AWKWARD, "two\nlines\x1b", "'=1+1"]
    assert [row["bleu_4"] for row in read] == ["20.06", "-0.01", "-1.5"]
    assert [row["extra"] for row in read] == ["", "", "' @SUM(A1)"]
    assert read[0]["meteor"] == ""


def test_markdown_renders_as_the_same_text():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(tables.as_markdown(TABLE))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert ["".join(child.content for child in cell) for cell in cells] == [
        *("Run", "BLEU-4", "METEOR"),
        *(AWKWARD, "20.1 [19.5, 21.0]", "n/a"),
        *("two lines", "0.0", "3.0"),
    ]


def test_latex_escapes_every_special_character():
    lines = tables.as_latex(TABLE).splitlines()
    assert lines[0] == r"\begin{tabular}{lrr}"
    assert lines[4] == (
        r"{[}a{]}(b) \textbar{} {*}c{*} \_d\_ \textless{}i\textgreater{}\&amp; 50\% \$x\$ "
        r"\textbackslash{} `e` \#\{f\}\textasciitilde{}\textasciicircum{} & 20.1 & n/a \\"
    )
    assert lines[5] == r" & \scriptsize {[}19.5, 21.0{]} &  \\[2pt]"


def test_terminal_table_has_a_line_for_each_row():
    text = tables.as_text(TABLE)
    assert text.splitlines()[-1].split() == ["two", "lines", "0.0", "3.0"]
    assert "\x1b" not in text


def test_an_unknown_column_is_a_measure_only_with_an_interval():
    row = {"seed": 1, "new": 2, "new_low": 1, "new_high": 3, "meteor": None, "accuracy": 0.5}
    assert measured([row]) == ["accuracy", "new"]


def test_results_are_read_back_as_they_were_written(tmp_path):
    rows = [{"run": "=1", "lesion": "007", "strength": 0.5, "mine": 1.0, "mine_low": 0.25}]
    (tmp_path / "results.csv").write_text(tables.as_csv([rows[0] | {"meteor": None}]))
    assert tables.from_csv(tmp_path / "results.csv", ["run"]) == rows


def test_a_narrow_interval_is_rounded_outwards():
    row = {"vocabulary_size": 3, "vocabulary_size_low": 2.9, "vocabulary_size_high": 3.1}
    assert tables.cell(row, "vocabulary_size").interval == "[2, 4]"
