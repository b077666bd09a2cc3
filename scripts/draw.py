from itertools import chain

from selcp.cohort.cohort import Layout
from selcp.cohort.wording import worded_layout
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.figures import (
    calls,
    comparisons,
    forest_plots,
    nomogram,
    overview,
    regression,
    replicated,
    risk_model,
    style,
)
from selcp.report.in_words import flow_in_words
from selcp.report.site_findings import SiteFindings
from selcp.workflow.job import Job, running
from selcp.workflow.safekeeping import note_written


def maps(job: Job, coverage: Coverage) -> style.Drawings:
    if job.study.model.has_densities:  # only then is the whole fit worth reading back
        from selcp.report.figures import regions
        from selcp.workflow.fitted import read_fitted

        yield from regions.draw_all(job.study, read_fitted(job), coverage)


def of_regression(job: Job, outcome: Outcome, words: Words) -> style.Drawings:
    if job.has_table("effects"):
        yield from regression.of_effects(job.table("effects"), words)
    if job.has_table("schoenfeld"):
        yield from regression.of_residuals(job.table("schoenfeld"), words)
    if job.has_table("nomogram"):
        yield from nomogram.draw(job.table("nomogram"), outcome)


def of_calls(job: Job) -> style.Drawings:
    if job.has_table("calls"):
        yield from calls.draw_all(job.table("calls"), job.table("call_curves"))


def of_scale(job: Job, words: Words) -> style.Drawings:
    """A predicted number has the rule's cut only if the rule reads it."""
    scale = job.study.certain_risk if words.labels else None
    rule = job.metadata("predictions")["rule"] if scale or job.study.risk_is_the_predictors else {}
    calls = job.table("calls") if job.has_table("calls") else None
    yield from overview.of_scale(job.table("risk_curves"), rule, calls, words, scale)


def of_sites(job: Job, words: Words, target: float) -> style.Drawings:
    if job.has_table("sites"):
        sides = job.metadata("predictions")["sides"]
        found = SiteFindings(job.table("sites"), job.table("pooled"), words, sides, target)
        yield from forest_plots.draw_all(found)


def of_risk(job: Job, words: Words) -> style.Drawings:
    """Where the predictor gives the risk, the figures with its comparators replace its own."""
    curves = job.table("risk_curves")
    if job.has_table("comparison_curves"):
        replaces = job.study.risk_is_the_predictors
        prefix = "" if replaces else "comparison_"
        yield from risk_model.of_comparators(job.table("comparison_curves"), prefix)
        if replaces:
            curves = curves[~curves["curve"].isin(["roc", "net benefit"])]
    yield from risk_model.of_curves(curves, words)


with running(globals()) as job:
    study = job.study
    outcome = worded_layout(Layout.read(job.path("clean")), study.variables).outcome
    words = outcome.words(study.data.outcome, job.metadata("calibration")["fitted"])
    coverage = Coverage(study.conformal, job.table("coverage"), job.optional_frame("pooled"))
    selected = [("selected", "==", True), ("counted", "==", True)]
    p_values = job.frame(
        "predictions",
        columns=["method", "label_p", "weight"] if coverage.is_weighted else ["method", "label_p"],
        filters=[("score", "==", coverage.answer[1]), *selected],
    )
    of_coverage = chain(
        comparisons.draw_all(coverage, p_values, study.subgroups, words),
        replicated.of_spread(coverage, outcome, job.optional_frame("spread")),
    )
    sweep, note = job.optional_frame("sweep"), "With folds: measured, not proved"
    sweeps_folds = sweep is not None and "split.folds" in sweep
    style.save_all(
        folder := job.output("figures"),
        chain(
            style.marked(of_coverage, note if study.drawn_parts.folds else ""),
            style.marked(
                replicated.of_sweep(coverage, sweep),
                note if study.drawn_parts.folds or sweeps_folds else "",
            ),
            maps(job, coverage),
            of_regression(job, outcome, words),
            of_calls(job),
            of_scale(job, words),
            overview.of_flow(flow_in_words(job.table("flow"), outcome)),
            of_sites(job, words, coverage.target),
            of_risk(job, words),
            risk_model.over_time(job.table("incidence"), words),
        ),
    )
    note_written(folder)
