"""The comparators' measures pooled over replicates, with their paired differences."""

import numpy as np
import pandas as pd
import scipy

from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.study.comparators import OWN
from selcp.study.schema import Study

_SHARES = [
    *("AUROC", "C index", "Brier score", "ICI"),
    *("coverage", "coverage of the selected", "single answers"),
]
_SIZES = ["root mean squared error", "mean absolute error", "mean width"]
_UP_TO_ONE = ["scaled Brier score", "R²", "signed r²"]
_FIGURES = ["value", "difference"]


class Comparison(Table):
    name, step, reads = "comparison", "conclude", ("comparisons",)
    columns = ("model", "measure", "value", "difference", "ci_low", "ci_high", "n")
    settings = ("replicates", "decision_thresholds", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.compare)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        about, thresholds = given.metadata("comparisons"), given.study.decision_thresholds
        table = comparison_table(given.comparisons, about["share_tested"], thresholds)
        return table.assign(n=about["patients"])


class ComparisonCurves(Table):
    name, step, reads = "comparison_curves", "conclude", ("comparisons",)
    is_drawn = True
    columns = ("model", "curve", "x", "y")

    def applies(self, study: Study) -> bool:
        return bool(study.compare)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return mean_curves(given.comparisons)


def comparison_table(
    values: pd.DataFrame, share_tested: float, thresholds: list[float]
) -> pd.DataFrame:
    """`ci_low` and `ci_high` are of the paired `difference` from the study's own model."""
    benefits = values[(values["measure"] == "net benefit") & values["x"].isin(thresholds)]
    benefits = benefits.assign(measure=[f"net benefit at {x:g}" for x in benefits["x"]])
    values = pd.concat([values[values["x"].isna()], benefits]).sort_index()
    values = values.replace([np.inf, -np.inf], np.nan)
    keys = ["replicate", "resample", "measure"]
    own = values[values["model"] == OWN].set_index(keys)["value"].rename("own")
    values = values.join(own, on=keys).eval("difference = value - own")
    splits = values.query("resample == 0").groupby(["model", "measure"], sort=False)[_FIGURES]
    table = splits.mean()
    margin = _margins(splits, values.query("resample > 0"), share_tested).reindex(table.index)
    low, high, measures = table - margin, table + margin, table.index.get_level_values("measure")
    return table.assign(
        ci_low=low["difference"],
        ci_high=high["difference"],
        value_low=low["value"].clip(lower=np.where(measures.isin(_SHARES + _SIZES), 0, -np.inf)),
        value_high=high["value"].clip(
            upper=np.where(measures.isin([*_SHARES, *_UP_TO_ONE]), 1, np.inf)
        ),
    ).reset_index()


def _margins(
    splits: pd.api.typing.DataFrameGroupBy, resampled: pd.DataFrame, share_tested: float
) -> pd.DataFrame:
    """Half the width of a 95% t interval of the mean over the splits.

    Random splits reuse the patients, so their spread is scaled as Nadeau and Bengio's is. Splits
    that all test the same patients hide those patients' error, which resamples of them supply.
    """
    count = splits.count()
    if resampled.empty:
        variance = splits.var() * (1 / count + share_tested / (1 - share_tested))
        return scipy.special.stdtrit(count - 1, 0.975) * variance**0.5
    means = resampled.groupby(["model", "measure", "resample"])[_FIGURES].mean()
    draws = means.groupby(["model", "measure"])
    of_fits, of_patients = (splits.var() / count).fillna(0.0), draws.var()
    variance = of_fits + of_patients
    # Welch and Satterthwaite's degrees of freedom, for a sum of two estimated variances.
    freedom = variance**2 / (
        of_fits**2 / (count - 1).clip(lower=1) + of_patients**2 / (draws.count() - 1)
    )
    return scipy.special.stdtrit(freedom.fillna(1.0), 0.975) * variance**0.5


def mean_curves(values: pd.DataFrame) -> pd.DataFrame:
    """Each model's ROC and decision curves, averaged over the splits."""
    points = values[values["x"].notna() & (values["resample"] == 0)]
    means = points.groupby(["model", "measure", "x"], sort=False)["value"].mean().reset_index()
    return means.rename(columns={"measure": "curve", "value": "y"})
