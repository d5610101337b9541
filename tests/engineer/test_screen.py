import numpy as np
import pytest
from scipy.optimize import approx_fprime

from featurekiln.search import metric
from featurekiln.search.screen import Screen

ROWS = np.arange(4000)


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_near_zero_by_chance_and_high_for_a_real_pattern(seed):
    rng = np.random.default_rng(seed)
    values, codes, noise = rng.normal(size=len(ROWS)), rng.integers(0, 500, len(ROWS)), rng.normal(size=4000)
    chance = Screen(noise[:, None], ROWS)
    assert abs(chance.of_numbers(values)) < 3
    assert abs(chance.of_keys(codes)) < 3
    assert Screen((noise + 0.3 * np.abs(values))[:, None], ROWS).of_numbers(values) > 6
    assert Screen((noise + 0.4 * rng.normal(size=500)[codes])[:, None], ROWS).of_keys(codes) > 6


def test_the_metric_loss_has_the_gradient_that_it_reports():
    rng = np.random.default_rng(0)
    problem = (
        rng.normal(size=(30, 5, 3)),
        rng.normal(size=(30, 5, 2)),
        np.ones((30, 5)),
        rng.normal(size=(30, 2)),
    )
    logs = rng.normal(0, 0.3, 4)
    numeric = approx_fprime(logs, lambda at: metric._loss(at, *problem)[0], 1e-6)
    np.testing.assert_allclose(metric._loss(logs, *problem)[1], numeric, atol=1e-4)
