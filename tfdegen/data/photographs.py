"""A folder of records from `tfrecords_builder`."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfdegen.data import manifest
from tfdegen.data.splits import Batch, Data, Picture


class PhotographData(Data):
    def __init__(self, folder: Path) -> None:
        # TensorFlow takes seconds to import, which a PyTorch model does not need.
        from tfdegen.data import records

        self.folder, self.name = folder, str(folder)
        self.manifest = manifest.Manifest.read(folder)
        self.photographs = functools.cache(
            lambda split: records.Photographs.read(folder, self.split(split))
        )

    def split(self, name: str) -> manifest.Split:
        return self.manifest.split(name, self.folder)

    def splits(self) -> Sequence[str]:
        return list(self.manifest.splits)

    def size(self, split: str) -> int:
        return self.split(split).images

    def identity(self, split: str) -> object:
        return [shard.sha256 for shard in self.split(split).shards]

    def stimuli(self, split: str, rows: np.ndarray, with_grid: bool = True) -> Batch:
        photographs, shape = self.photographs(split), self.manifest.encoder.grid
        batch = {"features": photographs.vectors(rows), "keys": photographs.fingerprints[rows]}
        return batch | {"grid": photographs.grids(rows, shape)} if shape and with_grid else batch

    def references(self, split: str, rows: Sequence[int]) -> list[Sequence[str]]:
        return [self.photographs(split).captions[row] for row in rows]

    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        captions = self.photographs(split).captions
        return np.array([captions[row][0] for row in rows], object)

    def names(self, split: str, rows: Sequence[int]) -> list[str]:
        return [self.photographs(split).file_names[row] for row in rows]

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        photographs = self.photographs(split)
        return [
            Picture(
                photographs.file_names[row], photographs.thumbnail(row), photographs.captions[row]
            )
            for row in rows
        ]
