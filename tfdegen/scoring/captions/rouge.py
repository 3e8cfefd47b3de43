"""ROUGE-L as coco-caption computes it: best precision and best recall, each over the references."""

from collections.abc import Sequence

from tfdegen.scoring.captions.ngrams import Words

_RECALL_WEIGHT = 1.2**2


def rouge_l(caption: Words, references: Sequence[Words]) -> float:
    positions: dict[str, int] = {}
    for position, word in enumerate(caption):
        positions[word] = positions.get(word, 0) | 1 << position
    all_ones = (1 << len(caption)) - 1
    longest, recall = 0, 0.0
    for reference in references:
        # A row of the longest-common-subsequence table, a bit for each cell: 0 where it steps up.
        row = all_ones
        for word in reference:
            if word in positions:
                matches = row & positions[word]
                row = (row + matches) | (row - matches)
        if common := len(caption) - (row & all_ones).bit_count():
            longest, recall = max(longest, common), max(recall, common / len(reference))
    if not longest:
        return 0.0
    precision = longest / len(caption)
    return 100 * (1 + _RECALL_WEIGHT) * precision * recall / (recall + _RECALL_WEIGHT * precision)
