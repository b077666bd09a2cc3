from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.model.encoding import read_encoder
from selcp.model.frames import scores_frame
from selcp.model.training import fit_and_score
from selcp.workflow.job import running
from selcp.workflow.safekeeping import note_written

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    encoder = read_encoder(job.path("components"))
    predictor, scores = fit_and_score(job.study, encoder, cohort, split, job.study.seed)
    predictor.save(folder := job.output("predictor"))
    note_written(folder)
    frame, columns = scores_frame(scores, cohort)
    job.write("scores", frame, scores=columns)
