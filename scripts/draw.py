from selcp.report.coverage import Coverage
from selcp.report.figures import comparisons, regions, replicated, risk_model
from selcp.report.figures.style import save_all
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running
from selcp.workflow.safekeeping import note_written

with running(globals()) as job:
    study, fitted = job.study, read_fitted(job)
    coverage = Coverage(
        study.conformal,
        job.frame("coverage"),
        job.optional_frame("pooled"),
        bool(job.study.column_split),
    )
    p_values = job.frame(
        "predictions", columns=["method", "score", "selected", "counted", "label_p"]
    )
    save_all(
        folder := job.output("figures"),
        comparisons.draw_all(coverage, p_values, study.subgroups),
        replicated.draw_all(coverage, job.optional_frame("spread"), job.optional_frame("sweep")),
        regions.draw_all(study, fitted, coverage),
        risk_model.draw_all(job.frame("risk_curves"), not fitted.model.layout.outcome.classes),
    )
    note_written(folder)
