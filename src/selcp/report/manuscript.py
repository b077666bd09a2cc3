"""The methods section of a manuscript, for the study as it was run."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import Any

import pandas as pd

from selcp.conformal.methods import methods_of
from selcp.evaluation.guarantees import BOUND
from selcp.evaluation.regression import CURVED_AT, is_fitted, is_of
from selcp.learners.regression import Regression
from selcp.model.joint import FOR_NEW_PATIENTS, IN_A_REPLICATE
from selcp.report.calls import cutoff_text
from selcp.report.chance import corrections_sentence
from selcp.report.citations import cite, numbered
from selcp.report.comparators import Comparators
from selcp.report.findings import Findings
from selcp.report.formats import counted, in_a_paper, level, series
from selcp.report.missingness import missing_sentence
from selcp.report.naming import cut_text, is_variant
from selcp.study import blocks


def methods_section(found: Findings) -> tuple[dict[str, str], list[str]]:
    """Short paragraphs by their headings, and the references that they cite."""
    parts = {
        "Patients": _cohort,
        "Missing data": _missing,
        "Model": _models,
        "Conformal prediction": _answers,
        "Evaluation": _evidence,
    }
    paragraphs, references = numbered(
        [" ".join(filter(None, part(found))) for part in parts.values()]
    )
    return {name: text for name, text in zip(parts, paragraphs, strict=True) if text}, references


def coverage_intervals(found: Findings) -> str:
    if found.study.conformal.by_site:
        return (
            "Coverage was averaged over sites, with Wilson intervals as wide as Student’s across "
            "sites."
        )
    said = (
        f"For one split, 95% intervals of coverage were {found.verdict.wording.coverage_intervals}."
    )
    if found.coverage.is_pooled:
        said += " Pooled intervals were Wilson’s, allowing for the patients and the repetitions."
    return said


def _cohort(found: Findings) -> Iterator[str]:
    study, excluded = found.study, len(found.tables["excluded"])
    if excluded:
        reasons = "; ".join(f"{reason}: {n:,}" for reason, n in found.exclusions.items())
        yield f"Of {found.rows_read:,} records, we excluded {excluded:,} ({reasons})."
    else:
        yield f"All {found.rows_read:,} records were analysed."
    yield found.bounds
    if found.repeats:
        yield (
            f"The {len(found.tables['split']):,} records analysed came from {found.patients:,} "
            "patients. All records of a patient stayed in one part, and one, drawn at random, was "
            "used for calibration or evaluation."
        )
    yield f"The outcome was {found.words.outcome}."
    yield _division(found)
    if folds := study.drawn_parts.folds:
        yield (
            f"Calibration scores were cross-fitted in {folds} folds {cite('cross')}, and the final "
            "model was fitted to all of those folds."
        )
    if left_out := found.answered["left_out"]:
        yield (
            f"{counted(left_out, 'test patient')} lacked a value that would decide the selection, "
            "and got no answer."
        )


def _missing(found: Findings) -> Iterator[str]:
    if not (said := missing_sentence(found.tables.get("missingness"), found.words.variables)):
        return
    yield said
    if not found.layout.imputes_jointly:
        indicators = ", and marked by indicators" if found.layout.indicates_missing else ""
        yield f"Missing values were replaced by the training median or mode{indicators}."
        return
    effort, brief = FOR_NEW_PATIENTS.of(found.layout.outcome), IN_A_REPLICATE
    yield (
        "We assumed that values were missing at random, and imputed them from a Gaussian copula of "
        "the predictors and the outcome, fitted to the training set by the EM algorithm."
    )
    if is_fitted(found.study):
        yield (
            f"Each of {effort.imputations} imputations came from a bootstrap of that fit, and was "
            f"made compatible with the regression by importance sampling {cite('imputation')}. "
            f"Estimates and intervals were pooled by Rubin’s rules {cite('rubin')}."
        )
    if not (found.study.model.outside_columns or isinstance(found.study.model, Regression)):
        yield "The predictor was trained on one imputation."
    yield (
        f"A patient with a missing value was given the mean prediction over {effort.draws} "
        "plausible values, drawn without their outcome. The imputation was repeated within every "
        f"fold and repetition, with {brief.imputations} imputations."
    )


def _division(found: Findings) -> str:
    split = found.study.split
    sizes = series(f"{n:,} for {part}" for part, n in found.flow["patients"].items())
    if found.study.keeps_nobody_back:
        return f"No patient was kept back from the final model, which used {sizes}."
    if isinstance(split, blocks.RandomSplit) and found.study.conformal.by_site:
        return f"Whole sites were divided at random, which gave these patients: {sizes}."
    if isinstance(split, blocks.RandomSplit):
        test = (
            "of fixed size in each class"
            if isinstance(split.test, dict)
            else "stratified by outcome"
        )
        return f"Patients were divided at random, with the test set {test}: {sizes}."
    if isinstance(split, blocks.HoldoutSplit):
        values = found.words.variables.level(split.column, " or ".join(split.holdout or []))
        held = f"of {values}" if values else f"from {split.start}"
        label = _labels(found, [split.column])
        return f"Patients with a “{label}” {held} were held out, which gave {sizes}."
    source = f"the column “{split.column}”" if isinstance(split, blocks.ColumnSplit) else "a list"
    return f"Patients were divided beforehand, by {source}: {sizes}."


def _models(found: Findings) -> Iterator[str]:
    study = found.study
    inputs = counted(len(found.layout.features), "standardised feature")
    if study.pca:
        inputs = f"the first {counted(study.pca.components, 'principal component')} of {inputs}"
    yield f"The predictor was {found.words.variables.phrase(study.model.describe(inputs))}."
    if not study.model.outside_columns:
        yield f"The features were {_labels(found, found.layout.features)}."
    if study.model.design.shape == "auto":
        yield (
            "Each numeric feature with ten or more distinct values was offered a restricted cubic "
            "spline with up to five knots. If it was known for 100 training patients, it was first "
            "held between its fifth smallest and fifth largest values. Each straight term and each "
            "spline had its own penalty; a spline of under half a degree of freedom was dropped."
        )
    if is_of(study, Regression) and study.model.design.shape == "auto":
        formulas = found.tables["coefficients"]["outcome"].nunique()
        yield (
            "Ratios and their intervals came from a refit without that shrinkage of the straight "
            "terms, which kept the splines whose curvature had a Wald p-value under "
            f"{CURVED_AT / max(formulas, 1):.2g}."
        )
    if "hazards_test" in found.tables:
        if found.tables["hazards_test"]["outcome"].nunique() > 1:
            yield "Each cause had its own model, and the risk was the cumulative incidence."
        if sooner := found.layout.outcome.naming.sooner:
            yield f"The same fit also gave the chance {series(sooner)}."
        yield f"Proportional hazards were tested on Schoenfeld residuals {cite('hazards')}."
    if "sample_size" in found.tables:
        yield f"The training set’s size was compared with Riley’s criteria {cite('sample_size')}."
    if source := _risk(found):
        yield f"The risk came from {source}."
    yield f"The decision rule selected {found.who}."
    if study.compare:
        yield from Comparators(found).methods()


def _labels(found: Findings, columns: list[str]) -> str:
    return series(map(found.words.variables.label, columns))


def _risk(found: Findings) -> str:
    """Where it came from, if that is a formula of its own."""
    risk = found.study.risk
    if isinstance(risk, blocks.FittedRisk):
        return (
            f"a logistic regression for {found.words.event} on "
            f"{_labels(found, risk.predictors or found.layout.features)}, fitted to the "
            f"training set (ridge penalty {risk.penalty:g})"
        )
    if isinstance(risk, blocks.PublishedRisk):
        terms = "".join(
            f" {'−' if weight < 0 else '+'} {abs(weight):g} × {_labels(found, [name])}"
            for name, weight in risk.coefficients.items()
        )
        return f"a given logistic formula (log odds {risk.intercept:g}{terms})"
    return ""


def _answers(found: Findings) -> Iterator[str]:
    study, conformal, words = found.study, found.study.conformal, found.words
    (first, *others), noun = methods_of(conformal), found.layout.outcome.answers.noun
    scores = [words.scores.get(score, score) for score in conformal.scores]
    is_mondrian = any(part.by_side or part.by_class for part in first.taxonomies)
    kind = "full" if first.rescores else "cross-fitted" if study.drawn_parts.folds else "split"
    yield (
        f"We formed {level(found.coverage.target)} prediction {noun}s by "
        f"{f'Mondrian {kind}' if is_mondrian else kind} conformal prediction {cite('conformal')}. "
        f"The nonconformity score was {scores[0]}."
    )
    yield f"The {noun}s were calibrated on {first.calibrated_on}."
    if any(part.by_side for part in first.taxonomies):
        yield f"Calibrating by side aims at selection-conditional coverage {cite('selection')}."
    if strata := found.groups.strata:
        yield f"Calibration was within subgroups of {_labels(found, strata)}."
    if conformal.by_site:
        yield (
            "Each site weighed as one calibration patient, so that coverage holds on average over "
            f"new sites, though not at each one {cite('hierarchical')}."
        )
    if others:
        yield f"For comparison, we also used {series(method.phrase for method in others)}."
    if scores[1:]:
        yield f"Each method was also run with {series(scores[1:])} as the score."
    if conformal.smoothing:
        yield "Tied scores were broken at random."
    if isinstance(getattr(study.split, "test", None), dict):
        yield f"Calibration patients were weighted for the known label shift {cite('weighted')}."
    if conformal.delta:
        share = level(1 - conformal.delta)
        yield f"That coverage was sought for {share} of calibration sets {cite('conditional')}."
    if words.weighting:
        yield f"{words.weighting} {cite('weighted')}."
    else:
        yield words.assumes
    yield words.warning
    if (found.tables["guarantees"]["promise"] == BOUND).any():
        yield (
            "Each patient also got a lower bound on the time to the event, with the same target on "
            "each side of the rule."
        )
    if found.verdict.verdict.probability.patients:
        yield (
            "A closed test on the calibration patients decided whether to correct the model’s "
            f"probabilities {cite('closed_test')}."
        )
        yield corrections_sentence(found.tables["corrections"])
    if study.calls:
        yield from _calls(found.tables["calls"].to_dict("records"))


def _calls(rows: list[dict[str, Any]]) -> Iterator[str]:
    limits = series(f"{level(row['rate'])} for {row['call'].replace('_', '-')}" for row in rows)
    yield (
        f"We sought cut-offs on the risk by Learn then Test {cite('learn_then_test')}, such that "
        f"with {level(rows[0]['confidence'])} confidence the share of wrong calls would be at most "
        f"{limits}. A call also needed the patient’s own chance of its being wrong to be within "
        "that limit."
    )
    for row in rows:
        call = row["call"].replace("_", "-")
        if pd.notna(row["cutoff"]):
            yield f"The cut-off for {call} was a risk of {cutoff_text(row)}."
        else:
            yield f"No cut-off for {call} met those conditions, so that call was never made."


def _evidence(found: Findings) -> Iterator[str]:
    study, coverage = found.study, found.coverage
    if coverage.is_pooled:
        redrawn = "split" if found.redraws_test else "division into training and calibration"
        fifth = ", each holding out a fifth" if study.keeps_nobody_back else ""
        yield (
            f"The {redrawn} and any fitting were repeated {counted(coverage.replicates, 'time')}"
            f"{fifth}, and coverage was pooled."
        )
    yield coverage_intervals(found)
    measures = series(filterfalse(is_variant, found.tables["risk_model"]["measure"]))
    yield f"We measured the {measures} on {in_a_paper(found.of_performance)}."
    if found.redraws_test and study.validated_on == "test":
        yield "Discrimination and calibration were also judged by five-fold cross-validation."
    if study.validated_on == "held_out":
        yield "That was by five-fold cross-validation of the whole analysis."
    if found.verdict.verdict.classes:
        yield f"The measures were of {found.words.event}; each class was also set against the rest."
    if found.layout.outcome.Answers.is_censored:
        yield "Measures were taken at the horizon, with inverse probability of censoring weights."
    yield "Their 95% intervals were derived from influence functions."
    if len(thresholds := found.tables["thresholds"]):
        cuts = thresholds.query("~own")["threshold"].unique()
        listed = f" and at {series(cut_text(cut, study.certain_risk) for cut in cuts)}"
        has_benefit = (thresholds["measure"] == "net benefit").any()
        benefit = f", net benefit {cite('net_benefit')}" if has_benefit else ""
        yield (
            f"Sensitivity, specificity{benefit} and predictive values were computed for the "
            f"selection{listed if len(cuts) else ''}."
        )
    if study.subgroups:
        yield f"Performance and coverage were also measured by {_labels(found, study.subgroups)}."
    if found.sites:
        yield (
            f"Each of the {found.sites.count:,} sites was also evaluated by a model developed "
            "without it, in up to 20 folds of whole sites. Their performance was pooled by "
            "random-effects meta-analysis (REML, Hartung–Knapp), with 95% prediction intervals."
        )
    if study.sweep:
        yield f"As a sensitivity analysis, we varied the settings {series(study.sweep)}."
    yield from study.caveats
    yield f"Analyses used selcp {found.versions['selcp']} with seed {study.seed}."
