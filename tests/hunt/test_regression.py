import numpy as np
import pytest

from ciel.hunt.bayes import Regression


def test_the_model_gives_the_reference_values():
    """They are those of scikit-learn's `GaussianProcessRegressor(Matern(0.6, "fixed", nu=2.5), alpha=1e-6)`."""
    places = np.array([[0.1, 0.2], [0.4, 0.9], [0.8, 0.3], [0.55, 0.5]])
    model = Regression(places, np.array([1, -0.5, 0.25, -1]), 0.6)
    mean, deviation = model.predict(np.array([[0.5, 0.5], [0, 1]]))
    assert mean == pytest.approx([-0.9871495235625778, 0.16562325587180382], abs=1e-12)
    assert deviation == pytest.approx([0.07167347685058016, 0.66190527786535], abs=1e-12)
    assert model.log_likelihood == pytest.approx(-7.58940149205228, abs=1e-12)
