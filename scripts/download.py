from pathlib import Path

from selcp.reading.fetch import fetch
from selcp.workflow.job import running

with running(globals()) as job:
    caches = [Path(__file__).parents[1] / "resources", Path("resources")]
    fetch(job.study.source, job.output("table"), caches)
