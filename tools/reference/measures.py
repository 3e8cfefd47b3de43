"""The registered measures."""

from collections.abc import Iterator

from tfdegen import evaluations  # noqa: F401 (some register measures of their own)
from tfdegen.scoring import measures
from tools.reference.markdown import table

_BETTER = {1: "Higher", 0: "", -1: "Lower"}


def paragraphs() -> Iterator[str]:
    yield "# Measures"
    yield (
        "A key is a column of `results.csv` and of `--json`, where `KEY_low` and `KEY_high` hold "
        "its [95% interval](../measures.md#intervals). The label heads it in tables and figures. "
        "A model gets each measure that its answers allow, and the main ones are in a sweep's "
        "first table. An evaluation may set another chance level, as recognition does for "
        "`accuracy`."
    )
    yield (
        "[Caption scores](../scores.md), [speech measures](../speech.md), [content](../content.md) "
        "and [a scene's verdicts](../lesions.md#what-is-measured) have the full definitions."
    )
    rows = [
        (
            f"`{each.name}`",
            measures.describe(each.name).label,
            "Yes" * each.main,
            _BETTER[each.direction],
            "" if each.chance is None else f"{each.chance:g}",
            each.meaning,
        )
        for each in measures.registered()
    ]
    yield table(["Key", "Label", "Main", "Better", "Chance", "Meaning"], rows)
