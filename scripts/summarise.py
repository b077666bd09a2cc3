from selcp.evaluation.coverage import pooled_table
from selcp.files.export import write_csv
from selcp.files.parquet import read_all
from selcp.outcomes.base import outcome_from
from selcp.workflow.job import running

with running(globals()) as job:
    counts, about = read_all(job.paths("batches")), job.metadata("batches")
    outcome = outcome_from(about["outcome"])
    pooled = pooled_table(counts, outcome, about["share_tested"], about["sizes"])
    job.write("summary", pooled := job.with_caveats(pooled))
    write_csv(pooled, job.output("summary_csv"))
    job.write("selected", counts[counts["group"] == "selected"])
