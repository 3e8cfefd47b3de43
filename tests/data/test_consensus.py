import numpy as np

from tfdegen.data.consensus import Consensus

PICTURES = [
    ["a dog runs on grass", "a brown dog runs on grass", "my cousin took this"],
    ["two cats sleep"],
    ["a red bird flies", "one red bird flies high"],
]
OWNERS = np.array([0, 0, 0, 1, 2, 2])


def test_captions_that_agree_are_drawn_more_often_but_no_picture_is():
    consensus = Consensus([[text.split() for text in each] for each in PICTURES], 1.0)
    assert 0 < 10 * consensus.weights[2] < consensus.weights[:2].min()
    captions, epochs = np.tile(np.arange(6), 500), np.repeat(np.arange(500), 6)
    drawn = consensus.redraw(captions, epochs)
    np.testing.assert_array_equal(OWNERS[drawn], OWNERS[captions])
    np.testing.assert_allclose(np.bincount(drawn) / 500, consensus.weights, atol=0.01)
