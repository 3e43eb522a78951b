"""CMA-ES, the evolution strategy that sets weights (Hansen, "The CMA Evolution Strategy: A Tutorial", 2016).

The libraries' strategies take several times as long for a generation as its compiled episodes do.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float64]

MOST_CORRELATED = 200
"""With more weights than this, only their variances adapt (Ros and Hansen, 2008), so the cost stays linear."""


class Strategy:
    """Call `ask` and then `tell`, once for each generation."""

    def __init__(self, mean: NDArray[Any], sigma: float, population: int, rng: np.random.Generator) -> None:
        self.mean: Vectors = np.array(mean, float)
        self.population, self._rng = population, rng
        n, parents = len(mean), population // 2
        ranks = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
        self._recombination = good = ranks[:parents] / ranks[:parents].sum()
        bad = ranks[parents:] / -ranks[parents:].sum()
        self._effective = mu = 1 / (good @ good)
        self._diagonal = n > MOST_CORRELATED
        haste = (n + 2) / 3 if self._diagonal else 1
        self._c_sigma, self._c_path = (mu + 2) / (n + mu + 5), (4 + mu / n) / (n + 4 + 2 * mu / n)
        self._damping = 1 + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + self._c_sigma
        self._c_one = c_one = haste * 2 / ((n + 1.3) ** 2 + mu)
        self._c_mu = c_mu = min(0.99 - c_one, haste * 2 * (mu - 1.75 + 1 / mu) / ((n + 2) ** 2 + mu))
        # The worse half narrows the distribution, but never so much that it stops being positive definite.
        narrowing = min(1 + c_one / c_mu, 1 + 2 / (bad @ bad) / (mu + 2), (1 - c_one - c_mu) / (n * c_mu))
        self._weights = np.concatenate([good, narrowing * bad])
        self._usual_length = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        self._refactoring = max(1, int(0.5 / (n * (c_one + c_mu))))
        self._first_sigma = sigma
        self._start_shape()

    def _start_shape(self) -> None:
        """Also called when the distribution has degenerated, as it does long after it has converged."""
        n, self.sigma = len(self.mean), self._first_sigma
        self._sigma_path, self._path = np.zeros(n), np.zeros(n)
        self._covariance = np.ones(n) if self._diagonal else np.eye(n)
        self._factor = self._covariance.copy()
        self._generations = 0

    def ask(self) -> Vectors:
        if not 1e-30 < self.sigma < 1e30:
            self._start_shape()
        self._noise = self._rng.standard_normal((self.population, len(self.mean)))
        self._steps = self._noise * self._factor if self._diagonal else self._noise @ self._factor.T
        return self.mean + self.sigma * self._steps

    def tell(self, fitnesses: NDArray[Any]) -> None:
        """More is better, and NaN is the worst."""
        order = np.argsort(-fitnesses, kind="stable")
        if fitnesses[order[0]] == fitnesses[order[-1]]:  # a plateau, whose edge only wider steps can find
            self.sigma *= 1.4
            return
        noise, steps, parents = self._noise[order], self._steps[order], len(self._recombination)
        step, c_sigma, c_path = self._recombination @ steps[:parents], self._c_sigma, self._c_path
        self._generations += 1
        self.mean = self.mean + self.sigma * step
        self._sigma_path *= 1 - c_sigma
        self._sigma_path += math.sqrt(c_sigma * (2 - c_sigma) * self._effective) * (
            self._recombination @ noise[:parents]
        )
        length = math.sqrt(self._sigma_path @ self._sigma_path) / self._usual_length
        self.sigma *= math.exp(min(1, c_sigma / self._damping * (length - 1)))
        settled = length / math.sqrt(1 - (1 - c_sigma) ** (2 * self._generations)) < 1.4 + 2 / (len(step) + 1)
        self._path = (1 - c_path) * self._path + settled * math.sqrt(c_path * (2 - c_path) * self._effective) * step
        self._adapt_covariance(noise, steps, lost=0 if settled else c_path * (2 - c_path))

    def _adapt_covariance(self, noise: Vectors, steps: Vectors, lost: float) -> None:
        weights, parents = self._c_mu * self._weights, len(self._recombination)
        self._covariance *= 1 - self._c_one * (1 - lost) - weights.sum()
        weights[parents:] *= len(self.mean) / np.einsum("ij,ij->i", noise[parents:], noise[parents:])
        if self._diagonal:
            self._covariance += self._c_one * self._path**2 + weights @ steps**2
            self._factor = np.sqrt(self._covariance)
            return
        self._covariance += self._c_one * self._path[:, None] * self._path + (steps.T * weights) @ steps
        if self._generations % self._refactoring == 0:
            try:  # A Cholesky factor serves as well as the square root (Krause and others, 2016), at far less cost.
                self._factor = np.linalg.cholesky(self._covariance)
            except np.linalg.LinAlgError:
                self._start_shape()
