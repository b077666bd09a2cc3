from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import read_components
from selcp.analysis.predictors import fit_predictor, score_rows
from selcp.analysis.score_files import scores_frame
from selcp.analysis.splitting import Split
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    _, matrix = read_components(job.path("components"))
    predictor = fit_predictor(matrix, cohort, split, job.study.model, job.study.seed)
    scores = score_rows(predictor, matrix, cohort, split, job.study.risk_from_model)
    predictor.save(job.output("predictor"))
    job.write("scores", scores_frame(scores, cohort))
