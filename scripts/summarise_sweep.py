from selcp.evaluation.coverage import pooled_table, sweep_table
from selcp.files.parquet import read_all, read_metadata
from selcp.outcomes.base import outcome_from
from selcp.workflow.job import running

with running(globals()) as job:
    pooled = []
    for point, values, caveats in job.stamp["points"]:
        batches = [path for path in job.paths("batches") if path.name.startswith(point)]
        about = read_metadata(batches[0])
        outcome, share = outcome_from(about["outcome"]), about["share_tested"]
        table = pooled_table(read_all(batches), outcome, share, about["sizes"])
        pooled.append((values, table.assign(caveat=" ".join(caveats)) if caveats else table))
    job.write("summary", sweep_table(pooled))
