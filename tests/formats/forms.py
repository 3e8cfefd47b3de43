"""Writes a table or a conversation in each form that people bring, with no code of the readers."""

import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd


def workbook(**sheets):
    """A minimal .xlsx. A sheet is a list of rows, or values by the names of their cells."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    relations = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    )
    data, names, links = io.BytesIO(), "", ""
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (name, rows) in enumerate(sheets.items(), 1):
            names += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
            target = f"worksheets/sheet{number}.xml"
            links += f'<Relationship Id="r{number}" Type="{office}/worksheet" Target="{target}"/>'
            cells = rows
            if not isinstance(rows, dict):
                cells = {
                    f"{chr(65 + x)}{y}": cell
                    for y, row in enumerate(rows, 1)
                    for x, cell in enumerate(row)
                }
            body = "".join(
                f'<row><c r="{place}" t="inlineStr"><is><t>{escape(cell)}</t></is></c></row>'
                if isinstance(cell, str)
                else f'<row><c r="{place}"><v>{cell}</v></c></row>'
                for place, cell in cells.items()
            )
            sheet = f"<worksheet {main}><sheetData>{body}</sheetData></worksheet>"
            archive.writestr(f"xl/{target}", sheet)
        book = f'<workbook {main} xmlns:r="{office}"><sheets>{names}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", f"{relations}{links}</Relationships>")
        root = f'<Relationship Id="r" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"{relations}{root}</Relationships>")
    return data.getvalue()


def delimited(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def caption_files(images):
    """`images` has captions by file name. Gives text, or bytes, by the form's name."""
    long = [(name, text) for name, texts in images.items() for text in texts]
    frame = pd.DataFrame(long, columns=["file_name", "text"])
    ids = {name: number for number, name in enumerate(images)}

    def lists(written):
        return delimited([("raw", "filename"), *((written(v), k) for k, v in images.items())])

    def as_json(document):
        return json.dumps(document, ensure_ascii=False)

    return {
        **{f"parted by {d}": delimited([("Image", "Caption"), *long], d) for d in ",;\t|"},
        **{f"headless, parted by {d}": delimited(long, d) for d in ",;\t|"},
        **{
            f"pandas {orient}": frame.to_json(orient=orient, force_ascii=False)
            for orient in ("records", "columns", "index", "split", "table")
        },
        "pandas csv": frame.to_csv(),
        "all quoted": delimited(
            [["Notes"], [], ("image", "caption"), *long], quoting=csv.QUOTE_ALL
        ),
        "wide": delimited(
            [("photo", *(f"Caption {n}" for n in range(5))), *((k, *v) for k, v in images.items())]
        ),
        "json lists": lists(as_json),
        "python lists": lists(repr),
        "numpy lists": lists(lambda texts: str(np.array(texts, object))),
        "json lines": frame.to_json(orient="records", lines=True, force_ascii=False),
        "json lines of lists": "\n".join(
            as_json({"image": name, "captions": texts}) for name, texts in images.items()
        ),
        "json object": as_json(images),
        "token file": "".join(f"{name}#{n}\t{text}\n" for n, (name, text) in enumerate(long)),
        "spaced tokens": "".join(f"{name}#enc#0 {text}\n" for name, text in long),
        "workbook": workbook(Notes=[["Mine"]], Data=[["Title"], ["file name", "sentence"], *long]),
        "coco": as_json(
            {
                "images": [{"id": number, "file_name": name} for name, number in ids.items()],
                "annotations": [{"image_id": ids[name], "caption": text} for name, text in long],
            }
        ),
        "karpathy": as_json(
            {
                "images": [
                    {"filename": name, "sentences": [{"raw": text} for text in texts]}
                    for name, texts in images.items()
                ]
            }
        ),
    }


def transcripts(turns):
    """`turns` are (speaker, words), each of two seconds. Gives text by file name."""

    def clock(seconds, mark="."):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}000"

    def each(line):
        return "".join(line(*segment) for segment in segments)

    def chat(mark):
        header = (
            "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tPAR Participant, INV Investigator\n"
        )
        tiers = (
            f"*{who}:\t&-um {words[0]} (.)\n\t{' '.join(words[1:])} . "
            f"{mark}{2000 * n}_{2000 * n + 2000}{mark}\n%com:\tnot said\n"
            for n, (who, words) in enumerate(turns)
        )
        return f"{header}{''.join(tiers)}@End\n"

    def broken(text):
        return text.replace(" ", "\n", 1)

    segments = [
        (2 * n, 2 * n + 2, who, " ".join(words).capitalize() + ".")
        for n, (who, words) in enumerate(turns)
    ]
    entries = [dict(zip(("start", "end", "speaker", "text"), s, strict=True)) for s in segments]
    return {
        "bullets.cha": chat("\x15"),
        "dots.cha": chat("•"),
        "bare.cha": chat(""),
        "labels.txt": each(lambda a, b, who, text: f"{who}: {text} [laughs]\n"),
        "headings.txt": each(lambda a, b, who, text: f"{who}  {a // 60}:{a % 60:02}\n{text}\n\n"),
        "stamped.txt": each(lambda a, b, who, text: f"{who} ({clock(a)[:8]}): {text}\n"),
        "whisper.txt": each(
            lambda a, b, who, text: f"[{clock(a)} --> {clock(b)}] [{who}]: {text}\n"
        ),
        "faster.txt": each(lambda a, b, who, text: f"[{a:.2f}s -> {b:.2f}s] {who}: {text}\n"),
        "a.srt": each(
            lambda a, b, who, text: (
                f"{b // 2}\n{clock(a, ',')} --> {clock(b, ',')}\n{who}: <i>{broken(text)}</i>\n\n"
            )
        ),
        "a.vtt": "WEBVTT\nKind: captions\n\nNOTE not\nsaid\n\n"
        + each(
            lambda a, b, who, text: (
                f"cue-{a}\n{clock(a)} --> {clock(b)} align:start\n<v {who}>{broken(text)}</v>\n\n"
            )
        ),
        "whisper.json": json.dumps({"text": "all of it", "segments": entries, "language": "en"}),
        "whisper.tsv": "start\tend\tspeaker\ttext\n"
        + each(lambda a, b, who, text: f"{1000 * a}\t{1000 * b}\t{who}\t{text}\n"),
    }
