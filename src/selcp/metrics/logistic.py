"""Weighted logistic regression on a few columns, with errors that hold if the model is wrong."""

from dataclasses import dataclass

import numpy as np

from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Floats
from selcp.numerics.newton import minimise


def log_odds(risk: Floats) -> Floats:
    inside = np.clip(risk, 1e-12, 1 - 1e-12)
    return np.asarray(np.log(inside / (1 - inside)))


def expit(values: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-values, 700))))


@dataclass(frozen=True)
class LogisticFit:
    design: Floats
    labels: Labels
    coefficients: Floats
    fitted: Floats

    def inverse_information(self) -> Floats:
        return _inverse_information(self.design, self.labels.weights, self.fitted)

    def influences(self) -> Floats:
        """A row for each coefficient."""
        directions = self.inverse_information() @ self.design.T
        spread = self.labels.weights * self.fitted * (1 - self.fitted)
        leverage = spread * (directions * self.design.T).sum(axis=0)
        # A fit leans towards a patient with leverage, and so hides part of their residual.
        residuals = (self.labels.is_event - self.fitted) / np.sqrt(np.maximum(1 - leverage, 0.01))
        return np.array([self.labels.influence(row * residuals) for row in directions])


def fit(design: Floats, labels: Labels, offset: Floats | float = 0.0) -> LogisticFit:
    weights, sign = labels.weights, np.where(labels.is_event, -1.0, 1.0)

    def loss(candidate: Floats) -> float:
        against = sign * (design @ candidate + offset)
        return float(weights @ (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))

    def step_at(candidate: Floats) -> tuple[Floats, Floats]:
        fitted = expit(design @ candidate + offset)
        gradient = (weights * (fitted - labels.is_event)) @ design
        return gradient, _inverse_information(design, weights, fitted) @ gradient

    coefficients = minimise(np.zeros(design.shape[1]), loss, step_at, absolute=1e-8)
    return LogisticFit(design, labels, coefficients, expit(design @ coefficients + offset))


def _inverse_information(design: Floats, weights: Floats, fitted: Floats) -> Floats:
    # The floor keeps a direction in which the classes are separated uncertain, instead of lost.
    spread = weights * np.maximum(fitted * (1 - fitted), 1e-12)
    return np.asarray(np.linalg.pinv((design.T * spread) @ design, hermitian=True), np.float64)
