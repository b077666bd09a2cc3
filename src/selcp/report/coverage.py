"""A finished study's coverage, as the figures and the report read it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import pandas as pd

from selcp.conformal.methods import METHODS, Method
from selcp.conformal.policy import Conformal

Key = tuple[str, str]


@dataclass(frozen=True)
class Coverage:
    """`single` is of the study's own split, and `pooled` is None without replicates."""

    conformal: Conformal
    single: pd.DataFrame
    pooled: pd.DataFrame | None

    @property
    def target(self) -> float:
        return 1 - self.conformal.alpha

    @property
    def answer(self) -> Key:
        return self.conformal.answer

    @property
    def keys(self) -> list[Key]:
        return list(product(self.conformal.methods, self.conformal.scores))

    @property
    def keys_like_answer(self) -> list[Key]:
        return [key for key in self.keys if key[1] == self.answer[1]]

    @property
    def ordinary(self) -> Key | None:
        """The method that compares a patient with everyone, unless it is the answer itself."""
        for key in self.keys_like_answer[1:]:
            if not self.method(key).rescores and self.method(key).taxonomies == Method.taxonomies:
                return key
        return None

    @property
    def replicates(self) -> int:
        return 0 if self.pooled is None else int(self.pooled["replicates"].iloc[0])

    @cached_property
    def is_pooled(self) -> bool:
        """A lone replicate is the study's own split."""
        return self.replicates > 1

    @property
    def is_weighted(self) -> bool:
        """Some outcomes are unknown, so coverage is not a count over a count."""
        return "coverage_worst" in self.single

    @property
    def has_classes(self) -> bool:
        return bool((self.single["by"] == "label").any())

    def method(self, key: Key) -> Method:
        return METHODS[key[0]]

    def name(self, key: Key, with_score: bool = True) -> str:
        score = f" · {key[1]}" if with_score and len(self.conformal.scores) > 1 else ""
        return self.method(key).title + score

    def table(self, key: Key, *, single: bool = False) -> pd.DataFrame:
        """Pooled if it can be. `patients` counts each patient once, however often tested."""
        return self._tables[single or not self.is_pooled][key]

    def rows(self, key: Key, side: str, by: str = "", *, single: bool = False) -> pd.DataFrame:
        table = self.table(key, single=single)
        return table[(table["side"].to_numpy() == side) & (table["by"].to_numpy() == by)]

    def overall(self, key: Key, side: str = "selected", *, single: bool = False) -> pd.Series:
        return self.rows(key, side, single=single).iloc[0]

    @cached_property
    def _tables(self) -> dict[bool, dict[Key, pd.DataFrame]]:
        tables = {True: self.single.assign(patients=self.single["n"]), False: self.pooled}
        return {
            single: dict(iter(table.groupby(["method", "score"])))
            for single, table in tables.items()
            if table is not None
        }
