from selcp.evaluation.coverage import pooled_table
from selcp.files.parquet import read_all
from selcp.outcomes.base import outcome_from
from selcp.workflow.job import running

with running(globals()) as job:
    counts, about = read_all(job.paths("batches")), job.metadata("batches")
    job.tabulate(
        "summary", pooled_table(counts, outcome_from(about["outcome"]), about["share_tested"])
    )
    job.write("selected", counts[counts["group"] == "selected"])
