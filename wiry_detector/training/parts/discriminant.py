"""The generalised eigenproblem of section 7.3."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigh

# Just under 1, so that among directions that separate no means, those of pure noise come last.
NOISE_BETWEEN = 0.97


def scatter_matrices(classes: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, int]:
    """N, D and the number of classes, from each class's responses, shaped (examples, sets, m).

    With coefficients a over the sets, a N a is the mean squared distance between the features of
    two classes, summed over all pairs of classes, and a D a is that within a class, summed over
    all classes. The thesis prints them wrongly; they are

        N = sum over p < q of (|Cq| Ap + |Cp| Aq - Bpq - Bpq') / (|Cp| |Cq|)
        D = sum over p of (2 |Cp| Ap - 2 Bpp) / (|Cp| (|Cp| - 1))

    Written with each class's mean and its scatter round it, they need no loop over pairs and
    subtract no large numbers.
    """
    means, spread, within = [], np.zeros(()), np.zeros(())
    for responses in classes:
        size, mean = len(responses), responses.mean(axis=0)
        scatter = _gram(responses - mean).astype(float)
        means.append(mean.astype(float))
        spread, within = spread + scatter / size, within + 2 * scatter / max(size - 1, 1)
    centres = np.array(means) - np.mean(means, axis=0)
    return (len(means) - 1) * spread + len(means) * _gram(centres), within, len(means)


def best_coefficients(classes: Iterable[np.ndarray], count: int, ridge: float) -> np.ndarray:
    """(sets, count): the leading generalised eigenvectors of N and D, the best first."""
    between, within, n_classes = scatter_matrices(classes)
    # D is singular whenever sets overlap, or outnumber the examples. The cure is to reckon with
    # some noise in every response, which adds to the distances between classes as well.
    diagonal, n_sets = np.diag(within), len(within)
    noise = np.diag(ridge * diagonal + 1e-4 * diagonal.mean() + 1e-9)
    between = between + NOISE_BETWEEN * (n_classes - 1) / 2 * noise
    leading = max(n_sets - count, 0), n_sets - 1
    return eigh(between, within + noise, subset_by_index=leading)[1][:, ::-1]


def _gram(responses: np.ndarray) -> np.ndarray:
    rows = responses.swapaxes(1, 2).reshape(-1, responses.shape[1])
    return rows.T @ rows
