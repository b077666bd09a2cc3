"""Every patient answered by a fit that held them out: in random folds, or with their whole site."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from selcp.answers.patients import patient_folds
from selcp.cohort.cohort import REST, TEST, Cohort
from selcp.cohort.sites import site_shortage
from selcp.cohort.splitting import HELD_OUT_FOLDS, Split, sample_test
from selcp.errors import InputError
from selcp.limits import SITE_FOLDS
from selcp.model.scorer import ScoredCohort
from selcp.model.training import FittedSplit, fit, pieced
from selcp.numerics.arrays import Array, Mask
from selcp.numerics.folds import deal_sites
from selcp.study.blocks import RandomSplit
from selcp.study.schema import Study

InTurn = Callable[[range], Iterable[int]]


def held_out_predictions(study: Study, cohort: Cohort, in_turn: InTurn = iter) -> pd.DataFrame:
    """Each patient's risk, selection and probability."""
    pieces: list[tuple[Mask, dict[str, Array]]] = []
    for fitted in _fits_in_turn(study, cohort, in_turn):
        rows = fitted.split.test & fitted.split.counted
        tested = fitted.scored.take(rows)
        found = {
            "risk": tested.risk,
            "prediction": cohort.outcome.prediction(tested),
            "selected": fitted.model.selects(tested),
        } | fitted.model.chances(tested)
        pieces.append((rows, found))
    table = pd.DataFrame({"row": cohort.rows} | pieced(pieces))
    return table[fitted.split.counted].astype({"selected": "boolean"})


def held_out_answers(study: Study, cohort: Cohort, in_turn: InTurn = iter) -> pd.DataFrame:
    """The rows of predictions.parquet, from the same folds."""
    by_fold = map(_predictions_of, _fits_in_turn(study, cohort, in_turn))
    by_method = (pd.concat(parts).sort_values("row") for parts in zip(*by_fold, strict=True))
    return pd.concat(by_method, ignore_index=True)


def _predictions_of(fitted: FittedSplit) -> list[pd.DataFrame]:
    """The test patients' answers, by each method and score."""
    answered = fitted.answer_test()
    return list(map(answered.labelled_frame, answered.answers))


def _fits_in_turn(study: Study, cohort: Cohort, in_turn: InTurn) -> Iterator[FittedSplit]:
    counted = sample_test(cohort, study.test_choice, study.seed).counted
    folds = patient_folds(cohort, counted, HELD_OUT_FOLDS, study.seed)
    for fold in in_turn(range(folds.max() + 1)):
        yield fit(study, cohort, study.seed, Split(np.where(folds == fold, TEST, REST), counted))


def held_out_sites(study: Study, cohort: Cohort, slots: Iterable[int]) -> pd.DataFrame:
    """The answers at the sites in those of the 20 slots, under each `holds_at` that can run.

    Fewer sites than slots are spread over them, so that every job gets its share.
    """
    cohort, count = replace(cohort, given_parts=None), min(len(cohort.site_names), SITE_FOLDS)
    counted = sample_test(cohort, RandomSplit(test=0), study.seed).counted
    assert cohort.sites is not None
    slot_of = deal_sites(cohort.sites, counted, count, study.seed) * SITE_FOLDS // count
    trials, parts = list(_trials(study, cohort)), []
    for rows in (slot_of == slot for slot in slots):
        for trial, patients in trials if rows.any() else ():
            try:
                split = Split(np.where(rows, TEST, REST), counted)
                (answers,) = _predictions_of(fit(trial, patients, study.seed, split))
            except InputError as error:
                name = cohort.site_names[cohort.sites[rows.argmax()]]
                raise InputError(f"data.site: with {name!r} held out, {error}") from None
            parts.append(answers.assign(holds_at=trial.conformal.holds_at))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["holds_at"])


def _trials(study: Study, cohort: Cohort) -> Iterator[tuple[Study, Cohort]]:
    for trial in study.site_studies.values():
        by_site = trial.conformal.by_site
        patients = replace(cohort, layout=replace(cohort.layout, by_site=by_site))
        is_other = by_site and not cohort.layout.by_site
        if not (is_other and site_shortage(trial, len(cohort.site_names), trial.conformal.needed)):
            yield trial, patients


def as_held_out(patients: ScoredCohort, held_out: pd.DataFrame) -> ScoredCohort:
    return replace(
        patients,
        risk=held_out["risk"].to_numpy(),
        scores={"prediction": held_out["prediction"].to_numpy()},
    )
