from selcp.cohort.cohort import Cohort
from selcp.cohort.given_split import with_split_file
from selcp.cohort.splitting import sample_test
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = with_split_file(Cohort.read(job.path("clean")), job.optional_path("given"))
    job.write("test", sample_test(cohort, job.study.test_choice, job.study.seed).to_frame(cohort))
