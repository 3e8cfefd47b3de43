"""Profiles, grids, and the rivals of the network."""

import numpy as np
import pytest
from scipy import interpolate, optimize, stats

from tfdegen.errors import UserError
from tfdegen.fitting.profiles import Profile, dell, read_profiles, rivals
from tfdegen.fitting.profiles.grids import ShareGrid

HEADER = "correct,semantic,formal,mixed,unrelated,nonword"


def read(tmp_path, text):
    (tmp_path / "people.csv").write_text(text)
    return read_profiles(tmp_path / "people.csv")


@pytest.mark.parametrize(
    ("columns", "row", "trials"),
    [
        ("", "0.5,0.1,0.1,0.05,0.05,0.2", 175),
        ("", "50,10,10,5,5,20", 175),
        ("", "50%,10%,10%,5%,5%,20%", 175),
        ("", "30,6,6,3,3,12", 60),
        (",n", "0.5,0.1,0.1,0.05,0.05,0.2,40", 40),
    ],
)
def test_a_profile_may_be_counts_or_shares(tmp_path, columns, row, trials):
    (profile,) = read(tmp_path, f"{HEADER}{columns}\n{row}\n")
    assert profile.shares == pytest.approx([0.5, 0.1, 0.1, 0.05, 0.05, 0.2])
    assert profile.trials == trials


def test_omissions_are_a_seventh_share(tmp_path):
    (profile,) = read(tmp_path, f"{HEADER},non_naming\n0.3,0,0,0,0,0.1,0.6\n")
    assert (profile.has_omissions, profile.attempted) == (True, pytest.approx(0.4))


@pytest.mark.parametrize(
    "row", ["0.3,0,0,0,0,0.1", "0,0,0,0,0,0", "1.1,-0.1,0,0,0,0", "1,,0,0,0,0", "many,0,0,0,0,0"]
)
def test_a_bad_profile_is_refused_by_line(tmp_path, row):
    with pytest.raises(UserError, match="line 2"):
        read(tmp_path, f"{HEADER}\n{row}\n")


def test_the_interval_is_the_binomial_likelihoods():
    levels = np.linspace(0, 1, 41)
    grid = ShareGrid(
        ("rate",), (levels,), np.outer(1 - levels, np.eye(7)[0]) + np.outer(levels, np.eye(7)[5])
    )
    fit = grid.fit(Profile("A", np.array([0.7, 0, 0, 0, 0, 0.3]), trials=100))

    def drop(rate):
        return 2 * (stats.binom.logpmf(30, 100, 0.3) - stats.binom.logpmf(30, 100, rate)) - 3.84

    ends = [optimize.brentq(drop, *side) for side in ((0.01, 0.3), (0.3, 0.99))]
    assert [*fit.low, *fit.strengths, *fit.high] == pytest.approx(
        [ends[0], 0.3, ends[1]], abs=0.005
    )


def test_the_stored_grid_is_dells_model():
    cells = np.array([[3, 15], [12, 5], [9, 9]])
    found = dell.simulate(dell.WEIGHTS[cells], 10_000)
    np.testing.assert_allclose(found, dell.grid().values[*cells.T, :6], atol=1e-3)


def test_dells_healthy_weights_give_his_normal_speakers():
    correct, semantic, formal, mixed, *others = dell.simulate(np.array([[0.04, 0.04]]), 4000)[0]
    assert correct == pytest.approx(0.97, abs=0.015)
    assert semantic > mixed > formal + sum(others)


def test_dells_weights_are_recovered_and_omissions_given():
    shares = np.append(0.6 * dell.simulate(np.array([[0.012, 0.024]]), 4000, seed=1)[0], 0.4)
    fit = rivals.fit_dell(Profile("A", shares))
    assert fit.strengths == pytest.approx([0.012, 0.024], abs=0.0015)
    assert fit.predicted == pytest.approx(shares, abs=0.015)


def test_rivals_leave_out_all_of_the_patients_rows():
    shares = np.random.default_rng(0).dirichlet(np.ones(6), 12)
    profiles = [Profile(f"P{row // 3}", each) for row, each in enumerate(shares)]
    others, rest = rivals.OtherPatients(profiles), shares[3:]
    plane = np.linalg.svd(rest - rest.mean(0))[2][:2]
    nearest = rest.mean(0) + (shares[0] - rest.mean(0)) @ plane.T @ plane
    assert others.principal_components(profiles[0]) == pytest.approx(nearest)
    errors = (1 - shares[0, 0]) * rest[:, 1:].sum(0) / rest[:, 1:].sum()
    assert others.accuracy_alone(profiles[0]) == pytest.approx([shares[0, 0], *errors])
    alone = rivals.OtherPatients(profiles[:3])
    assert alone.principal_components(profiles[0]) is alone.accuracy_alone(profiles[0]) is None


def test_dells_model_agrees_with_another_implementation(real_data):
    theirs = np.loadtxt(real_data / "patients/dell_model_grid.csv", delimiter=",", skiprows=1)
    ours = interpolate.interpn(dell.grid().levels, dell.grid().values[..., :6], theirs[:, :2])
    # Theirs has 4,000 trials a cell, so a share's standard error is up to 0.008.
    assert np.sqrt(np.mean((ours - theirs[:, 2:]) ** 2)) < 0.007


def test_dells_published_weights_are_found(real_data):
    path = real_data / "patients/naming_with_omissions.csv"
    published = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(8, 9))
    found = np.array([rivals.fit_dell(each).strengths for each in read_profiles(path)])
    assert np.median(abs(found - published)) < 0.003
