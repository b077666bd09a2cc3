from selcp.evaluation.performance import assess_predictions, assess_risk, coefficients
from selcp.workflow.fitted import read_assessed
from selcp.workflow.job import running

with running(globals()) as job:
    scorer, split, assessed = read_assessed(job)
    tested = assessed.take(split.test & split.counted)
    if tested.cohort.outcome.classes:
        measures, curves = assess_risk(
            tested.risk, tested.cohort.is_event, job.study.risk_sign, job.study.certain_risk
        )
    else:
        measures, curves = assess_predictions(tested.scores["residual"], tested.cohort.outcomes)
    job.write("risk_model", measures)
    job.write("risk_curves", curves)
    job.write(
        "coefficients", coefficients(scorer.risk, scorer.predictor, scorer.encoder, assessed.cohort)
    )
