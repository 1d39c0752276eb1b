"""Logistic regression under a Gaussian prior. Its floats never reach a decision unrounded."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Model: TypeAlias = Callable[[Array], tuple[Array, Array]]  # from parameters to log-odds, and their Jacobian

_MOST_STEPS = 100


def likeliest(model: Model, outcomes: ArrayLike, weights: ArrayLike, prior: ArrayLike, spread: ArrayLike) -> Array:
    """The most probable parameters, by Gauss-Newton steps that are halved until they gain."""
    seen, weight, centre = (np.asarray(values, dtype=float) for values in (outcomes, weights, prior))
    precision = 1 / np.asarray(spread, dtype=float) ** 2

    def loss(parameters: Array) -> float:
        log_odds = model(parameters)[0]
        return float(
            weight @ (np.logaddexp(0, log_odds) - seen * log_odds) + precision @ (parameters - centre) ** 2 / 2
        )

    best = centre
    for _ in range(_MOST_STEPS):
        log_odds, jacobian = model(best)
        chances = (1 + np.tanh(log_odds / 2)) / 2
        slope = jacobian.T @ (weight * (chances - seen)) + precision * (best - centre)
        curvature = (jacobian.T * weight * chances * (1 - chances)) @ jacobian + np.diag(precision)
        step, before = np.linalg.solve(curvature, slope).clip(-5, 5), loss(best)
        while np.abs(step).max() > 1e-5 and loss(best - step) > before:
            step /= 2
        if np.abs(step).max() <= 1e-5:
            break
        best = best - step
    return best


def logistic(terms: ArrayLike, outcomes: ArrayLike, weights: ArrayLike, prior: ArrayLike, spread: ArrayLike) -> Array:
    """A constant, and then a coefficient for each column of `terms`."""
    design = np.insert(np.reshape(terms, (-1, np.size(prior) - 1)).astype(float), 0, 1, axis=1)
    return likeliest(lambda parameters: (design @ parameters, design), outcomes, weights, prior, spread)


def rounded(values: Iterable[float]) -> list[float]:
    return [round(float(value), 3) for value in values]
