"""What a study's model is saved with, whether the pipeline or `selcp.fit` made it."""

from typing import TYPE_CHECKING, Any

from selcp.cohort.intake import intake_of
from selcp.cohort.sketch import Sketch, fingerprints
from selcp.model.folder import About
from selcp.model.rarities import Rarities
from selcp.model.training import FittedSplit
from selcp.monitoring.drift import summaries_by_outcome, summaries_of
from selcp.monitoring.overlap import STUDY

if TYPE_CHECKING:
    from selcp.study.schema import Study


def about_study(study: "Study", fitted: FittedSplit, provenance: dict[str, Any]) -> About:
    model, cohort, split = fitted.model, fitted.scored.cohort, fitted.split
    references, columns = (
        cohort.take(split.calibration),
        [*cohort.layout.inputs, *model.other_columns],
    )
    encoder, of_risk = model.scorer.encoder, model.scorer.risk.encoder
    fitted_on = [*encoder.columns, *(of_risk.columns if of_risk else [])]
    return About(
        intake_of(cohort, split, study.data, study.roles, encoder.logs, fitted_on),
        study.caveats,
        provenance,
        summaries_of(references, columns),
        study.certain_risk,
        {STUDY: Sketch.of(fingerprints(cohort.take(~split.test)))},
        summaries_by_outcome(references, columns),
        Rarities.of(of_risk or encoder, cohort),
    )
