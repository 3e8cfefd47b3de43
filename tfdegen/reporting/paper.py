"""The published results that a photograph sweep is shown beside.

From Table 1 of Li, Zhang and Rudzicz, "Dropout during inference as a model for neurological
degeneration in an image captioning network", on COCO's 40,504 validation images of 2014.
"""

from collections.abc import Sequence

from tfdegen.reporting import tables
from tfdegen.scoring.measures import Row, describe

LESION = "dropout"
MEASURES = ("bleu_4", "meteor", "kl_divergence", "vocabulary_size", "over_length")
TABLE_1: list[Row] = [
    dict(zip(("train_dropout", "strength", *MEASURES), values, strict=True))
    for values in (
        (0.0, 0.0, 20.1, 19.8, 0.453, 733, 0.00),
        (0.0, 0.2, 16.5, 18.4, 0.298, 2158, 0.02),
        (0.0, 0.4, 7.4, 14.0, 0.270, 7500, 0.35),
        (0.0, 0.6, 2.2, 9.3, 0.823, 9303, 0.78),
        (0.0, 0.8, 0.2, 5.4, 1.496, 9585, 0.95),
        (0.2, 0.0, 20.3, 19.5, 0.497, 630, 0.00),
        (0.2, 0.2, 19.0, 19.0, 0.409, 1312, 0.00),
        (0.2, 0.4, 15.4, 17.3, 0.260, 7007, 0.03),
        (0.2, 0.6, 3.3, 9.6, 1.837, 9841, 0.83),
        (0.2, 0.8, 0.1, 3.0, 3.106, 9840, 0.99),
    )
]


def is_comparable(row: Row) -> bool:
    """Whether a row is the paper's lesion, on photographs."""
    return row["lesion"] == LESION and row.get("bleu_4") is not None and "true_rate" not in row


def side_by_side(rows: Sequence[Row]) -> tables.Table | None:
    """Each of the paper's conditions, with every row of ours that shares its two dropout rates."""
    ours = [row for row in rows if is_comparable(row)]
    if not ours:
        return None
    lines = []
    for theirs in TABLE_1:
        rates = theirs["train_dropout"], theirs["strength"]
        matches = [row for row in ours if (row["train_dropout"], row["strength"]) == rates]
        for row in matches or [{}]:
            line = [tables.Cell(tables.label(value)) for value in (row.get("run"), *rates)]
            for key in MEASURES:
                # The paper gives this share to two digits only.
                digits = 2 if key == "over_length" else describe(key).digits
                line += [tables.cell(row, key, False), tables.Cell(f"{theirs[key]:.{digits}f}")]
            lines.append(line)
    headers = [
        text for key in MEASURES for text in (describe(key, [{"max_words": 20}]).label, "paper")
    ]
    return tables.Table(["Run", "Training dropout", "Inference dropout", *headers], lines, 3)
