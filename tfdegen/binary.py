"""Runs one absl binary: private flags, quick help, and one-line errors for users' mistakes."""

import errno
import json
import math
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from absl import flags

from tfdegen import machine, plugins
from tfdegen.errors import UserError

HELP_FLAGS = {"-h", "-help", "--help", "--helpfull", "--helpshort"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Binary(Protocol):
    """A module whose docstring is its help. If it takes arguments, it names them in `ARGUMENTS`."""

    def define_flags(self, values: flags.FlagValues) -> None: ...

    def run(self, values: flags.FlagValues, arguments: list[str]) -> None: ...


def execute(program: str, binary: Binary, argv: Sequence[str]) -> int:
    """Returns the exit status."""
    machine.prepare()
    # As for Ctrl-C, so that temporary files and child processes are cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    values = flags_of(binary)
    argument_names = getattr(binary, "ARGUMENTS", "")
    if HELP_FLAGS.intersection(argv):
        print(f"{binary.__doc__}\n\nusage: {program} [flags] {argument_names}".rstrip())
        # absl heads each module's flags with that module's name.
        print("\n".join(line for line in values.get_help(include_special_flags=False).split("\n")
                        if line.startswith(" ")))  # fmt: skip
        return 0
    try:
        arguments = _parse(program, values, argv)
        is_optional = argument_names.startswith("[")
        if bool(arguments) != bool(argument_names) and not is_optional:
            problem = f"unexpected '{arguments[0]}'" if arguments else f"give {argument_names}"
            raise UserError(f"{problem}; see {program} --help")
        for plugin in values.plugin:
            plugins.load(Path(plugin))
        binary.run(values, arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"{program}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except Exception as error:
        # TensorFlow's writers report a full disk with an error class of their own.
        reasons = [reason for reason in map(os.strerror, _NO_ROOM) if reason in str(error)]
        if not reasons:
            raise
        print(f"{program}: {reasons[0]}; make room and run it again", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        return 130
    return 0


def flags_of(binary: Binary) -> flags.FlagValues:
    """Its own, and those that every command has."""
    values = flags.FlagValues()
    binary.define_flags(values)
    flags.DEFINE_multi_string(
        "plugin", [], "A Python file that adds lesion kinds, measures or evaluations.", values
    )
    return values


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))


def _parse(program: str, values: flags.FlagValues, argv: Sequence[str]) -> list[str]:
    try:
        arguments = values([program, *argv])[1:]
    except flags.Error as error:
        raise UserError(f"{str(error).rstrip('.')}; see {program} --help") from None
    # NaN passes every bound that a flag has.
    for name, value in values.flag_values_dict().items():
        if isinstance(value, float) and not math.isfinite(value):
            raise UserError(f"--{name}={value} is not a finite number; see {program} --help")
    return arguments
