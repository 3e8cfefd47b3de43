import io
import zipfile

import pytest

from tests.formats.forms import workbook
from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, read_table


@pytest.fixture
def read(tmp_path):
    def read(content, *assignments, columns=("image", "caption")):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        choice = Choice.parse("--columns", assignments)
        return list(read_table(tmp_path / "t", columns, headless=columns, choice=choice))

    return read


def pairs(rows):
    return [(row.text("image"), *row.texts("caption")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "id,name,caption\n7,a.jpg,A dog",
        "image,file,caption,comment\nSunset,a.jpg,A dog,checked",
        "Input.file_name,Input.caption,Answer.caption\na.jpg,,A dog",
        "sep=;\nimage;caption\nimage;caption\na.jpg;A dog;;",
        "image,sentence,text\na.jpg,A dog,A dog",
        "0,a.jpg,3,A dog",
        "Bild,Beschreibung\na.jpg,A dog",
        '{"image": "a.jpg", "caption": "A dog"}',
        '{"a.jpg": {"caption": "A dog"}}',
        '{"info": {}, "data": [{"image": "a.jpg", "sentences": [{"raw": "A dog"}]}]}',
        '''image,sentences\na.jpg,"[{'raw': 'A dog', 'tokens': ['a', 'dog']}]"''',
    ],
)
def test_the_columns_are_found(read, text):
    assert pairs(read(text)) == [("a.jpg", "A dog")]


@pytest.mark.parametrize(
    ("content", "remedy", "found"),
    [
        ("id,name,caption\n1,Alice,A dog", "image=id", ("1", "A dog")),
        ("image,sentence,comment\na.jpg,A dog,ok", "caption=sentence", ("a.jpg", "A dog")),
        (workbook(A=[["a.jpg", "A dog"]], B=[["b.jpg", "A cat"]]), "sheet=A", ("a.jpg", "A dog")),
    ],
    ids=range(3),
)
def test_doubt_is_refused_with_the_flag_that_settles_it(read, content, remedy, found):
    with pytest.raises(UserError, match=f"--columns={remedy}$"):
        read(content)
    assert pairs(read(content, remedy)) == [found]


def test_any_header_can_be_named(read):
    text = "Foto,Deutsch,caption\na.jpg,Ein Hund,A dog"
    assert pairs(read(text, "image=foto", "caption=Deutsch")) == [("a.jpg", "Ein Hund")]
    for assignment, message in [
        ("caption=Dutch", "Dutch"),
        ("a=b", "takes image"),
        ("a", "HEADER"),
    ]:
        with pytest.raises(UserError, match=message):
            read(text, "image=foto", assignment)


def test_a_title_is_remarked_on(read, capsys):
    assert len(read("My photographs\n\nimage,caption\na.jpg,A dog")) == 1
    assert "line 1 taken for a title" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1.xyz,A dog\n3.jpg,A bird", "line 1: this may be a title or data"),
        ("\tA dog\n1\tA cat", "line 1: this may be a title or data"),
        ("image,split\na.jpg,train", "no header for caption"),
        ("a.jpg,A dog\nimage,caption\nb.jpg,A cat", "line 1: this may be a title or data"),
        ('image\tcaption\na.jpg\t"Hello\nb.jpg\the said"\n', "line 2: a quote is not closed"),
        ('''image,caption\na.jpg,"['A dog', 'A c"''', "line 2: a list is cut short"),
        ('{"image": "a.jpg", "caption": "A dog"}\n{}\n[]', "line 3: expected"),
        (workbook(A={"A1": "image", "XFD1048576": "stray"}), "limit of 20,000,000 cells"),
        ("image,caption" + ",x" * 2000, "limit of 1,000 columns"),
        (b"PK\x03\x04 cut short", "not a workbook"),
    ],
    ids=range(10),
)
def test_no_row_is_lost_unremarked(read, content, message):
    with pytest.raises(UserError, match=message):
        pairs(read(content))


def test_numbers(read):
    cells = {"0,25": 0.25, "-1,5": -1.5, "12.5%": 0.125, "1e3": 1000, "NA": None, "": None}
    text = "name;value\n" + "".join(f"x;{cell}\n" for cell in [*cells, "1,234", "inf"])
    *rows, grouped, infinite = read(text, columns=("name", "value"))
    assert [row.number("value") for row in rows] == list(cells.values())
    for row, message in [(grouped, "line 8: the comma"), (infinite, "must be a number")]:
        with pytest.raises(UserError, match=message):
            row.number("value")


def test_a_total_is_no_row(read, capsys):
    assert len(read("name,value\nmean,1\nb,2\nTotal,3", columns=("name", "value"))) == 2
    assert "line 4 taken for a total" in capsys.readouterr().err


def test_ids_that_became_decimals_are_whole(read):
    assert pairs(read("7.0,A dog")) == [("7", "A dog")]
    assert pairs(read(workbook(A=[["id", "caption"], [7, "A dog"]]))) == [("7", "A dog")]


def test_an_opendocument_workbook(read):
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table")
    )
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    row = f"<table:table-row>{cell.format('a.jpg')}{cell.format('A dog')}</table:table-row>"
    sheet = (
        f'<office:spreadsheet><table:table table:name="A">{row}</table:table></office:spreadsheet>'
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        body = f"<office:document-content {' '.join(spaces)}><office:body>{sheet}</office:body>"
        archive.writestr("content.xml", f"{body}</office:document-content>")
    assert pairs(read(data.getvalue())) == [("a.jpg", "A dog")]
