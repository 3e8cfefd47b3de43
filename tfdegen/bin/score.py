"""Scores any model's captions against reference captions, with 95% intervals."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "references",
        None,
        "Reference captions: COCO or Karpathy JSON, a Flickr token file, or a table.",
        required=True,
        flag_values=values,
    )
    flags.DEFINE_string(
        "results",
        None,
        'The captions to score, as [{"image_id": 42, "caption": "a dog"}, ...] or a table.',
        required=True,
        flag_values=values,
    )
    flags.DEFINE_enum(
        "match_by",
        None,
        ["id", "imgid", "file_name"],
        "What the results name their images by, if that could be read in two ways.",
        values,
    )
    flags.DEFINE_list(
        "result_columns", [], "As --columns, for the results: image=Photo,result=Output.", values
    )
    options.define(values, "meteor", "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import score

    scores = score.score(
        Path(values.references),
        Path(values.results),
        meteor=values.meteor,
        match_by=values.match_by,
        columns=values.columns,
        result_columns=values.result_columns,
    )
    if values.json:
        binary.print_json(scores)
    else:
        from tfdegen.reporting import tables
        from tfdegen.scoring.captions import WORD_LIMIT

        print(tables.as_text(tables.of_scores(scores, {"max_words": WORD_LIMIT})))
