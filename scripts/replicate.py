from tqdm import tqdm

from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import replicate
from selcp.workflow.job import running

with running(globals()) as job:
    numbers = range(int(job.wildcards.start), int(job.wildcards.stop))
    title = f"{job.wildcards.study}: replicates {numbers.start} to {numbers.stop - 1}"
    progress = tqdm(numbers, title, delay=5, mininterval=5)
    job.write("counts", replicate(job.study, Cohort.read(job.path("clean")), progress))
