from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split, check_training_classes, divide_rest
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, sampled = Cohort.read(job.path("clean")), Split.read(job.path("test"))
    split = divide_rest(cohort, sampled, job.study.drawn_parts, job.study.seed)
    check_training_classes(cohort, split)
    job.write("split", split.to_frame(cohort))
