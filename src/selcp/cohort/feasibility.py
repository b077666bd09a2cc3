"""Refusing settings that a cohort cannot support, before any time is spent on them."""

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.redundancy import redundant_features
from selcp.cohort.sites import check_sites
from selcp.conformal.calls import check_rates
from selcp.conformal.methods import METHODS
from selcp.errors import InputError
from selcp.learners.regression import Regression
from selcp.names import listing
from selcp.study.schema import Study


def check_cohort(study: Study, cohort: Cohort) -> None:
    check_sites(study, cohort)
    for method in study.methods:
        METHODS[method].check_size(len(cohort))
    check_model(study, cohort)
    if isinstance(study.model, Regression) and not study.pca:
        _refuse_redundant_features(cohort)
    if name := study.assumed_probability:
        low, high = cohort[name].min(), cohort[name].max()
        if low < 0 or high > 1:
            raise InputError(
                f"{name!r} runs from {low:g} to {high:g}, so the default threshold of 0.5 does not "
                "fit it; state one, as in selection: {rule: threshold, value: VALUE}"
            )
    study.rule.check(cohort)
    if name := study.percent_risk:
        for value in (getattr(study.rule, "value", 1), *getattr(study.rule, "cuts", ())):
            if value < 1 and np.mean(cohort[name] >= value) > 0.9:
                raise InputError(
                    f"{name!r} is in percent, so a threshold of {value:g} means {value:g}%, which "
                    f"nearly everyone reaches; for {100 * value:g}%, write {100 * value:g}"
                )
    if study.calls:
        check_rates(cohort.prevalence, study.calls.rule_in, study.calls.rule_out)


def check_model(study: Study, cohort: Cohort) -> None:
    levels = cohort.layout.levels
    terms = sum(len(levels[name]) - 1 if name in levels else 1 for name in cohort.layout.features)
    study.model.check_size(len(cohort), study.pca.components if study.pca else terms)
    study.model.check_classes(cohort.outcome.classes)


def _refuse_redundant_features(cohort: Cohort) -> None:
    """The penalty would share one effect between them, and give each a narrow interval."""
    layout = cohort.layout
    found = redundant_features({name: cohort[name] for name in layout.features}, layout.levels)
    if found:
        pairs = [f"{name!r} follows from {listing(others)}" for name, others in found.items()]
        raise InputError(
            f"the feature {'; '.join(pairs[:5])}, so a regression can't tell their effects apart; "
            f"leave {listing(found)} out of data.features"
        )
