from selcp.evaluation.coverage import pooled_batches, sweep_table
from selcp.evaluation.disclosure import marked, shared
from selcp.workflow.job import running

with running(globals()) as job:
    pooled = []
    for point, values, caveats in job.stamp["points"]:
        batches = [path for path in job.paths("batches") if path.name.startswith(point)]
        table = shared(marked(pooled_batches(batches)), job.study.report.patients)
        pooled.append((values, table.assign(caveat=" ".join(caveats)) if caveats else table))
    job.write("summary", sweep_table(pooled))
