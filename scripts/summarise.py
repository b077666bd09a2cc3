from selcp.evaluation.coverage import pooled_batches
from selcp.evaluation.disclosure import marked, shared
from selcp.files.export import write_csv
from selcp.files.parquet import read_all
from selcp.workflow.job import running

with running(globals()) as job:
    pooled = shared(marked(pooled_batches(job.paths("batches"))), job.study.report.patients)
    job.write("summary", pooled := job.with_caveats(pooled))
    write_csv(pooled, job.output("summary_csv"))
    job.write("selected", read_all(job.paths("batches")).query("group == 'selected'"))
