"""Keeping a model's predictor and rule, and replacing its references with a new site's."""

from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from selcp.cohort.privacy import FEWEST_SHOWN
from selcp.conformal.planning import patients_to_yield
from selcp.conformal.policy import Conformal, Policy
from selcp.errors import InputError
from selcp.evaluation.drift import summaries_of
from selcp.evaluation.references import reference_counts
from selcp.fitting.folder import About, Opened
from selcp.fitting.model import Assessed, Model, references_of, under_rule
from selcp.service.labelled import Labelled
from selcp.settings import explain
from selcp.study.checks import answering_problems


def recalibrate(
    opened: Opened, labelled: Labelled, method: str | None, alpha: float | None
) -> tuple[Model, About]:
    model, about, parent = opened
    is_first = "parent" not in about.provenance
    is_own_input = labelled.sha256 and labelled.sha256 == about.provenance.get("input_sha256")
    if is_own_input or (is_first and labelled.repeats_references(model)):
        raise InputError(
            "these are the patients of the model's own study, and a model flatters those who "
            "trained it; recalibrate on others, or rerun the study"
        )
    policy, patients = _policy(model, method, alpha), labelled.patients.take(labelled.counted)
    if (
        model.layout.outcome.weighs
        and not np.asarray(model.layout.outcome.evidence_weights(patients)).any()
    ):
        raise InputError(
            "too few of these patients are followed to the model's horizon; wait for more follow-up"
        )
    everyone = np.ones(len(patients.risk), dtype=bool)
    references = references_of(
        patients, everyone, policy.strata, policy.seed, policy.conformal.censoring
    )
    new = Model(model.layout, model.scorer, policy, under_rule(references, policy.rule, patients))
    return new, replace(
        about,
        intake=replace(about.intake, ranges=_widened(about.intake.ranges, patients)),
        caveats=[],  # they were about the study's references
        provenance=about.provenance | {"parent": parent, "recalibrated_on": labelled.sha256},
        summaries=summaries_of(patients.cohort, [*model.layout.inputs, *model.other_columns]),
    )


def _policy(model: Model, method: str | None, alpha: float | None) -> Policy:
    """The new references are the site's own mix of labels, so they need no label weights."""
    changes = {"quantile": "exact"} | ({"methods": [method]} if method else {})
    try:
        conformal = Conformal.model_validate(
            dict(model.policy.conformal) | changes | ({} if alpha is None else {"alpha": alpha})
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if conformal.chosen[0].rescores:
        raise InputError(
            f"the method {conformal.methods[0]} has no references to replace; add --method guarded"
        )
    for problem in answering_problems(
        type(model.layout.outcome), conformal, model.policy.rule, True, None
    ):
        raise InputError(problem)
    return replace(model.policy, conformal=conformal, label_weights=None, mend=True)


def _widened(
    ranges: dict[str, tuple[float, float]], patients: Assessed
) -> dict[str, tuple[float, float]]:
    """The references now vouch for the site's values, though not for a few stray ones."""
    widened = dict(ranges)
    for name in ranges.keys() & patients.cohort.values.keys():
        values = np.sort(patients.cohort[name][~np.isnan(patients.cohort[name])])
        if len(values) >= 2 * FEWEST_SHOWN:
            low, high = values[FEWEST_SHOWN - 1], values[-FEWEST_SHOWN]
            widened[name] = min(ranges[name][0], float(low)), max(ranges[name][1], float(high))
    return widened


def shortages(model: Model, labelled: Labelled) -> list[str]:
    """Each group that has too few references, and how many more patients would do."""
    patients = labelled.patients.take(labelled.counted)
    comparison, lines = model.compare(patients), []
    for _, *group, count in reference_counts(comparison, patients.cohort).itertuples(index=False):
        if count < comparison.needed:
            more = (
                f"none of these {len(patients.risk):,} patients is in it, so find "
                f"{comparison.needed} who are"
            )
            if count:
                enough = patients_to_yield(
                    comparison.needed - count, min(count / len(patients.risk), 0.999), 0.9
                )
                more = f"about {enough:,} more patients like these would do, 9 times in 10"
            name = ", ".join(filter(None, group)) or "everyone"
            lines.append(
                f"{name} has {count} of the {comparison.needed} references that it needs; {more}."
            )
    return lines
