import numpy as np

from tfdegen.data import records
from tfdegen.data.photographs import PhotographData


def test_features_too_many_to_hold_are_read_for_each_batch(toy_data, monkeypatch):
    held = PhotographData(toy_data).photographs("train").features
    monkeypatch.setattr(records, "_HELD_BYTES", held.nbytes - 1)
    monkeypatch.setattr(records, "_SUMMED_BYTES", held.nbytes // 5)
    data, rows = PhotographData(toy_data), np.array([95, 3, 3, 40])
    assert data.photographs("train").features is None
    np.testing.assert_array_equal(data.stimuli("train", rows)["features"], held[rows], strict=True)
    directions = held / np.linalg.norm(held, axis=1, keepdims=True)
    found = data.photographs("train").mean_direction()
    np.testing.assert_allclose(found, directions.mean(0), atol=1e-6)
