from itertools import chain

from selcp.cohort.cohort import Layout
from selcp.report.coverage import Coverage
from selcp.report.figures import calls, comparisons, regression, replicated, risk_model, style
from selcp.workflow.job import Job, running
from selcp.workflow.safekeeping import note_written


def maps(job: Job, coverage: Coverage) -> style.Drawings:
    if job.study.model.has_densities:  # only then is the whole fit worth reading back
        from selcp.report.figures import regions
        from selcp.workflow.fitted import read_fitted

        yield from regions.draw_all(job.study, read_fitted(job), coverage)


def of_regression(job: Job) -> style.Drawings:
    if job.has_table("effects"):
        yield from regression.of_effects(job.table("effects"))
    if job.has_table("schoenfeld"):
        yield from regression.of_residuals(job.table("schoenfeld"))


def of_calls(job: Job) -> style.Drawings:
    if job.has_table("calls"):
        yield from calls.draw_all(job.table("calls"), job.table("call_curves"))


with running(globals()) as job:
    study, outcome = job.study, Layout.read(job.path("clean")).outcome
    words = outcome.words(study.data.outcome, job.metadata("calibration")["fitted"])
    coverage = Coverage(study.conformal, job.table("coverage"), job.optional_frame("pooled"))
    selected = [("selected", "==", True), ("counted", "==", True)]
    p_values = job.frame(
        "predictions",
        columns=["method", "label_p", *["weight"] * coverage.is_weighted],
        filters=[("score", "==", coverage.answer[1]), *selected],
    )
    of_coverage = chain(
        comparisons.draw_all(coverage, p_values, study.subgroups, words),
        replicated.of_spread(coverage, outcome, job.optional_frame("spread")),
    )
    sweep, note = job.optional_frame("sweep"), "Cross-fitted: no theorem"
    sweeps_folds = sweep is not None and "split.folds" in sweep
    style.save_all(
        folder := job.output("figures"),
        chain(
            style.marked(of_coverage, note * bool(study.drawn_parts.folds)),
            style.marked(
                replicated.of_sweep(coverage, sweep),
                note * bool(study.drawn_parts.folds or sweeps_folds),
            ),
            maps(job, coverage),
            of_regression(job),
            of_calls(job),
            risk_model.of_curves(job.table("risk_curves"), words),
            risk_model.over_time(job.table("incidence"), words),
        ),
    )
    note_written(folder)
