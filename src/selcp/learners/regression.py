"""What logistic, Cox and linear regression share: their terms, and their ridge penalty."""

from collections.abc import Callable
from typing import Annotated, Literal

from selcp.answers.patients import Patients, patient_folds
from selcp.errors import InputError
from selcp.learners.base import Design, ModelKind
from selcp.numerics.arrays import Mask
from selcp.numerics.newton import Likelihood
from selcp.numerics.tuning import FOLDS, choose_penalty
from selcp.settings import Keyword, Positive

CrossValidated = Annotated[Literal["cv"], Keyword]


class Regression(Design, ModelKind):
    penalty: Positive | CrossValidated = 1.0

    @property
    def design(self) -> Design:
        return Design(log=self.log, splines=self.splines, interactions=self.interactions)

    def penalty_for(
        self, likelihood_of: Callable[[Mask], Likelihood], cohort: Patients, once: Mask, seed: int
    ) -> float:
        """The study's own, or with `cv` the one that does best within these rows."""
        if self.penalty != "cv":
            return self.penalty
        if once.sum() < 2:
            raise InputError("model.penalty: cv needs two or more training patients; give a number")
        return choose_penalty(likelihood_of, patient_folds(cohort, once, FOLDS, seed))

    @property
    def penalty_words(self) -> str:
        if self.penalty == "cv":
            return f"ridge penalty chosen by {FOLDS}-fold cross-validation in the training set"
        return f"ridge penalty {self.penalty:g}"

    @property
    def shapes(self) -> str:
        """Ends the sentence of `describe`."""
        lists = {
            "the natural logarithm of": self.log,
            "restricted cubic splines of": self.splines,
            "the interactions of": [" with ".join(pair) for pair in self.interactions],
        }
        parts = [f"{what} {', '.join(names)}" for what, names in lists.items() if names]
        return f", with {' and '.join(parts)}" if parts else ""
