import pandas as pd

from selcp.evaluation.coverage import pooled_table, sweep_table
from selcp.files.parquet import read_parquet
from selcp.workflow.job import running

with running(globals()) as job:
    pooled = []
    for point, values in job.stamp["points"]:
        batches = [path for path in job.paths("batches") if path.name.startswith(point)]
        counts = pd.concat(map(read_parquet, batches), ignore_index=True)
        pooled.append((values, pooled_table(counts)))
    job.write("summary", sweep_table(pooled))
