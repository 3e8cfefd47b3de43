"""ShapeWorld for PyTorch's `DataLoader`. Only this module needs PyTorch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from tfdegen.shapeworld.generation.dataset import Dataset

_MOST_WORKERS = 1024
_DRAWN_AT_ONCE = 256


class SceneDataset(torch.utils.data.IterableDataset):
    """Examples that no two workers, distributed processes or training epochs share.

    An example is a dict of `image` (float32 [3, H, W], from 0 to 1), `caption`, `agreement` (1.0
    or 0.0) and `index`, which `Dataset.batch` takes. Each pass over `train` is a new epoch, and
    each pass over another split is the same. Make it after `init_process_group`.

    Args:
        dataset: a data set, a bundled name or a YAML file.
        count: the examples that this process gets in each epoch.
        split, seed, true_only: as in `Dataset.batch`.

    >>> loader = torch.utils.data.DataLoader(SceneDataset("multishape", 3), batch_size=3)
    >>> [batch["index"].tolist() for epoch in range(2) for batch in loader]
    [[0, 1, 2], [3, 4, 5]]
    """

    def __init__(
        self,
        dataset: Dataset | str | Path,
        count: int,
        *,
        split: str = "train",
        seed: int = 0,
        true_only: bool = False,
    ) -> None:
        if count < 1:
            raise ValueError(f"count must be positive, not {count}")
        self.dataset = dataset if isinstance(dataset, Dataset) else Dataset.load(dataset)
        self._count = count
        self._choice: dict[str, Any] = {"split": split, "seed": seed, "true_only": true_only}
        # A mistake is easier to read here than from a worker.
        self.dataset.batch([0], **self._choice)
        self._rank, self._processes = 0, 1
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self._rank = torch.distributed.get_rank()
            self._processes = torch.distributed.get_world_size()
        # Workers have copies of this object, so each one's next epoch is in shared memory.
        self._next_epochs = torch.zeros(_MOST_WORKERS, dtype=torch.int64).share_memory_()

    def __len__(self) -> int:
        return self._count

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch, as when training resumes."""
        self._next_epochs[:] = epoch

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        epoch = int(self._next_epochs[worker]) if self._choice["split"] == "train" else 0
        # Between them the workers move every entry on, so the next loader may have more of them.
        self._next_epochs[worker::workers] = epoch + 1
        first = (epoch * self._processes + self._rank) * self._count
        start, stop = (first + self._count * n // workers for n in (worker, worker + 1))
        batches = self.dataset.batches(
            _DRAWN_AT_ONCE, start=start, count=stop - start, **self._choice
        )
        return (
            {
                "image": torch.from_numpy(batch.images[row]).permute(2, 0, 1) / 255,
                "caption": batch.captions[row],
                "agreement": torch.tensor(float(batch.labels[row])),
                "index": int(batch.indices[row]),
            }
            for batch in batches
            for row in range(len(batch))
        )
