"""The comparisons of whole studies, and the conditions that their sides share."""

from typing import Any

import numpy as np

from benchmarks.timing import FLOAT32, Row, same_answers
from tfdegen.lesion import Condition, Series, Study

RATES = (0.0, 0.2, 0.4, 0.6, 0.8)
SCORES = ("bleu_4", "meteor", "rouge_l", "cider")

SCENES = 1000
SCENE_STUDY = Study(
    tuple(
        Series(kind, tuple(round(0.08 * step, 2) for step in range(1, 11)), site)
        for kind in ("dropout", "random_removal")
        for site in ("features", "first_state", "embedding", "state", "output")
    )
)

MODEL, PROMPT = "HuggingFaceTB/SmolVLM-256M-Instruct", "Write a short caption for this photo."
PICTURES, WORDS = 24, 20
# Spread evenly over the 30, since the later a block is, the more of a sweep's work repeats.
BLOCKS, SHARES = (3, 11, 18, 26), (0.01, 0.03, 0.1)


def layer_conditions() -> list[Condition]:
    series = [Series("random_removal", SHARES, f"block.{number}") for number in BLOCKS]
    return [Condition(), *Study(tuple(series)).conditions(seed=0)]


def _same_table(ours: Any, peer: Any, precision: str) -> None:
    """Each side draws its own masks, so only the intact rows are of the same captions."""
    ours, peer = (np.reshape(each, (2, len(RATES), len(SCORES))) for each in (ours, peer))
    np.testing.assert_allclose(ours[:, 0], peer[:, 0], atol=0.1 if precision == FLOAT32 else 1)
    np.testing.assert_allclose(ours, peer, rtol=0.05, atol=2)


def _same_verdicts(ours: Any, peer: Any, precision: str) -> None:
    """The peer is told which units are removed, but draws its own dropout."""
    ours, peer = np.asarray(ours), np.asarray(peer)
    removals = [each.first.is_lasting for each in SCENE_STUDY.conditions(seed=0)]
    same_answers(ours[removals], peer[removals], precision)
    np.testing.assert_allclose(np.mean(ours == "true", 1), np.mean(peer == "true", 1), atol=0.08)


ROWS = {
    "sweep": Row(
        "Conditions",
        "our_sweeps table",
        {"Keras": "keras_sweeps table"},
        turns=1,
        check=_same_table,
    ),
    "sweep_scenes": Row(
        "Conditions",
        "our_sweeps scenes",
        {"Keras": "keras_sweeps scenes"},
        turns=1,
        inputs=("our_sweeps train_demo",),
        check=_same_verdicts,
    ),
    "sweep_pretrained": Row(
        "Conditions", "our_sweeps layers", {"PyTorch": "torch_sweeps layers"}, turns=1, inputs=()
    ),
}
