"""What the clinic's speaker is trained on."""

import numpy as np

from tfdegen.data import battery, descriptions
from tfdegen.data.scenes import Examples
from tfdegen.data.splits import Batch
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.lesion import Draws
from tfdegen.lesion.draws import mix
from tfdegen.nn import perception
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.generation.config import WorldSettings

# The longest sentence, with its end.
STEPS = descriptions.MOST_WORDS + 1
# The share of colours, shapes and places that are faint, and of buffers that are.
_FAINT = 0.3
# Between these two clarities, the vague word gives way to the exact one.
_VAGUE, _EXACT = 0.2, 0.8


def lessons(
    examples: Examples, keys: np.ndarray, look: WorldSettings, vocabulary: Vocabulary
) -> Batch:
    """For each scene: its description, the name of its last object, a request and an echo."""
    worlds, count = examples.worlds, len(keys)
    # For each object's colour, shape and place; and last for the buffer.
    draws = Draws(mix(keys), 3 * worlds.shape.shape[1] + 1)
    is_faint, faintness, luck = (draws.other(n).uniform() for n in range(3))
    clarity = np.where(is_faint < _FAINT, faintness, 1).astype(np.float32)
    is_clear = luck < np.interp(clarity, (_VAGUE, _EXACT), (0, 1))
    buffer_clarity, clarity = clarity[:, -1], clarity[:, :-1].reshape(count, -1, 3)
    is_clear = is_clear[:, :-1].reshape(clarity.shape)
    said = descriptions.describe(worlds, keys, is_clear, and_name=True)
    objects = perception.recorded(worlds)
    sizes = len(COLOR_NAMES), len(SHAPE_NAMES)
    objects[..., : sum(sizes)] *= np.repeat(clarity[..., :2], sizes, 2)
    levels = keys % len(battery.REQUESTS)
    requests = battery.requests(keys, levels, look)
    echoes = battery.echoes(keys, levels)
    heard = [each for pair in zip(requests.sentences, echoes, strict=True) for each in pair]
    spoken = [each for own, echo in zip(said, echoes, strict=True) for each in (*own, echo)]
    choices = perception.recorded(requests.pictures)
    return {
        "images": examples.images,
        "centres": worlds.center,
        "shapes": worlds.shape.astype(np.int32),
        "colors": worlds.color.astype(np.int32),
        "objects": objects,
        "place_clarity": clarity[..., 2],
        "buffer_clarity": buffer_clarity.reshape(-1, 1, 1, 1),
        "heard": vocabulary.encode(heard, STEPS).reshape(count, -1, STEPS),
        "tokens": vocabulary.encode(spoken, STEPS).reshape(count, -1, STEPS),
        "choices": choices.reshape(count, battery.CHOICES, *choices.shape[1:]),
        "answers": requests.answers,
        "keys": keys,
    }
