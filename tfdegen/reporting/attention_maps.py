"""Where a captioner looked before each word, as masks that a page lays over the picture."""

import dataclasses
import io

import numpy as np
from PIL import Image

_SIDE = 28
_DARKEST = 0.85


@dataclasses.dataclass(frozen=True)
class AttentionMap:
    """One caption, with `weights` [words, height, width] averaged over the heads."""

    title: str
    words: tuple[str, ...]
    weights: np.ndarray

    def masks(self) -> list[tuple[str, bytes]]:
        """Each word, with a black PNG that is clear where the word's largest weight lies."""
        masks = []
        for word, weights in zip(self.words, self.weights.clip(0), strict=True):
            # The root, or one cell that sums up the picture would leave all the others black.
            opacity = 255 * _DARKEST * (1 - np.sqrt(weights / (weights.max() or 1)))
            alpha = Image.fromarray(opacity.round().astype(np.uint8))
            mask, buffer = Image.new("LA", (_SIDE, _SIDE)), io.BytesIO()
            mask.putalpha(alpha.resize(mask.size, Image.Resampling.BILINEAR))
            mask.save(buffer, "PNG")
            masks.append((word, buffer.getvalue()))
        return masks
