"""Keeping a model's predictor and rule, and replacing its references with a new site's."""

from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from selcp.cohort.sketch import Sketch, fingerprints
from selcp.conformal.calls import check_rates
from selcp.conformal.methods import own_method
from selcp.conformal.planning import patients_to_yield
from selcp.conformal.policy import Calls, Conformal, Policy
from selcp.conformal.rules import Threshold
from selcp.errors import InputError
from selcp.evaluation.references import reference_counts, scarce_strata
from selcp.limits import FEWEST_SHOWN
from selcp.model.folder import About, Opened
from selcp.model.model import DOUBTFUL, Model
from selcp.model.scorer import ScoredCohort
from selcp.model.versions import installed
from selcp.monitoring.drift import shifts_of, summaries_by_outcome, summaries_of
from selcp.monitoring.labelled import LabelledPatients
from selcp.monitoring.overlap import REFERENCES, STUDY, UPDATE, refuse_overlap, sketches_of
from selcp.monitoring.updating import MEASURED, refuse_update, updated
from selcp.settings import explain
from selcp.study.refusals import answering_problems


def recalibrate(
    opened: Opened,
    labelled: LabelledPatients,
    method: str | None,
    alpha: float | None,
    rates: dict[str, float],
    accept_shift: bool,
    update: str | None,
) -> tuple[Model, About, list[str]]:
    """The new model, and what its maker should know. A call whose rate is 0 is dropped."""
    model, about, parent = opened
    if update:
        refuse_update(opened, update)
    refuse_overlap(opened, labelled, [STUDY] if update else [STUDY, UPDATE])
    policy = _policy(model, method, alpha, labelled.patients.cohort.layout.by_site)
    shifts = shifts_of(opened, labelled.patients.take(labelled.counted), accept_shift)
    # As references, they would widen the ranges, and vouch for their like from then on.
    stray = labelled.counted & (labelled.holding_codes() if accept_shift else labelled.doubtful)
    patients = labelled.patients.take(labelled.counted & ~stray)
    if not len(patients.risk):
        raise InputError(f"no patient is left, since each has {DOUBTFUL}; check the units")
    if not patients.evidence_weights.any():
        raise InputError(
            "too few of these patients are followed to the model's horizon; wait for more follow-up"
        )
    sites, needed = patients.cohort.whole_sites, policy.conformal.needed
    if sites is not None and sites.max() + 1 < needed:
        raise InputError(
            f"a guarantee for a new site needs {needed} sites, and the file has {sites.max() + 1}; "
            f"add sites, or take out the column {model.layout.site!r} to calibrate for these alone"
        )
    policy = replace(policy, calls=_calls(model, rates, patients))
    patients, about_update = updated(opened, patients, update) if update else (patients, [])
    if policy.learnt is not None and (fitted := patients.scorer.risk.update):
        cut = fitted.carried(policy.learnt, model.layout.outcome.answers)
        policy = replace(policy, rule=Threshold(cut, end=policy.rule.end))
    new = Model.calibrated(model.layout, policy, patients)
    left_out = {"outcome pending": labelled.pending, DOUBTFUL: stray.sum()} | labelled.left_out
    notes = [f"Left out {count:,} of the rows: {why}." for why, count in left_out.items() if count]
    notes += about_update
    if model.policy.conformal.by_site and not policy.conformal.by_site:
        notes.append(
            f"The file does not name several sites in {model.layout.site!r}, so the guarantee is "
            "now for patients like its own, and no longer for a new site."
        )
    if shifts:
        notes.append(
            f"These patients differ clearly from the earlier calibration set: {shifts}. If a "
            "unit or a coding has changed, correct it and recalibrate again."
        )
    notes += [*labelled.notes, *_about_the_rule(model, new, patients), *_shortages(new, patients)]
    notes += [
        f"{name} has fewer than {FEWEST_SHOWN} references, so every outcome stays possible for "
        "its patients."
        for name in scarce_strata(model, patients.cohort)
    ]
    # An estimator is saved again, by the libraries of today.
    versions = installed(about.provenance.get("versions", {}))
    origin = {"parent": parent, "recalibrated_on": labelled.sha256, "versions": versions}
    sketch = Sketch.of(fingerprints(labelled.patients.cohort))
    sketches = {REFERENCES: sketch}
    if update:
        sketches[UPDATE], origin["updated_on"] = sketch, labelled.sha256
    columns = [*model.layout.inputs, *model.other_columns]
    about = replace(
        about,
        intake=replace(about.intake, ranges=_widened(about.intake.ranges, patients)),
        caveats=[MEASURED] if update else [],  # the old ones were about the old references
        provenance=about.provenance | origin,
        sketches=sketches_of(opened) | sketches,
        summaries=summaries_of(patients.cohort, columns),
        summaries_by_outcome=summaries_by_outcome(patients.cohort, columns),
    )
    return new, about, notes


def _policy(model: Model, method: str | None, alpha: float | None, by_site: bool) -> Policy:
    """The new references are the site's own mix of labels, so they need no label weights."""
    changes = {"quantile": "exact"} | ({"methods": [method]} if method else {})
    changes |= {} if by_site else {"holds_at": "same_sites"}
    try:
        conformal = Conformal.model_validate(
            dict(model.policy.conformal) | changes | ({} if alpha is None else {"alpha": alpha})
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if own_method(conformal).rescores:
        raise InputError(
            f"the method {conformal.methods[0]} has no references to replace; add --method guarded"
        )
    for problem in answering_problems(
        type(model.layout.outcome), conformal, model.policy.rule, True, None
    ):
        raise InputError(problem)
    return replace(model.policy, conformal=conformal, label_weights=None)


def _calls(model: Model, rates: dict[str, float], patients: ScoredCohort) -> Calls | None:
    """A rate that told patients apart in the study can be met by everyone at another site."""
    given = (dict(model.policy.calls) if model.policy.calls else {}) | rates
    given = {key: value for key, value in given.items() if value}
    if not given.keys() - {"confidence"}:
        return None
    if not model.layout.outcome.events:
        raise InputError("calls need an event, and this model predicts a number")
    try:
        calls = Calls.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    try:
        check_rates(patients.cohort.prevalence, calls.rule_in, calls.rule_out)
    except InputError as error:
        raise InputError(f"{error}, with --rule-out or --rule-in; 0 drops that call") from None
    return calls


def _about_the_rule(old: Model, new: Model, patients: ScoredCohort) -> list[str]:
    """Whom it selects here, and what that means at this site."""
    if new.policy.rule.basis != "fixed":
        return []
    cohort, weights = patients.cohort, patients.evidence_weights
    before, after = (one.selects(one.scorer.score(cohort)) for one in (old, new))
    said = f"The rule selects {np.nanmean(after):.0%} of these patients"
    if not np.array_equal(before, after, equal_nan=True):
        said += f", against {np.nanmean(before):.0%} before the update"
    if (events := cohort.is_event & (weights > 0)).sum() >= FEWEST_SHOWN:
        caught = np.average(after[events] == 1, weights=weights[events])
        said += f", and {caught:.0%} of those with the event"
    notes = [f"{said}."]
    if new.curve and not new.curve.is_own and not np.isnan(cut := new.flag_at(new.curve)):
        notes.append(
            f"These patients show that the model's probabilities are off, so the chance is "
            f"corrected. The threshold lies at a chance of {cut:.1%}."
            + (" `--update` would move it." if new.policy.learnt is None else "")
        )
    return notes


def _widened(
    ranges: dict[str, tuple[float, float]], patients: ScoredCohort
) -> dict[str, tuple[float, float]]:
    """The references now vouch for the site's values, though not for a few stray ones."""
    widened = dict(ranges)
    for name in ranges.keys() & patients.cohort.values.keys():
        values = np.sort(patients.cohort[name][~np.isnan(patients.cohort[name])])
        if len(values) >= 2 * FEWEST_SHOWN:
            low, high = values[FEWEST_SHOWN - 1], values[-FEWEST_SHOWN]
            widened[name] = min(ranges[name][0], float(low)), max(ranges[name][1], float(high))
    return widened


def _shortages(model: Model, patients: ScoredCohort) -> list[str]:
    """Each group that has too few references, and how many more patients would do."""
    ranking, lines = model.rank(patients), []
    for _, *group, count in reference_counts(ranking, patients.cohort).itertuples(index=False):
        if count < ranking.needed:
            more = (
                f"none of these {len(patients.risk):,} patients is in it, so find "
                f"{ranking.needed} who are"
            )
            if count:
                enough = patients_to_yield(
                    ranking.needed - count, min(count / len(patients.risk), 0.999), 0.9
                )
                more = f"about {enough:,} more patients like these would do, 9 times in 10"
            name = ", ".join(filter(None, group)) or "everyone"
            lines.append(
                f"{name} has {count} of the {ranking.needed} references that it needs; {more}."
            )
    return lines
