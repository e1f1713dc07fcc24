"""The Monte Carlo mean of a cell's transition probabilities."""

import numpy as np

from fatekit_spec import Array


class Sampler:
    """Draws standard normal noise once; each cell shifts and stretches it into velocities.

    The velocities are never formed: their products with the steps and their lengths are linear
    in the noise and its square. Each draw is also used with its sign flipped, which halves the
    work and cancels the error of first order.
    """

    def __init__(
        self, rng: np.random.Generator, n_samples: int, n_genes: int, center: bool, normalize: bool
    ) -> None:
        self.noise = rng.standard_normal((n_genes, (n_samples + 1) // 2), np.float32)
        self.squared_noise = self.noise**2
        self.center, self.normalize = center, normalize

    def mean_softmax(self, steps: Array, mean: Array, variance: Array, scale: float) -> Array:
        """Return the mean probability of each step, for velocities from N(mean, variance)."""
        lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps))
        if not lengths.any():
            return np.ones(len(steps))
        if self.center:
            mean = mean - mean.mean()
        rows = np.vstack([steps, mean, np.ones_like(mean)])
        shifts = (rows * np.sqrt(variance)) @ self.noise
        shifts = np.hstack([shifts, -shifts])
        logits = (steps @ mean)[:, None] + shifts[:-2]
        if self.normalize:
            squared_speeds = (
                mean @ mean + 2 * shifts[-2] + np.tile(variance @ self.squared_noise, 2)
            )
            if self.center:
                squared_speeds -= shifts[-1] ** 2 / len(mean)
            logits /= np.sqrt(np.where(squared_speeds > 0, squared_speeds, np.inf))
            logits /= np.where(lengths > 0, lengths, 1)[:, None]
        logits *= scale
        logits[lengths == 0] = -np.inf
        odds = np.exp(logits - logits.max(axis=0))
        probabilities: Array = (odds / odds.sum(axis=0)).mean(axis=1, dtype=float)
        return probabilities
