import pandas as pd

from selcp.evaluation.coverage import pooled_table
from selcp.files.parquet import read_parquet
from selcp.workflow.job import running

with running(globals()) as job:
    counts = pd.concat(map(read_parquet, job.paths("batches")), ignore_index=True)
    job.write("summary", pooled_table(counts))
    job.write("selected", counts[counts["group"] == "selected"])
