import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from tfdegen.lesion import KINDS, Draws
from tfdegen.lesion.draws import mix


@pytest.mark.parametrize("arange", [np.arange, tf.range])
def test_mix_of_one_part_is_splitmix64(arange):
    # The generator's first three outputs from the seed 0.
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert np.array(mix(arange(3))).view(np.uint64).tolist() == published


def test_draws_have_their_distributions_and_no_correlation():
    keys = mix(7, tf.range(2000))
    for draw, name in [("uniform", "uniform"), ("normal", "norm"), ("gumbel", "gumbel_r")]:
        assert stats.kstest(getattr(Draws(keys, 50), draw)().numpy().ravel(), name).pvalue > 0.001
    values = Draws(keys, 2000).uniform().numpy()
    other = Draws(keys, 2000).other().uniform().numpy()
    for table in (values[:200], values.T[:200], np.vstack([values[:100], other[:100]])):
        assert np.abs(np.corrcoef(table) - np.eye(200)).max() < 5 / np.sqrt(2000)
    # Independent units give a binomial count of survivors.
    assert 0.9 < (values < 0.3).sum(1).var() / (2000 * 0.3 * 0.7) < 1.1


def test_the_extreme_rates_keep_all_and_none():
    values, keys = tf.ones([300, 300]), mix(tf.range(300))
    assert np.all(KINDS["dropout"].apply(values, 0.0, keys) == 1)
    assert np.all(KINDS["dropout"].apply(values, 1.0, keys) == 0)


@pytest.mark.parametrize("kind", list(KINDS))
def test_each_kind_does_the_same_in_every_framework(kind):
    torch = pytest.importorskip("torch")
    values, keys = np.random.default_rng(0).normal(size=(9, 40)).astype(np.float32), mix(range(9))
    expected = KINDS[kind].apply(values, 0.3, keys)
    assert not np.allclose(expected, values)
    for convert in (tf.constant, torch.tensor):
        damaged = KINDS[kind].apply(convert(values), 0.3, convert(keys))
        np.testing.assert_allclose(damaged.numpy(), expected, atol=1e-5)
