"""Users' own lesion kinds, measures and evaluations, from files of Python."""

import annotationlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from tfdegen.errors import UserError

# What Python adds to a class, from its place in the file and from its use.
_UNSAID = ("_abc", "__firstlineno__", "__annotat")
_PLAIN = (bool, int, float, str, bytes, tuple, list, dict)


def load(path: Path) -> ModuleType:
    """Imports a file once, as Python imports a script: the files beside it can be imported too."""
    path = path.resolve()
    name = f"plugin:{path}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise UserError(f"there is no Python file {path}; give --plugin=FILE.py")
    sys.path.append(str(path.parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise UserError(f"{_place(error, path)}: {type(error).__name__}: {error}") from error
    return module


def parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    """Without evaluating its annotations, which may name types that only a checker imports."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF).parameters


def is_users(code: Any) -> bool:
    code = getattr(code, "func", code)
    return not (getattr(code, "__module__", None) or "").startswith("tfdegen.")


def identity(code: Any, seen: tuple[Any, ...] = ()) -> object:
    """JSON that changes when a user's function or class does, with the constants and helpers that
    it names. Adding other things to its file leaves it as it was."""
    if isinstance(code, _PLAIN):
        return repr(code)
    if not (inspect.isfunction(code) or inspect.isclass(code)) or code in seen:
        return None
    if not is_users(code) or (seen and code.__module__ != seen[0].__module__):
        return code.__qualname__
    if inspect.isclass(code):
        parts = {name: part for name, part in vars(code).items() if not name.startswith(_UNSAID)}
        return {name: identity(part, (*seen, code)) for name, part in parts.items()}
    closure = inspect.getclosurevars(code)
    named = {**closure.nonlocals, **closure.globals, "defaults": code.__defaults__}
    parts = {name: identity(part, (*seen, code)) for name, part in named.items()}
    try:
        return [inspect.getsource(code), parts]
    except OSError:
        return [code.__code__.co_code.hex(), list(map(identity, code.__code__.co_consts)), parts]


def _place(error: Exception, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f"{path}, line {lines[-1]}" if lines else str(path)
