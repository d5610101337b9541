"""Ridge and logistic regression on dense terms beside thousands of levels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

_NEWTON_STEPS = 6
_SOLVER_STEPS = 60


@dataclass(frozen=True, eq=False)
class Terms:
    """Numbers' terms, and for each key column the place of each row's level among all levels."""

    numbers: np.ndarray
    places: np.ndarray
    n_levels: int

    def scores(self, fitted: np.ndarray) -> np.ndarray:
        intercept, slopes, by_level = np.split(fitted, [1, 1 + self.numbers.shape[1]])
        return intercept + self.numbers @ slopes + by_level[self.places].sum(axis=1)


class Problem:
    """Penalised least squares on an intercept, dense terms and one-hot levels.

    The dense block is solved exactly and preconditions conjugate gradients over the levels. That stays quick
    with near-collinear terms and with thousands of levels; scikit-learn's solvers manage one or the other.
    """

    def __init__(self, terms: Terms, penalty: float) -> None:
        n_rows, n_keys = terms.places.shape
        self.dense = np.column_stack([np.ones(n_rows), terms.numbers])
        self.width = self.dense.shape[1]
        ones = (np.ones(terms.places.size), terms.places.ravel(), np.arange(n_rows + 1) * n_keys)
        self.levels = csr_array(ones, shape=(n_rows, terms.n_levels))
        self.penalties = np.full(self.width + terms.n_levels, penalty)
        self.penalties[0] = 1e-6

    def scores(self, slopes: np.ndarray) -> np.ndarray:
        return self.dense @ slopes[: self.width] + self.levels @ slopes[self.width :]

    def gathered(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([self.dense.T @ values, self.levels.T @ values])

    def ridge(self, y: np.ndarray) -> np.ndarray:
        slopes = self._solved(np.ones(len(y)), self.gathered(y - y.mean(axis=0)), 1e-4)
        slopes[0] += y.mean(axis=0)
        return slopes

    def logistic(self, y: np.ndarray) -> np.ndarray:
        slopes = np.zeros(len(self.penalties))
        slopes[0] = np.log((y.sum() + 1) / (len(y) - y.sum() + 1))
        scores, loss = self._logistic_loss(slopes, y)
        for _ in range(_NEWTON_STEPS):
            shares = expit(scores)
            descent = self.gathered(y - shares) - self.penalties * slopes
            change = self._solved(shares * (1 - shares), descent[:, None], 0.05)[:, 0]
            for length in (1, 0.5, 0.2, 0.05, 0):
                scores, lower = self._logistic_loss(slopes + length * change, y)
                if lower <= loss:
                    break
            slopes, gain, loss = slopes + length * change, loss - lower, lower
            if gain < 3e-3 * loss:
                break
        return slopes

    def _logistic_loss(self, slopes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        scores = self.scores(slopes)
        return scores, (np.logaddexp(0, scores) - y * scores).sum() + self.penalties @ slopes**2 / 2

    def _solved(self, weights: np.ndarray, sides: np.ndarray, tolerance: float) -> np.ndarray:
        weighted = self.dense * np.sqrt(weights)[:, None]
        gram = weighted.T @ weighted + np.diag(self.penalties[: self.width])
        inverse = np.linalg.inv(gram)
        if not self.levels.shape[1]:
            return inverse @ sides
        # With the dense slopes eliminated, each step touches only the sparse levels.
        shared = self.levels.T @ (self.dense * weights[:, None])
        penalties, transposed = self.penalties[self.width :], self.levels.T.tocsr()
        diagonal = transposed @ weights + penalties

        def times(slopes: np.ndarray) -> np.ndarray:
            own = transposed @ (weights * (self.levels @ slopes)) + penalties * slopes
            return own - shared @ (inverse @ (slopes @ shared))

        shape = (len(diagonal),) * 2
        system, guess = LinearOperator(shape, times), LinearOperator(shape, lambda side: side / diagonal)
        rest = sides[self.width :] - shared @ (inverse @ sides[: self.width])
        solved = [cg(system, side, rtol=tolerance, maxiter=_SOLVER_STEPS, M=guess)[0] for side in rest.T]
        by_level = np.column_stack(solved)
        return np.vstack([inverse @ (sides[: self.width] - shared.T @ by_level), by_level])
