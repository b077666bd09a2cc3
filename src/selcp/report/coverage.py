"""A finished study's coverage, as the figures and the report read it."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from selcp.conformal.methods import METHODS
from selcp.conformal.policy import Conformal

Key = tuple[str, str]


@dataclass(frozen=True)
class Coverage:
    """`pooled` is None without replicates. With `same_test`, they all test the same patients."""

    conformal: Conformal
    single: pd.DataFrame
    pooled: pd.DataFrame | None
    same_test: bool

    @property
    def target(self) -> float:
        return 1 - self.conformal.alpha

    @property
    def answer(self) -> Key:
        return self.conformal.answer

    @property
    def keys(self) -> list[Key]:
        return [(m, s) for m in self.conformal.methods for s in self.conformal.scores]

    @property
    def replicates(self) -> int:
        return 0 if self.pooled is None else int(self.pooled["replicates"].iloc[0])

    @property
    def interval_name(self) -> str:
        return "95% interval"

    @cached_property
    def best(self) -> pd.DataFrame:
        """Over replicates if there are several, else from the one split; with 95% intervals."""
        if self.pooled is None or self.replicates < 2:
            return self.single
        return self.pooled

    @property
    def keys_like_answer(self) -> list[Key]:
        return [key for key in self.keys if key[1] == self.answer[1]]

    def name(self, key: Key, with_score: bool = True) -> str:
        score = f" · {key[1]}" if with_score and len(self.conformal.scores) > 1 else ""
        return METHODS[key[0]].title + score

    def phrase(self, key: Key) -> str:
        """Completes "With ..."."""
        return METHODS[key[0]].phrase

    def rows(self, key: Key, side: str, by: str = "", *, single: bool = False) -> pd.DataFrame:
        table = self.single if single else self.best
        mine = (table["method"] == key[0]) & (table["score"] == key[1])
        return table[mine & (table["side"] == side) & (table["by"] == by)]

    def overall(self, key: Key, side: str = "selected", *, single: bool = False) -> pd.Series:
        return self.rows(key, side, single=single).iloc[0]
