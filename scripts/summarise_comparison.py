from selcp.evaluation.comparison import comparison_table
from selcp.files.parquet import read_all
from selcp.workflow.job import running

with running(globals()) as job:
    share = job.metadata("batches")["share_tested"]
    job.tabulate("comparison", comparison_table(read_all(job.paths("batches")), share))
