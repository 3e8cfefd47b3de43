"""A pretrained model's folder, as Hugging Face and timm publish them. Nothing in it is executed."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors
import tqdm

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json

_QUIET_SECONDS = 2
_WEIGHTS = "model*.safetensors"
_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """The settings and arrays of a model, or of the part of it whose names have one prefix."""

    folder: Path
    config: dict[str, Any]
    preprocessor: dict[str, Any]
    # Each array's full name, and the file that holds it.
    arrays: dict[str, Path]
    prefix: str = ""

    @classmethod
    def find(cls, name: str) -> Checkpoint:
        """Opens a local folder, or downloads the Hugging Face model of that name."""
        folder = fetch(name, [_WEIGHTS, _CONFIG, _PREPROCESSOR])
        shards = sorted(folder.glob(_WEIGHTS))
        if not shards:
            raise UserError(
                f"{name} has no model.safetensors; save the model with `save_pretrained`, as "
                "pickled weights are not read"
            )
        arrays: dict[str, Path] = {}
        for shard in shards:
            try:
                with safetensors.safe_open(shard, "numpy") as file:
                    arrays |= dict.fromkeys(file.keys(), shard)
            except (safetensors.SafetensorError, OSError) as error:
                raise UserError(f"{shard} is damaged ({error}); fetch it again") from None
        preprocessor = (
            _settings(folder / _PREPROCESSOR) if (folder / _PREPROCESSOR).exists() else {}
        )
        return cls(folder, _settings(folder / _CONFIG), preprocessor, arrays)

    def under(self, *prefixes: str) -> Checkpoint:
        """The part under the first of these prefixes that occurs, or else under the last."""
        parts = [dataclasses.replace(self, prefix=f"{self.prefix}{each}") for each in prefixes]
        return next((part for part in parts if part.has("")), parts[-1])

    def has(self, start: str) -> bool:
        return any(name.startswith(self.prefix + start) for name in self.arrays)

    def numbered(self, stem: str) -> list[Checkpoint]:
        """The parts `{stem}0.`, `{stem}1.` and so on."""
        parts: list[Checkpoint] = []
        while self.has(f"{stem}{len(parts)}."):
            parts.append(self.under(f"{stem}{len(parts)}."))
        return parts

    def __getitem__(self, name: str) -> np.ndarray:
        name = self.prefix + name
        if name not in self.arrays:
            raise UserError(f"{self.folder} has no array {name}; this variant is not supported")
        with safetensors.safe_open(self.arrays[name], "numpy") as file:
            return file.get_tensor(name).astype(np.float32, copy=False)

    def affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A PyTorch layer's weight and bias, which is zero if it has none."""
        weight = self[f"{name}.weight"]
        biased = self.has(f"{name}.bias")
        return weight, self[f"{name}.bias"] if biased else np.zeros(len(weight), np.float32)


def read_config(name: str) -> dict[str, Any]:
    """A model's `config.json`, without downloading its weights."""
    return _settings(fetch(name, [_CONFIG]) / _CONFIG)


def _settings(path: Path) -> dict[str, Any]:
    document = read_json(path) if path.is_file() else None
    if not isinstance(document, dict):
        raise UserError(f"{path} is missing or is not a model's; give the folder of a saved model")
    return document


class _ProgressIfSlow(tqdm.tqdm):
    def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": _QUIET_SECONDS})

    def display(self, *arguments: Any, **options: Any) -> bool:
        # The hub draws its bars even for files that are in its cache.
        is_slow = self.n and self.format_dict["elapsed"] > _QUIET_SECONDS
        return bool(is_slow and super().display(*arguments, **options))

    def refresh(self, *arguments: Any, **options: Any) -> None:
        """The hub renames its bars as they end, which would draw them."""
        if not self.disable and self.format_dict["elapsed"] >= self.delay:
            super().refresh(*arguments, **options)


def fetch(name: str, patterns: list[str]) -> Path:
    """The model's folder, with the files that match these patterns in it."""
    if Path(name).is_dir():
        return Path(name)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=patterns, tqdm_class=_ProgressIfSlow
            )
        )
    # Its HTTP client's errors share no base with its own.
    except Exception as error:
        raise UserError(
            f"'{name}' is not a folder, and cannot be downloaded from Hugging Face "
            f"({type(error).__name__}); check the name, or fetch the model on another machine "
            "and give its folder"
        ) from None
