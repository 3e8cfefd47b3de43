"""Serves the newest version of an export, by TensorFlow Serving's REST interface, until Ctrl-C."""

from pathlib import Path

from absl import flags

from tfdegen import machine


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("export_dir", None, "What `tfdegen export` wrote.", values, required=True)
    flags.DEFINE_integer("port", 8501, "0 takes any free port.", 0, 65535, values)
    flags.DEFINE_string(
        "host",
        "127.0.0.1",
        "The address to listen on. Anyone who can reach it is answered.",
        values,
    )
    flags.DEFINE_integer("batch_size", 16, "The most instances to run at once.", 1, None, values)
    flags.DEFINE_integer("max_body_mb", 32, "Larger requests are refused.", 1, None, values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.store import exports

    export_dir = Path(values.export_dir)
    # Before TensorFlow's slow import.
    note = exports.read_note(exports.newest(export_dir))
    # Unlike the networks of scenes, the encoders of photographs have no convolution op to hang.
    if note.get("encoder"):
        machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.serve import serve

    serve(
        export_dir,
        values.port,
        host=values.host,
        batch_size=values.batch_size,
        max_body_mb=values.max_body_mb,
    )
