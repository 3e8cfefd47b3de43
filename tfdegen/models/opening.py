"""From the value of `--model` to a model."""

import functools
import importlib
import importlib.util
import inspect
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tfdegen import plugins
from tfdegen.errors import UserError
from tfdegen.models import plain
from tfdegen.models.foreign import Setup
from tfdegen.models.model import Model
from tfdegen.store import files
from tfdegen.store.folder import digest

_PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".h5", ".hdf5")


def open_model(source: str | Path, **setup: Any) -> Model:
    """A model that tfdegen did not train.

    Args:
        source: a Hugging Face name or folder, a `.keras` file, or `MODULE:FUNCTION`. A function of
            no arguments returns a Keras or PyTorch model, a Transformers model with its processor,
            or a `Model`. One of two arguments scores images against sentences itself.
        **setup: the fields of `Setup`, such as `data_dir` and `prompt`.

    Returns:
        The model. Its `abilities` say what it can be asked.
    """
    name, path, chosen = str(source), Path(source), Setup(**setup)
    if path.suffix == ".keras" and not path.is_dir():
        return plain.PlainNetwork(name, _keras_file(path), chosen, lambda: files.sha256(path))
    if path.is_file():
        harm = "can run code when it is read" if path.suffix in _PICKLES else "is not a model"
        raise UserError(
            f"{name} {harm}; give a .keras file, a Hugging Face folder, or MODULE:FUNCTION"
        )
    if ":" in name and not path.is_dir():
        return _from_function(name, chosen)
    if (path / "run.json").is_file() and not (path / "config.json").exists():
        raise UserError(f"{name} is one of tfdegen's runs; give it as --workdir")
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise UserError(
            f"{name} needs PyTorch and Transformers; in tfdegen's folder, run "
            "pip install '.[pretrained]'"
        )
    from tfdegen.models import hugging_face

    return hugging_face.load(name, chosen)


def imported(name: str) -> Callable[..., Any]:
    """The function of `MODULE:FUNCTION` or `FILE.py:FUNCTION`."""
    module, _, function = name.rpartition(":")
    folder = Path(module).parent if module.endswith(".py") else Path()
    module = Path(module).stem if module.endswith(".py") else module
    if not module or module.startswith(".") or not function:
        raise UserError(f"'{name}' names no function; give MODULE:FUNCTION")
    sys.path.insert(0, str(folder.absolute()))
    try:
        found = getattr(importlib.import_module(module), function, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"cannot load {name}: {error}; install it, or run from the folder that has it"
        ) from None
    if not callable(found):
        raise UserError(f"{module} has no function '{function}'; give MODULE:FUNCTION")
    return found


def is_factory(function: Callable[..., Any]) -> bool:
    """Whether it is called with nothing, to make a model."""
    if not inspect.isfunction(function) or function.__code__.co_flags & inspect.CO_VARARGS:
        return False
    return not plain.required_arguments(function)


def _from_function(name: str, setup: Setup) -> Model:
    function = imported(name)
    code = functools.partial(plugins.identity, function)
    if not (plain.is_network(function) or is_factory(function)):
        return plain.PlainNetwork(name, function, setup, lambda: digest(code()))
    made = function if plain.is_network(function) else function()
    if isinstance(made, Model):
        return made
    network, processor = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not plain.is_network(network):
        raise UserError(f"{name} returned a {type(made).__name__}; return a Keras or PyTorch model")

    def checksum() -> str:
        return digest([code(), plain.checksum_of(network)])

    if not hasattr(network, "main_input_name"):
        return plain.PlainNetwork(name, network, setup, checksum)
    from tfdegen.models import hugging_face

    return hugging_face.wrap(name, network, processor, setup, checksum)


def _keras_file(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is missing or is not a Keras file; save one with `model.save`")
    import keras

    try:
        return keras.saving.load_model(path.resolve(), compile=False, safe_mode=True)
    # Each layer's `from_config` fails in a way of its own.
    except Exception as error:
        reason = " ".join(str(error).split()).split(". ")[0][:200]
        raise UserError(
            f"cannot load {path} without running its code ({reason}); register its layers in a "
            "--plugin, or load it in a function of yours and give --model=MODULE:FUNCTION"
        ) from None
