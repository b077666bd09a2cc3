from selcp.cohort.cohort import Cohort
from selcp.cohort.given_split import with_split_file
from selcp.evaluation.comparison import compare, compared_patients
from selcp.evaluation.replicates import share_tested
from selcp.study.comparators import OWN
from selcp.workflow.job import running

with running(globals()) as job:
    study = job.study
    cohort = with_split_file(Cohort.read(job.path("clean")), job.optional_path("given"))
    cohort = compared_patients(study, cohort)
    job.write(
        "measured",
        compare(study, cohort, job.replicates("comparisons")),
        share_tested=share_tested(study.compared_studies[OWN], cohort),
        patients=int(cohort.patients.max()) + 1,
    )
