"""Checking settings, and refusing combinations that have no guarantee or no meaning."""

from collections.abc import Iterator

from pydantic import ValidationError

from selcp.conformal.methods import METHODS, methods_of
from selcp.conformal.policy import Conformal
from selcp.conformal.rules import Rule
from selcp.errors import InputError
from selcp.learners.base import MODELS
from selcp.names import find, listing
from selcp.outcomes.base import Outcome
from selcp.settings import explain
from selcp.study import blocks
from selcp.study.comparators import OWN
from selcp.study.new_site import NEW_SITE, site_problems, without_form_at_new_site
from selcp.study.schema import Settings, Study


def validate(settings: Settings) -> Study:
    """Each key alone."""
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def parse(settings: Settings) -> Study:
    """Each key, and then the keys together."""
    study = validate(settings)
    shift = "split.test by label" if study.test_counts else None
    answering = answering_problems(
        study.outcome, study.conformal, study.selection, study.model.has_densities, shift
    )
    for problem in (
        *_outcome_problems(study),
        *site_problems(study),
        *answering,
        *_part_problems(study),
        *_evidence_problems(study),
    ):
        raise InputError(problem)
    for compared in study.compared_studies.values():
        compared.model.check(study.outcome)
    return study


def method_refusal(
    outcome: type[Outcome], conformal: Conformal, has_densities: bool, name: str
) -> str | None:
    if METHODS[name].needs_classes and not outcome.Answers.has_classes:
        return outcome.refusal
    refusal = METHODS[name].refusal(conformal, has_densities)
    return refusal and f"{refusal}; take it out"


def score_refusal(
    outcome: type[Outcome], conformal: Conformal, has_densities: bool, name: str
) -> str | None:
    if name in (usable := outcome.Answers.score_names(has_densities)):
        return None
    if name in outcome.Answers.score_names(True):
        return "needs model.kind: kde; take it out"
    return f"is no score of this outcome; use {listing(usable)}"


def answering_problems(
    outcome: type[Outcome],
    conformal: Conformal,
    rule: Rule,
    has_densities: bool,
    label_shift: str | None,
) -> Iterator[str]:
    """For a study and an estimator alike. `label_shift` names the setting that weighs labels."""
    methods_of(conformal)
    if conformal.by_site:
        for setting in without_form_at_new_site(conformal, rule, label_shift):
            yield f"{setting} has no guarantee with {NEW_SITE}; remove one"
    for key, refusal in (("methods", method_refusal), ("scores", score_refusal)):
        for name in getattr(conformal, key):
            if reason := refusal(outcome, conformal, has_densities, name):
                yield f"conformal.{key}: {name} {reason}"
    if conformal.delta and rule.basis in ("calibration", "batch"):
        yield (
            "conformal.delta has no guarantee with this selection, which moves with the "
            "calibration or test patients; use a threshold, tiers or a rule learnt on training rows"
        )
    cutoffs = ["conformal.delta"] if conformal.delta else []
    cutoffs += ["conformal.quantile: interpolated"] if conformal.quantile == "interpolated" else []
    used = cutoffs + (["conformal.smoothing"] if conformal.smoothing else [])
    used += [label_shift] if label_shift else []
    if cutoffs and used[1:]:
        yield f"{used[0]} has no guarantee with {used[1]}, as it assumes plain ranks; remove one"
    refusals = outcome.refusals(conformal)
    given = ["conformal.censoring"] if conformal.censoring else []
    yield from (f"{key} {refusals[key]}" for key in [*used, *given] if key in refusals)
    if rule.reads_events and not outcome.Answers.has_classes:
        yield f"selection.rule {rule.name} needs events, and there are none; use top_share"


def _outcome_problems(study: Study) -> Iterator[str]:
    outcome = study.outcome
    # A kind that keeps another's default model can use all of that kind's models.
    kinds = {outcome.kind, *(MODELS[outcome.defaults["model"]["kind"]].predicts or ())}
    for entry, compared in study.compared_studies.items():
        key, model = "model" if entry == OWN else f"compare.{entry}", compared.model
        if model.predicts and kinds.isdisjoint(model.predicts):
            yield (
                f"{key}.kind {model.kind} is for {' or '.join(model.predicts)} outcomes, and the "
                f"data block makes this one {outcome.kind}; check data.event and data.time, or use "
                f"{outcome.defaults['model']['kind']}"
            )
    used = {
        "risk.predictors": isinstance(study.risk, blocks.FittedRisk),
        "risk.coefficients": isinstance(study.risk, blocks.PublishedRisk),
        "risk.scale": getattr(study.risk, "scale", None),
        "calls": study.calls,
        "data.also_at": getattr(study.data, "also_at", None),
        "thresholds": study.thresholds,
    }
    yield from (
        f"{key} {why}" for key, why in outcome.refusals(study.conformal).items() if used.get(key)
    )
    if getattr(study.data, "also_at", None) and not study.fits_model:
        yield "data.also_at needs a risk over time, which only model.kind: cox has; remove one"
    roles = study.roles
    inputs = [*(study.data.features or []), *roles.predictors, *roles.numbers, *study.subgroups]
    inputs += [*roles.conditions, *roles.comparators]
    for key, name in [*study.data.outcome_columns, ("id", study.data.id)]:
        if name and find(name, inputs):
            yield f"data.{key} {name!r} is also a feature, score or subgroup; remove it there"


def _part_problems(study: Study) -> Iterator[str]:
    if study.calls and study.test_counts:
        yield "calls have no guarantee under the label shift of split.test by label; give a total"
    if study.conformal.within_subgroups and not study.subgroups:
        yield "conformal.within_subgroups needs subgroups, such as subgroups: [sex]"
    for name in study.subgroup_cuts:
        if not find(name, study.subgroups):
            yield f"subgroup_cuts has {name!r}, which is no subgroup; add it to subgroups"
    if study.risk_sign < 0 and study.selection.end == "low":
        yield "risk.direction: lower already selects the low values; remove selection.end"
    elif study.selection.reads_events and study.selection.end == "low":
        yield (
            f"selection.rule {study.selection.name} catches events, which end: low would call of "
            "low risk; remove selection.end, or set risk.direction: lower if low means high risk"
        )
    if study.replicates.count and not isinstance(study.split, blocks.DrawnParts):
        yield "replicates redraw the split, and this one is fixed; set replicates.count to 0"
    if study.needs_training and study.drawn_parts.train == 0:
        yield "split.train is 0, but the model, risk or rule is fitted on training rows; raise it"
    if study.data.features == [] and study.roles.uses_features:
        yield "data.features is empty, but the model or risk is fitted on it; list some columns"
    if study.pca and not study.fits_model:
        yield f"pca has no use with model.kind: {study.model.kind}; set pca: null"
    if study.pca and study.design.adds_terms:
        yield (
            "model.splines and model.interactions are of the features, not of components; "
            "set pca: null"
        )
    if study.drawn_parts.folds and not study.needs_training:
        yield (
            "split.folds has no use when nothing is fitted, as every patient calibrates; remove it"
        )
    if study.drawn_parts.folds and study.conformal.delta:
        yield "conformal.delta has no guarantee with split.folds, which has no theorem; remove one"


def threshold_problems(thresholds: list[float], certain: float | None) -> Iterator[str]:
    if certain and not all(0 < risk < certain for risk in thresholds):
        yield f"thresholds are on the risk's scale, so should lie between 0 and {certain:g}"
    if certain == 100 and thresholds and max(thresholds) < 1:
        yield (
            "thresholds are in percent, as the risk is, and these are all under 1%; "
            "write 10 for 10%"
        )


def _evidence_problems(study: Study) -> Iterator[str]:
    if study.keeps_nobody_back and study.replicates.count < 2:
        yield "split.test is 0, so the evidence comes from replicates; raise replicates.count"
    yield from threshold_problems(study.thresholds, study.certain_risk)
    if OWN in study.compare:
        yield "compare.model takes the name of the study's own model; give the comparator another"
    for name, comparator in study.compared_studies.items():
        if comparator.fits_model and not (study.roles.uses_features or comparator.features):
            yield f"compare.{name} is fitted, and the study has no features; list its features"
        if comparator.needs_training and comparator.drawn_parts.train == 0:
            yield f"split.train is 0, but compare.{name} is fitted on training rows; remove it"
