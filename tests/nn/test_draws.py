import numpy as np
import tensorflow as tf
from scipy import stats

from tfdegen.nn import draws


def test_mix_of_one_part_is_splitmix64():
    # The generator's first three outputs from the seed 0.
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert draws.mix(tf.range(3)).numpy().view(np.uint64).tolist() == published


def test_draws_have_their_distributions_and_no_correlation():
    keys = draws.mix(7, tf.range(2000))
    for draw, name in [
        (draws.uniform, "uniform"),
        (draws.normal, "norm"),
        (draws.gumbel, "gumbel_r"),
    ]:
        assert stats.kstest(draw(keys, 50).numpy().ravel(), name).pvalue > 0.001
    values = draws.uniform(keys, 2000).numpy()
    for table in (values[:200], values.T[:200]):
        assert np.abs(np.corrcoef(table) - np.eye(200)).max() < 5 / np.sqrt(2000)
    # Independent units give a binomial count of survivors.
    assert 0.9 < (values < 0.3).sum(1).var() / (2000 * 0.3 * 0.7) < 1.1


def test_the_extreme_rates_keep_all_and_none():
    values, keys = tf.ones([300, 300]), draws.mix(tf.range(300))
    assert np.all(draws.dropout(values, keys, 0.0) == 1)
    assert np.all(draws.dropout(values, keys, 1.0) * draws.rescaling(1.0) == 0)
