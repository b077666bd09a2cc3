"""A methods paragraph for the study as it was run."""

from selcp.conformal.methods import METHODS
from selcp.report.findings import Findings
from selcp.study import blocks

_SCORES = {
    "posterior": "one minus the estimated class probability",
    "density": "the reciprocal of the class density",
    "residual": "the absolute residual",
}


def methods_paragraph(found: Findings) -> str:
    study, conformal = found.study, found.study.conformal
    method, score = found.coverage.answer
    part_names = {"train": "training"}
    sizes = ", ".join(f"{n:,} for {part_names.get(part, part)}" for part, _, n in found.flow)
    how = (
        "at random, with the test set stratified by outcome"
        if isinstance(study.split, blocks.RandomSplit)
        else "as the study file specified"
    )
    within = f", within subgroups of {' and '.join(study.subgroups)}" * conformal.within_subgroups
    sentences = [
        f"Of {len(found.split) + len(found.excluded):,} records, {len(found.excluded):,} "
        "were excluded.",
        "Missing predictors were imputed by the training median or mode."
        * (study.data.missing == "impute"),
        f"Patients were divided {how}: {sizes}.",
        "All records of a patient stayed in one part, and one, drawn at random, was used for "
        "calibration or evaluation." * (not found.split["counted"].all()),
        f"Patients were scored by {_risk(found)}, and we selected {found.who}.",
        f"The predictor was {_predictor(found)}.",
        f"We formed {100 * found.coverage.target:.4g}% conformal prediction {found.noun}s with "
        f"{_SCORES[score]} as the nonconformity score, calibrated on "
        f"{METHODS[method].calibrated_on}{within}.",
        "Tied scores were broken at random." * conformal.smoothing,
        "Calibration patients were weighted for the known difference in class shares."
        * isinstance(getattr(study.split, "test", None), dict),
    ]
    if conformal.delta:
        sentences.append(
            "The cut-off was chosen so that coverage holds for "
            f"{100 * (1 - conformal.delta):.4g}% of calibration sets."
        )
    if study.calls:
        rates = " and ".join(
            f"{rate:g} for {kind.replace('_', '-')}" for kind, rate in study.calls if rate
        )
        sentences.append(
            "Calls used conformal p-values with Benjamini–Hochberg control of the false "
            f"discovery rate at {rates}."
        )
    if found.coverage.replicates > 1:
        redrawn = (
            "split"
            if isinstance(study.split, blocks.RandomSplit)
            else "division into training and calibration"
        )
        sentences.append(
            f"The {redrawn} and all fitting were repeated {found.coverage.replicates:,} "
            "times, and coverage was pooled."
        )
    sentences += [
        *study.caveats,
        f"Analyses used selcp {found.versions['selcp']} with seed {study.seed}.",
    ]
    return " ".join(filter(None, sentences))


def _risk(found: Findings) -> str:
    risk = found.study.risk
    if isinstance(risk, blocks.FittedRisk):
        predictors = ", ".join(risk.predictors or found.layout.features)
        return (
            f"a logistic regression for “{found.layout.outcome.event_name}” on {predictors}, "
            f"fitted to the training set (ridge penalty {risk.penalty:g})"
        )
    if isinstance(risk, blocks.PublishedRisk):
        return f"a published logistic formula in {', '.join(risk.coefficients)}"
    return found.score_name


def _predictor(found: Findings) -> str:
    model, pca = found.study.model, found.study.pca
    inputs = f"{len(found.layout.features)} standardised features"
    inputs = f"the first {pca.components} principal components of {inputs}" if pca else inputs
    return model.describe(inputs)
