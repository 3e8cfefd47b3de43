import numpy as np
import pytest

from tests.toys import toy_caption
from tfdegen import models


@pytest.mark.parametrize("beam_size", [1, 2])
def test_bfloat16_says_the_same_where_no_words_tie_and_is_another_model(
    toy_run, toy_model, beam_size
):
    model = models.load_run(toy_run, precision="mixed_bfloat16")
    said = model.predict("describe", [model.data.stimuli("test", np.arange(12))], None, beam_size)
    assert list(said["caption"]) == list(map(toy_caption, range(12)))
    assert model.identity() == toy_model.identity() | {"dtype": "bfloat16"}
