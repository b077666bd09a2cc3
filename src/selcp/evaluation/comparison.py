"""The study's model and its comparators, measured on the same patients and splits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.site_weights import one_for_each_site
from selcp.errors import InputError
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.replicates import fit_replicate, share_tested
from selcp.evaluation.tallying import PatientTallies
from selcp.limits import FEWEST_SHOWN
from selcp.model.risk import check_direction
from selcp.names import listing, suggestion
from selcp.numerics.arrays import Array, Floats, Ints
from selcp.study.blocks import ColumnRisk
from selcp.study.comparators import OWN
from selcp.study.schema import Study

RESAMPLES = 200
RESAMPLED_FITS = 3
"""The replicates whose test patients are resampled, where all replicates test the same ones."""
_PERCENTS = np.arange(101) / 100
Row = tuple[str, float, float]
"""A measure, its place on a curve if it is part of one, and its value."""


def compared_patients(study: Study, cohort: Cohort) -> Cohort:
    """The rows that every comparator can score. Features are imputed if the study's are."""
    needed = []
    for name, comparator in study.compare.items():
        for column in comparator.features or []:
            if cohort.name(column) not in cohort.values:
                raise InputError(
                    f"compare.{name}.features: {column!r} is not a column to predict from; "
                    f"{suggestion(column, cohort.values)}"
                )
        for column in comparator.scores:
            _check_score(
                cohort, name, column, comparator.model and comparator.model.probability_scale
            )
        needed += comparator.scores
        if not study.imputes and not comparator.scores:
            needed += study.compared_studies[name].features or []
    gapped = [column for column in dict.fromkeys(needed) if cohort.name(column) in cohort.gapped]
    if gapped:
        cohort = cohort.take(~np.any([np.isnan(cohort[column]) for column in gapped], axis=0))
    if len(cohort) < FEWEST_SHOWN:
        raise InputError(
            f"compare needs patients who have {listing(gapped)}, and {len(cohort)} do; fill those "
            "columns, or take their comparators out"
        )
    for name, comparator in study.compare.items():
        if comparator.points:
            check_direction(cohort, comparator.points, f"compare.{name}")
    return cohort


def _check_score(cohort: Cohort, name: str, column: str, certain: float | None) -> None:
    if levels := cohort.levels(column):
        raise InputError(
            f"compare.{name} needs numbers in {column!r}, which holds {listing(levels, 3)}; "
            f"for categories, write features: [{column}]"
        )
    values = cohort[column]
    if certain and cohort.outcome.classes and ((values < 0) | (values > certain)).any():
        raise InputError(
            f"compare.{name} needs a probability from 0 to {certain:g} in {column!r}; add scale: "
            "percent if it is one, or for a points score leave out kind and scale"
        )


def compare(study: Study, cohort: Cohort, numbers: Iterable[int]) -> pd.DataFrame:
    """Each model's measures in each replicate, of the `compared_patients`.

    `resample` is 0 for the test patients as they are. Only where the replicates can't show those
    patients' sampling error are there others. `x` is empty except for the points of a curve.
    """
    resamples = study.has_one_split or share_tested(study.compared_studies[OWN], cohort) == 1
    thresholds = np.union1d(_PERCENTS[1:-1], study.thresholds_between_percents)
    rows = []
    for number in numbers:
        models = _tested_models(study, cohort, number)
        count = len(models[OWN].validation.cohort)
        samples = [np.arange(count)]
        if resamples and number < RESAMPLED_FITS:
            rng = np.random.default_rng([study.seed, RESAMPLES])  # the same draws for each fit
            samples += _resamples(count, models[OWN].validation.cohort.whole_sites, rng)
        for name, model in models.items():
            for draw, sample in enumerate(samples):
                rows += [(number, draw, name, *row) for row in model.measures(sample, thresholds)]
            rows += [(number, 0, name, *row) for row in model.roc_curve()]
        rows += [(number, 0, OWN, *row) for row in models[OWN].acting_on_all(thresholds)]
    return pd.DataFrame(rows, columns=["replicate", "resample", "model", "measure", "x", "value"])


def _resamples(count: int, sites: Ints | None, rng: np.random.Generator) -> list[Ints]:
    """Of patients, or of whole sites."""
    if sites is None:
        return list(rng.integers(count, size=(RESAMPLES, count), dtype=np.int32))
    width = int(sites.max()) + 1
    drawn = rng.multinomial(width, np.full(width, 1 / width), RESAMPLES)
    return [np.repeat(np.arange(count), copies[sites]) for copies in drawn]


@dataclass(frozen=True)
class TestedModel:
    """One model's predictions and answers for the test patients of one replicate.

    `points` is an existing score, signed so that higher is riskier, which then ranks them. A rule
    that reads a column may leave other patients without an answer for each model. Those still
    count for the measures of the predictions.
    """

    validation: ValidationSet
    points: Floats | None
    answers: PatientTallies

    def _of_each(self, values: Array | float, unanswered: float = 0.0) -> Floats:
        spread = np.full(len(self.validation.cohort), unanswered)
        spread[self.answers.positions] = values
        return spread

    def measures(self, rows: Ints, thresholds: Floats) -> Iterator[Row]:
        validation, outcome = self.validation, self.validation.cohort.outcome
        prediction, truth = validation.prediction[rows], validation.truth[rows]
        found = outcome.measures.values(prediction, truth, validation.is_probability)
        if self.points is not None:
            found |= outcome.measures.values(self.points[rows], truth, False)
        weights = self._of_each(self.answers.own.get("weight", 1.0))
        found["coverage"] = self._coverage(rows, weights)
        selected = self._of_each(self.answers.selected)
        found["coverage of the selected"] = self._coverage(rows, weights * selected)
        sizes = self._of_each(self.answers.own["size"], np.nan)[rows]
        name, values = outcome.answers.sharpness(sizes[~np.isnan(sizes)])
        found[name] = _mean(values, np.ones(len(values)))
        yield from ((measure, np.nan, value) for measure, value in found.items())
        if validation.is_probability:
            benefits = outcome.measures.net_benefit(prediction, truth, thresholds)
            yield from _curve("net benefit", thresholds, benefits)

    def _coverage(self, rows: Ints, weights: Floats) -> float:
        if (sites := self.validation.cohort.whole_sites) is not None:
            weights, known = weights.copy(), weights > 0
            weights[known] = one_for_each_site(weights[known], sites[known])
        return _mean(self._of_each(self.answers.own["covered"])[rows], weights[rows])

    def roc_curve(self) -> Iterator[Row]:
        """On a grid, so that the replicates' curves can be averaged."""
        validation = self.validation
        score = validation.prediction if self.points is None else self.points
        rates, sensitivities = validation.cohort.outcome.measures.roc_curve(score, validation.truth)
        if len(rates):
            on_grid = np.interp(_PERCENTS, rates, sensitivities)
            yield from _curve("roc", _PERCENTS, on_grid)

    def acting_on_all(self, thresholds: Floats) -> Iterator[Row]:
        validation, everyone = self.validation, np.ones(len(self.validation.cohort))
        if validation.cohort.outcome.classes:
            measures = validation.cohort.outcome.measures
            benefits = measures.net_benefit(everyone, validation.truth, thresholds)
            yield from _curve("act on all", thresholds, benefits)


def _tested_models(study: Study, cohort: Cohort, number: int) -> dict[str, TestedModel]:
    models: dict[str, TestedModel] = {}
    for name, compared in study.compared_studies.items():
        points = study.compare[name].points if name != OWN else None
        try:
            models[name] = _tested(compared, cohort, number, points, models.get(OWN))
        except InputError as error:
            raise InputError(f"compare.{name}: {error}") from None
    return models


def with_features(study: Study, cohort: Cohort) -> Cohort:
    """Those of a comparator."""
    if not (study.features and study.fits_model):
        return cohort
    features = [cohort.name(name) for name in study.features]
    return replace(cohort, layout=replace(cohort.layout, features=features))


def _tested(
    study: Study, cohort: Cohort, number: int, points: ColumnRisk | None, own: TestedModel | None
) -> TestedModel:
    cohort = with_features(study, cohort)
    fitted, outcome = fit_replicate(study, cohort, number), cohort.outcome
    answered, split = fitted.answer_test(), fitted.split
    patients = fitted.scored.take(split.test & split.counted)
    # Each model is judged by its own output, whatever selects the patients.
    patients = replace(patients, risk=outcome.answers.own_risk(patients.scores))
    validation = ValidationSet.of(patients, 1, 1.0 if study.model.probability_scale else None)
    if own:  # any weights for censoring are then the same for every model
        validation = replace(validation, truth=own.validation.truth)
    ranking = None
    if points and outcome.classes:
        ranking = patients.cohort[points.column] * (-1 if points.direction == "lower" else 1)
    answers = PatientTallies.from_answers(answered, patients.cohort)
    return TestedModel(validation, ranking, answers)


def _curve(name: str, places: Floats, values: Floats) -> Iterator[Row]:
    return ((name, place, value) for place, value in zip(places, values, strict=True))


def _mean(values: Floats, weights: Floats) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else np.nan
