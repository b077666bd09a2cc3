import pyarrow.parquet as pq

from selcp.cohort.cohort import Layout
from selcp.cohort.wording import worded_layout
from selcp.files.export import write_csv
from selcp.report.coverage import Coverage
from selcp.report.findings import Findings
from selcp.report.page import render, summary
from selcp.report.patients import FURTHER_COLUMNS, patient_table
from selcp.report.plain import plain_tables
from selcp.workflow.calculator import renew_calculator
from selcp.workflow.job import running
from selcp.workflow.safekeeping import record_verdict

with running(globals()) as job:
    study = job.study
    layout = worded_layout(Layout.read(job.path("clean")), study.variables)
    words = layout.outcome.words(study.data.outcome, job.metadata("calibration")["fitted"])
    coverage = Coverage(study.conformal, job.table("coverage"), job.optional_frame("pooled"))
    tables = {name: job.frame(name) for name in ("excluded", "split", "references")}
    tables |= {
        table.name: job.table(table.name) for table in job.tables if not table.has_patient_rows
    }
    outcomes = layout.outcome.from_columns(
        job.frame("clean", columns=[*layout.outcome.own_columns])
    )
    patient_tables = {}
    if study.report.patients:
        method, score = coverage.answer
        names = pq.read_schema(job.path("predictions")).names
        own = job.frame(
            "predictions",
            columns=["row", *(name for name in FURTHER_COLUMNS if name in names)],
            filters=[("method", "==", method), ("score", "==", score)],
        ).set_index("row")
        patient_tables = {
            name: patient_table(job.table(name), own, coverage, words, layout.id_column)
            for name in ("table1", "table2")
        }
    findings = Findings(
        study=study,
        settings=job.stamp["parameters"],
        versions=job.stamp["versions"],
        input_sha256=job.metadata("clean")["input_sha256"],
        layout=layout,
        words=words,
        answered=job.metadata("predictions"),
        coverage=coverage,
        tables=tables,
        patient_tables=patient_tables,
        plain_tables=plain_tables(job.tables, tables),
        endings=layout.outcome.counted(outcomes),
    )
    verdict = findings.verdict.table
    job.write("verdict_parquet", verdict)
    write_csv(verdict, job.output("verdict_csv"))
    job.output("page").write_text(render(findings, job.path("figures")), encoding="utf-8")
    job.output("summary").write_text(summary(findings), encoding="utf-8")
    rows = verdict.drop(columns="reason").to_dict("records")
    record_verdict(job.path("saved").parent, job.wildcards.study, rows)
    renew_calculator(study, job.path("saved").parent)
