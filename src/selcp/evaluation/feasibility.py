"""Every refusal that needs no fit, so that none comes halfway through a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from selcp.cohort.cohort import Cohort
from selcp.cohort.feasibility import check_cohort, check_model
from selcp.cohort.splitting import divide_rest, sample_test
from selcp.errors import InputError
from selcp.evaluation.comparison import compared_patients, with_features
from selcp.model.encoding import fit_model_inputs
from selcp.model.risk import check_risk
from selcp.study.comparators import OWN
from selcp.study.schema import Study


def check_study(study: Study, cohort: Cohort) -> None:
    """The study's own model, and each of its comparators."""
    check_cohort(study, cohort)
    check_risk(cohort, study.risk)
    _check_inputs(study, cohort)
    if not study.compare:
        return
    compared = compared_patients(study, cohort)
    for name, other in study.compared_studies.items():
        if name != OWN:
            with _under(f"compare.{name}"):
                check_model(other, patients := with_features(other, compared))
                _check_inputs(other, patients)


def check_sweep(points: dict[str, Study], cohort: Cohort) -> None:
    """Only each point's split and inputs: a sweep may well try an extreme rule or rate."""
    for point, study in points.items():
        with _under(f"sweep, at {point}: model"):
            _check_inputs(study, cohort)


def _check_inputs(study: Study, cohort: Cohort) -> None:
    sampled = sample_test(cohort, study.test_choice, study.seed)
    split = divide_rest(cohort, sampled, study.drawn_parts, study.seed)
    if study.pca or study.design.log or study.design.adds_terms:
        plain = replace(cohort.layout, imputes_jointly=False)
        fit_model_inputs(study, replace(cohort, layout=plain), split)


@contextmanager
def _under(block: str) -> Iterator[None]:
    """Names the block that the user wrote, where a message would name `model`."""
    try:
        yield
    except InputError as error:
        text = str(error)
        if text.startswith("model."):
            raise InputError(block + text.removeprefix("model")) from None
        raise InputError(f"{block.removesuffix(': model')}: {text}") from None
