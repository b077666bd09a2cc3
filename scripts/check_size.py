import pyarrow.parquet as pq

from selcp import limits
from selcp.analysis.cohort import Cohort
from selcp.analysis.risk import check_selection
from selcp.workflow.job import running

with running(globals()) as job:
    rows = pq.read_metadata(job.path("clean")).num_rows
    if job.study.uses_full:
        limits.check_full_conformal_size(rows)
    if job.study.kde_dimensions is not None:
        layout = job.metadata("clean")["layout"]
        terms = sum(len(layout["levels"].get(name, [0, 1])) - 1 for name in layout["features"])
        limits.check_kde_size(rows, job.study.kde_dimensions or terms)
    check_selection(job.study, Cohort.read(job.path("clean")))
    job.output("ok").touch()
