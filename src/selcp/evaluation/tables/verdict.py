"""The figures on which a study's verdict rests. The report adds its words, as `tables/verdict`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.conformal.methods import own_method
from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd


def _own_coverage(given: Given) -> pd.DataFrame:
    """The rows of the study's answer: over the replicates, or else of its own split."""
    from selcp.evaluation.guarantees import pools_replicates

    single, (method, score) = given.table("coverage"), given.study.conformal.answer
    table = given.replicated if pools_replicates(single, given.replicated) else single
    assert table is not None
    return table[(table["method"] == method) & (table["score"] == score)]


class Guarantees(Table):
    name, step = "guarantees", "conclude"
    reads = ("cohort", "predictions", "references", "replicated")
    columns = (
        *("group", "promise", "n", "covered", "coverage", "ci_low", "ci_high"),
        *("references", "verdict", "p_value"),
    )
    after, settings = ("coverage",), ("conformal", "strata", "caveats")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.guarantees import judged, study_groups

        study, cohort, coverage = given.study, given.cohort, _own_coverage(given)
        # Given test patients face calibration sets that are all drawn from the same few others.
        is_averaged = "replicates" in coverage and cohort.given_parts is None
        groups = study_groups(
            coverage,
            given.references,
            int(coverage["replicates"].iloc[0]) if is_averaged else 1,
            own_method(study.conformal),
            cohort.outcome,
            given.metadata("predictions")["sides"],
            study.strata,
        )
        return judged(groups, study.conformal.alpha)


class Usefulness(Table):
    name, step, reads = "usefulness", "conclude", ("cohort", "replicated")
    columns = ("measure", *ESTIMATE, "count", "n")
    after, settings = ("coverage",), ("conformal", "caveats")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.usefulness import usefulness_table

        return usefulness_table(_own_coverage(given), given.cohort.outcome)


class HeldOutPerformance(Table):
    """Of every patient in a random split: a test fifth alone could seldom confirm calibration."""

    name, step, reads = "held_out_performance", "conclude", ("validation", "fitted", "held_out")
    columns = ("of", "measure", *ESTIMATE, "n", "events")

    def compute(self, given: Given) -> pd.DataFrame:
        import pandas as pd

        from selcp.evaluation.performance import performance

        patients = given.held_out_validation
        if given.held_out is None:
            told = given.fitted.model.probability(
                given.scored.take(given.split.test & given.split.counted)
            )
        else:
            told = given.held_out["probability"].to_numpy()
        judged = {"risk": patients, "probability": patients.of_probability(told)}
        tables = {name: performance(own) for name, own in judged.items() if len(own.cohort)}
        return pd.concat(tables, names=["of"]).reset_index("of").reset_index(drop=True)
