"""Measures the speech in transcripts (CHAT, text, subtitles, Whisper's JSON) or folders of them.

This is a research tool, and diagnoses no one."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options

ARGUMENTS = "PATH..."


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, *options.TRANSCRIPTS)
    flags.DEFINE_string(
        "normal",
        None,
        "A transcript, or a folder of them, of normal speech on the same topic. Nonsense is "
        "measured against it.",
        flag_values=values,
    )
    flags.DEFINE_multi_string(
        "controls",
        [],
        "A folder of controls' transcripts, or with this flag repeated, each file. The PATHs are "
        "compared with them: as a group or, if there is one transcript, as a single case.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "tagger", None, "A spaCy model, such as en_core_web_sm, to find word classes with.", values
    )
    flags.DEFINE_string(
        "csv", None, "Also write the measures to this new file.", flag_values=values
    )
    options.define(values, "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import analyze
    from tfdegen.reporting import speech_tables

    result = analyze.analyze(
        [Path(argument) for argument in arguments],
        participant=values.participant,
        language=values.language,
        gem=values.gem,
        normal=options.path(values.normal),
        controls=[Path(path) for path in values.controls],
        tagger=values.tagger,
        csv=options.path(values.csv),
    )
    if values.json:
        binary.print_json(result)
    elif values.controls:
        print(speech_tables.of_comparison(result))
    else:
        print(speech_tables.of_transcripts(result["transcripts"]))
