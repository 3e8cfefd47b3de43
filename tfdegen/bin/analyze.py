"""Measures the speech in transcripts (CHAT, text, subtitles, Whisper's JSON) or folders of them.

This is a research tool, and diagnoses no one."""

from pathlib import Path

from absl import flags

from tfdegen import binary

ARGUMENTS = "PATH..."


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "participant",
        None,
        "The speaker to measure: a code or label such as PAR, several with commas between, or "
        "'all'. By default, the person being studied.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "language",
        "eng",
        "The language of plain-text files, as a code such as eng or deu.",
        flag_values=values,
    )
    flags.DEFINE_string("gem", None, "Only the task that this @G or @Bg line names.", values)
    flags.DEFINE_string(
        "normal",
        None,
        "A transcript, or a folder of them, of normal speech on the same topic. Nonsense is "
        "measured against it.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "csv", None, "Also write the measures to this new file.", flag_values=values
    )
    flags.DEFINE_bool("json", False, "Print one JSON object.", flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import analyze

    rows = analyze.analyze(
        [Path(argument) for argument in arguments],
        participant=values.participant,
        language=values.language,
        gem=values.gem,
        normal=Path(values.normal) if values.normal else None,
        csv=Path(values.csv) if values.csv else None,
    )
    if values.json:
        binary.print_json({"transcripts": rows})
    else:
        print(analyze.format_transcripts(rows))
