"""Scores any model's captions against reference captions, with 95% intervals."""

from pathlib import Path

from absl import flags

from tfdegen import binary


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "references",
        None,
        "Reference captions: COCO or Karpathy JSON, a Flickr token file, CSV or TSV.",
        required=True,
        flag_values=values,
    )
    flags.DEFINE_string(
        "results",
        None,
        'The captions to score, as JSON: [{"image_id": 42, "caption": "a dog"}, ...].',
        required=True,
        flag_values=values,
    )
    flags.DEFINE_bool(
        "meteor", True, "Include METEOR, which needs Java and is slow to start.", flag_values=values
    )
    flags.DEFINE_bool("json", False, "Print one JSON object.", flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import score

    scores = score.score(Path(values.references), Path(values.results), meteor=values.meteor)
    if values.json:
        binary.print_json(scores)
    else:
        print(score.format_scores(scores))
