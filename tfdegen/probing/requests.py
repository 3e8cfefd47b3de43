"""Claims a folder for a job that notes its request in a file of its own, as format 1 did."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfdegen.store import files, folder

FORMAT_VERSION = 1


def claim(
    record: Path,
    request: Mapping[str, Any],
    outputs: Iterable[str],
    unedited: Iterable[str],
) -> contextlib.AbstractContextManager[folder.OutputFolder]:
    """Opens the folder that `record` lies in, unless it holds results for another request.

    Args:
        record: the file that the job writes, with `write`.
        request: what the results are of.
        outputs: the job's other files.
        unedited: which are the job's own in a folder of format 1.
    """
    names = [record.name, *outputs]
    adopted: Iterable[str] = ()
    if record.is_file():
        earlier = files.read_record(record, FORMAT_VERSION)
        before = {key: earlier.get(key) for key in request}
        folder.require_same(record.parent, before, json.loads(json.dumps(request)), _agrees)
        adopted = itertools.chain([record.name], unedited)
    return folder.claim(record.parent, record.stem, request, names, adopted=adopted)


def write(output: folder.OutputFolder, name: str, request: Mapping[str, Any]) -> None:
    """Notes the request where people and later commands can read it."""
    output.write_json(name, {"format_version": FORMAT_VERSION, **request})


def _agrees(earlier: Any, now: Any) -> bool:
    """Settings have gained keys since format 1. The folder's own record compares those too."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return all(key in now and _agrees(value, now[key]) for key, value in earlier.items())
    if isinstance(earlier, list) and isinstance(now, list):
        return len(earlier) == len(now) and all(map(_agrees, earlier, now, strict=True))
    return bool(earlier == now)
