import numpy as np
import pytest

from tfdegen.scoring import weber

FEWER = np.tile(np.arange(1, 10), 100)
MORE = FEWER + 1


@pytest.mark.parametrize("fraction", [0.05, 0.15, 0.4])
def test_a_known_fraction_is_recovered_from_a_simulated_observer(fraction):
    """The observer compares two noisy magnitudes, and knows nothing of the fitted formula."""
    generator, fits = np.random.default_rng(0), []
    for _ in range(100):
        right = generator.normal(MORE, fraction * MORE) > generator.normal(FEWER, fraction * FEWER)
        fits.append(list(weber.fit(MORE, FEWER, right).values()))
    estimate, low, high = np.array(fits).T
    assert estimate.mean() == pytest.approx(fraction, rel=0.03)
    assert 0.88 <= ((low < fraction) & (fraction < high)).mean() < 1


def test_ceiling_and_chance_give_only_bounds():
    value, low, high = weber.fit(MORE, FEWER, np.ones(len(MORE), bool)).values()
    assert (value, low) == (None, None)
    assert np.log(weber.accuracy(MORE, FEWER, high)).sum() == pytest.approx(-3.841 / 2, abs=1e-3)
    value, low, high = weber.fit(MORE, FEWER, np.arange(len(MORE)) % 2 == 0).values()
    assert (value, high) == (None, None)
    assert low > 1
