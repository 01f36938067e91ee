"""The logistic regression with which every method calibrates its scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

FREE, NON_NEGATIVE = (-np.inf, np.inf), (0.0, np.inf)
# Of a false box: a frame has more clutter than a scene, and a new site has clutter of new kinds.
CLUTTER_WEIGHT = 1.4


def fit_logistic(
    features: np.ndarray | sparse.spmatrix,
    targets: np.ndarray,
    sample_weights: np.ndarray | float,
    prior: ArrayLike,
    precision: ArrayLike,
    bounds: Sequence[tuple[float, float]],
) -> np.ndarray:
    """The likeliest coefficients of (n, k) features, for targets from 0 to 1.

    Each has a Gaussian prior of that mean and precision, which decides where errors are few, and
    a pair of bounds. scikit-learn's regression offers neither.
    """
    mean, precisions = np.asarray(prior, float), np.asarray(precision, float)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = features @ coefficients, precisions * (coefficients - mean)
        cross_entropy = np.sum(sample_weights * (np.logaddexp(0, logits) - targets * logits))
        gradient = features.T @ (sample_weights * (expit(logits) - targets))
        return cross_entropy + pull @ (coefficients - mean) / 2, gradient + pull

    return minimize(loss_and_gradient, mean, jac=True, bounds=bounds, method="L-BFGS-B").x
