"""A suite as files, for a model that another program runs."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.probing import requests
from tfdegen.probing.asking import Phenomena
from tfdegen.probing.scorers import REQUEST
from tfdegen.shapeworld.generation import folders, suites
from tfdegen.shapeworld.generation.suites import Suite
from tfdegen.shapeworld.world import rendering
from tfdegen.store import files

_SUITE, _SPLIT = "suite.json", "test"


def export(suite: Suite, output_dir: Path) -> Path:
    """Writes the images and their metadata, as Hugging Face's `imagefolder` reads them.

    Returns:
        The folder of the images. Any that have been deleted are made again.
    """
    phenomena, folder = suites.generate(suite), output_dir / _SPLIT
    request = {"suite": schema.as_document(suite)}
    unedited = (
        f"{_SPLIT}/{name}"
        for name, data in _files(phenomena)
        if (folder / name).is_file() and (folder / name).read_bytes() == data
    )
    with requests.claim(output_dir / _SUITE, request, [_SPLIT], unedited) as output:
        requests.write(output, _SUITE, request)
        with output.replacing(_SPLIT) as temporary:
            temporary.mkdir()
            for name, data in _files(phenomena):
                (temporary / name).write_bytes(data)
    return folder


def read_suite(folder: Path) -> dict[str, Any]:
    """The settings of the suite of an export, of its `test` folder, or of an earlier probe."""
    paths = (folder / _SUITE, folder / REQUEST, folder.parent / _SUITE)
    if (path := next(filter(Path.is_file, paths), None)) is None:
        raise UserError(f"{folder} has no {_SUITE}; give the --output_dir of probe --export")
    document = files.read_record(path, requests.FORMAT_VERSION)
    return schema.as_document(schema.build(Suite, document.get("suite"), path))


def _files(phenomena: Phenomena) -> Iterator[tuple[str, bytes]]:
    lines = []
    for phenomenon, pairs in phenomena.items():
        for row, world in enumerate(pairs.worlds.to_records()):
            yield pairs.names[row], rendering.png(pairs.images(slice(row, row + 1))[0])
            entry = {
                "file_name": pairs.names[row],
                "name": pairs.names[row],  # `imagefolder` turns file_name into an image
                "caption": pairs.captions[row],
                "agreement": float(pairs.labels[row]),
                "phenomenon": phenomenon,
                "pair": row // 2,
                "world": world,
            }
            lines.append(json.dumps(entry) + "\n")
    yield folders.METADATA, "".join(lines).encode()
