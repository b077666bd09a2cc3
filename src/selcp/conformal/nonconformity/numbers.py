"""Scores of a number."""

from selcp.conformal.nonconformity.base import NumberScore


class Residual(NumberScore):
    name, phrase = "residual", "the absolute residual"
    is_default = True
