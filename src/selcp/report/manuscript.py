"""The methods section of a manuscript, for the study as it was run."""

from collections.abc import Iterator

from selcp.conformal.methods import methods_of
from selcp.learners.base import ModelKind
from selcp.report.comparators import Comparators
from selcp.report.findings import Findings
from selcp.report.formats import counted, level, series
from selcp.study import blocks


def paragraphs(found: Findings) -> list[str]:
    return [
        " ".join(filter(None, sentences(found)))
        for sentences in (_cohort, _models, _answers, _evidence)
    ]


def coverage_intervals(found: Findings) -> str:
    coverage = found.coverage
    kind = (
        "Wilson’s, on the effective number of weighted patients"
        if coverage.is_weighted
        else "exact (Clopper–Pearson)"
    )
    sentences = [
        f"For one split, 95% intervals of coverage are {kind}." * coverage.has_split,
        "Pooled 95% intervals are Wilson’s, and hold the sampling error of the patients as well as "
        "the error of the repetitions." * coverage.is_pooled,
    ]
    return " ".join(filter(None, sentences))


def _cohort(found: Findings) -> Iterator[str]:
    study, excluded = found.study, len(found.tables["excluded"])
    if excluded:
        reasons = "; ".join(f"{reason}: {n:,}" for reason, n in found.exclusions.items())
        yield f"Of {found.rows_read:,} records, we excluded {excluded:,} ({reasons})."
    else:
        yield f"All {found.rows_read:,} records were analysed."
    if found.repeats:
        yield (
            f"The {len(found.tables['split']):,} records analysed came from {found.patients:,} "
            "patients. All records of a patient stayed in one part, and one, drawn at random, was "
            "used for calibration or evaluation."
        )
    yield f"The outcome was {found.words.outcome}."
    if study.data.imputes and found.tables["baseline"]["missing"].any():
        indicators = ", and marked by indicators" * found.layout.indicates_missing
        yield f"Missing predictors were imputed by the training median or mode{indicators}."
    yield _division(found)
    if folds := study.drawn_parts.folds:
        yield (
            f"Calibration scores were cross-fitted in {folds} folds, and the final model was "
            "fitted to all of those folds."
        )
    if left_out := found.answered["left_out"]:
        yield (
            f"{counted(left_out, 'test patient')} lacked a value that would decide the selection, "
            "and got no answer."
        )


def _division(found: Findings) -> str:
    split = found.study.split
    sizes = series(f"{n:,} for {part}" for part, n in found.flow["patients"].items())
    if found.study.keeps_nobody_back:
        return f"No patient was kept back from the final model, which used {sizes}."
    if isinstance(split, blocks.RandomSplit):
        test = (
            "of fixed size in each class"
            if isinstance(split.test, dict)
            else "stratified by outcome"
        )
        return f"Patients were divided at random, with the test set {test}: {sizes}."
    if isinstance(split, blocks.HoldoutSplit):
        held = f"of {' or '.join(split.holdout)}" if split.holdout else f"from {split.start}"
        return f"Patients with a “{split.column}” {held} were held out, which gave {sizes}."
    source = f"the column “{split.column}”" if isinstance(split, blocks.ColumnSplit) else "a list"
    return f"Patients were divided beforehand, by {source}: {sizes}."


def _models(found: Findings) -> Iterator[str]:
    study = found.study
    yield f"The predictor was {_predictor(found, study.model, study.pca)}."
    if not study.model.outside_columns:
        yield f"The features were {series(found.layout.features)}."
    if "hazards_test" in found.tables:
        yield "Proportional hazards were tested by Grambsch and Therneau’s score test."
    if "sample_size" in found.tables:
        yield "The size of the training set was compared with Riley’s criteria."
    yield f"Patients were scored by {_risk(found)}, and we selected {found.who}."
    if study.compare:
        yield from Comparators(found).methods()


def _predictor(found: Findings, model: ModelKind, pca: blocks.Pca | None) -> str:
    inputs = counted(len(found.layout.features), "standardised feature")
    if pca:
        inputs = f"the first {counted(pca.components, 'principal component')} of {inputs}"
    return model.describe(inputs)


def _risk(found: Findings) -> str:
    risk = found.study.risk
    if isinstance(risk, blocks.FittedRisk):
        return (
            f"a logistic regression for “{found.layout.outcome.event_name}” on "
            f"{series(risk.predictors or found.layout.features)}, fitted to the training set "
            f"(ridge penalty {risk.penalty:g})"
        )
    if isinstance(risk, blocks.PublishedRisk):
        terms = "".join(
            f" {'−' if weight < 0 else '+'} {abs(weight):g} × {name}"
            for name, weight in risk.coefficients.items()
        )
        return f"a given logistic formula (log odds {risk.intercept:g}{terms})"
    return found.score_name


def _answers(found: Findings) -> Iterator[str]:
    study, conformal, words = found.study, found.study.conformal, found.words
    (first, *others), noun = methods_of(conformal), found.layout.outcome.answers.noun
    scores = [words.scores.get(score, score) for score in conformal.scores]
    yield (
        f"We formed {level(found.coverage.target)} conformal prediction {noun}s, with "
        f"{scores[0]} as the nonconformity score. They were calibrated on {first.calibrated_on}."
    )
    if strata := found.verdict.strata:
        yield f"Calibration was within subgroups of {series(strata)}."
    if others:
        yield f"For comparison, we also used {series(method.phrase for method in others)}."
    if scores[1:]:
        yield f"Each method was also run with {series(scores[1:])} as the score."
    yield "Tied scores were broken at random." * conformal.smoothing
    if isinstance(getattr(study.split, "test", None), dict):
        yield "Calibration patients were weighted for the known difference in class shares."
    if conformal.delta:
        share = level(1 - conformal.delta)
        yield f"The cut-off aimed at that coverage for {share} of calibration sets."
    yield from (words.assumes, words.warning)
    if study.calls:
        rates = series(
            f"{level(rate)} for {call.replace('_', '-')}"
            for call, rate in study.calls.by_call.items()
        )
        yield (
            "Cut-offs on the risk were certified on the calibration patients by Learn then Test, "
            f"so that with {level(study.calls.confidence)} confidence the share of wrong calls was "
            f"at most {rates}."
        )


def _evidence(found: Findings) -> Iterator[str]:
    study, coverage = found.study, found.coverage
    if coverage.is_pooled:
        redrawn = "split" if found.redraws_test else "division into training and calibration"
        fifth = ", each holding out a fifth" * study.keeps_nobody_back
        yield (
            f"The {redrawn} and any fitting were repeated {counted(coverage.replicates, 'time')}"
            f"{fifth}, and coverage was pooled."
        )
    yield coverage_intervals(found)
    measures = series(
        found.tables["risk_model"]["measure"].str.replace(r", (.*)", r" with \1", regex=True)
    )
    whom = found.of_performance.replace("this split’s", "the")
    yield f"Performance ({measures}) was measured on {whom}."
    yield found.words.measures
    if len(thresholds := found.tables["thresholds"]):
        listed = series(f"{value:g}" for value in thresholds.query("~own")["threshold"].unique())
        yield (
            "Sensitivity, specificity and predictive values, with Wilson intervals, were computed "
            f"for the selection{f' and at a score of {listed}' * bool(listed)}."
        )
    if study.subgroups:
        yield f"Performance and coverage were also measured by {series(study.subgroups)}."
    if study.sweep:
        yield f"As a sensitivity analysis, we varied the settings {series(study.sweep)}."
    yield from study.caveats
    yield f"Analyses used selcp {found.versions['selcp']} with seed {study.seed}."
