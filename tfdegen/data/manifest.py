"""`manifest.json`: what a folder of records holds, and which encoder made it. No TensorFlow."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.store import files

FORMAT_VERSION = 2
FILE_NAME = "manifest.json"
SPLITS = ("train", "validation", "test")
# The architecture of features that the user computed.
GIVEN = "given"


@dataclasses.dataclass(frozen=True)
class Encoder(schema.Settings):
    """What made the features. The checksum identifies it; `weights` says where to find it again.

    The defaults describe records of format 1.
    """

    weights: str = dataclasses.field(compare=False)
    # VGG16's. The others state theirs with their weights, and the checksum covers it.
    preprocessing: Literal["torch", "caffe"] | None
    sha256: str
    architecture: str = "vgg16"
    image_size: int = 224
    features: int = 4096
    # Height, width and channels.
    grid: tuple[int, int, int] | None = None

    def as_flags(self) -> str:
        """What to tell the builder, for more records of this kind."""
        if self.architecture == GIVEN:
            return f"--features of shape {list(self.grid or [self.features])}"
        flag = "weights" if self.architecture == "vgg16" else "encoder"
        return f"--{flag}={self.weights} --grid={self.grid[0] if self.grid else 0}"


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
    # A digest of the names and captions that were asked for, and of any --features.
    source: str
    # Reason to file names.
    skipped: dict[str, tuple[str, ...]]
    # A digest of the image files' bytes. A split that was built in format 1 has none.
    pictures: str | None = None

    @property
    def identity(self) -> list[str | int]:
        """What tells this split's data from any other's."""
        return [self.source, self.images, *([self.pictures] if self.pictures else [])]


@dataclasses.dataclass(frozen=True)
class Manifest(schema.Settings):
    encoder: Encoder
    splits: dict[str, Split]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / FILE_NAME
        if not path.is_file():
            raise UserError(f"{folder} has no {FILE_NAME}; make records with tfrecords_builder")
        document = files.read_record(path, FORMAT_VERSION)
        return schema.build(cls, document, path)

    def write(self, folder: Path) -> None:
        files.write_json(folder / FILE_NAME, self.as_document())

    def as_document(self) -> dict[str, Any]:
        return schema.as_document(self) | {"format_version": FORMAT_VERSION}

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
