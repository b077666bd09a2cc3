from selcp.analysis.assessing import assess_predictions, assess_risk, coefficients
from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import read_components
from selcp.analysis.predictors import load_predictor
from selcp.analysis.risk import read_risk
from selcp.analysis.splitting import Split
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    model, risk = read_risk(job.path("risk"))
    tested, predictor = split.test & split.counted, load_predictor(job.path("predictor"))
    if cohort.layout.classes:
        measures, curves = assess_risk(risk[tested], cohort.is_event[tested], job.study.risk_sign)
    else:
        predicted = job.frame("scores")["prediction"].to_numpy()
        measures, curves = assess_predictions(predicted[tested], cohort.outcomes[tested])
    encoder, _ = read_components(job.path("components"))
    job.write("risk_model", measures)
    job.write("risk_curves", curves)
    job.write("coefficients", coefficients(model, predictor, encoder, cohort))
