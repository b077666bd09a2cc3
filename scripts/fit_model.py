from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import read_components
from selcp.analysis.score_files import scores_frame
from selcp.analysis.splitting import Split
from selcp.analysis.training import fit_and_score
from selcp.workflow.job import running
from selcp.workflow.safekeeping import note_written

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    _, matrix = read_components(job.path("components"))
    study = job.study
    predictor, scores = fit_and_score(
        matrix, cohort, split, study.model, study.training_scores, study.seed
    )
    predictor.save(folder := job.output("predictor"))
    note_written(folder)
    job.write("scores", scores_frame(scores, cohort))
