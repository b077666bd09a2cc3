from selcp.cohort.cohort import Layout
from selcp.report.coverage import Coverage
from selcp.report.findings import Findings
from selcp.report.page import render, summary
from selcp.workflow.job import running

with running(globals()) as job:
    source = job.metadata("clean")
    findings = Findings(
        study=job.study,
        settings=job.stamp["parameters"],
        versions=job.stamp["versions"],
        input_sha256=source["input_sha256"],
        layout=Layout.read(job.path("clean")),
        learnt_rule=job.metadata("predictions")["rule"],
        coverage=Coverage(
            job.study.conformal,
            job.frame("coverage"),
            job.optional_frame("pooled"),
            bool(job.study.column_split),
        ),
        reference_counts=job.frame("references"),
        **{
            name: job.frame(name)
            for name in ("excluded", "split", "table1", "table2", "risk_model", "coefficients")
        },
    )
    job.output("page").write_text(render(findings, job.path("figures")), encoding="utf-8")
    job.output("summary").write_text(summary(findings), encoding="utf-8")
