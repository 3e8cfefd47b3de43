"""`manifest.json`: what a folder of records holds, and which encoder made it. No TensorFlow."""

import dataclasses
from pathlib import Path
from typing import Literal

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.store import files

FORMAT_VERSION = 1
FILE_NAME = "manifest.json"
SPLITS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True)
class Encoder(schema.Settings):
    """VGG16 weights. The checksum identifies them; `weights` says where to find them again."""

    weights: str = dataclasses.field(compare=False)
    preprocessing: Literal["torch", "caffe"]
    sha256: str


@dataclasses.dataclass(frozen=True)
class Shard(schema.Settings):
    file: str
    images: int
    sha256: str


@dataclasses.dataclass(frozen=True)
class Split(schema.Settings):
    images: int
    captions: int
    shards: tuple[Shard, ...]
    # A digest of the names and captions that were asked for.
    source: str
    # Reason to file names.
    skipped: dict[str, tuple[str, ...]]


@dataclasses.dataclass(frozen=True)
class Manifest(schema.Settings):
    encoder: Encoder
    splits: dict[str, Split]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / FILE_NAME
        if not path.is_file():
            raise UserError(f"{folder} has no {FILE_NAME}; make records with tfrecords_builder")
        document = read_json(path)
        files.check_format_version(document, FORMAT_VERSION, path)
        return schema.build(cls, document, path)

    def write(self, folder: Path) -> None:
        files.write_json(folder / FILE_NAME, schema.as_document(self))

    def split(self, name: str, folder: Path) -> Split:
        if name not in self.splits:
            raise UserError(
                f"{folder} has no '{name}' split, only {', '.join(self.splits)}; "
                f"add it with tfrecords_builder --split={name}"
            )
        return self.splits[name]


def is_intact(shard: Shard, folder: Path) -> bool:
    """A TFRecord file that is cut between two records reads without error, hence the checksum."""
    path = folder / shard.file
    return path.is_file() and files.sha256(path) == shard.sha256
