"""A study's model from a DataFrame, by the pipeline's own steps and with no results folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selcp.api.about import about_study
from selcp.api.saved_model import SavedModel, as_opened
from selcp.cohort.cleaning import clean
from selcp.cohort.given_split import with_split_file
from selcp.cohort.splitting import check_training_classes
from selcp.cohort.wording import worded_cohort
from selcp.errors import InputError
from selcp.evaluation.feasibility import check_study
from selcp.model import training
from selcp.model.versions import versions
from selcp.numerics.arrays import Mask
from selcp.reading.options import Source
from selcp.reading.typed import from_frame
from selcp.study.load import read_study
from selcp.study.refusals import parse
from selcp.study.schema import Study


@dataclass(frozen=True, repr=False)
class FittedModel(SavedModel):
    """What `fit` returns: a `SavedModel` that also knows which rows were kept back for testing.

    `in_test` is True for those rows of the frame. `check` accepts them, and refuses the others.

    Examples
    --------
    >>> len(frame[model.in_test])  # after the example of `fit`
    114
    """

    in_test: Mask = field(kw_only=True)


def fit(frame: pd.DataFrame, study: Mapping[str, Any] | str | Path) -> FittedModel:
    """Fit the model that `selcp run` would save, from a DataFrame and without writing results.

    The model's `notes` say which rows were left out, and any reason why coverage has no guarantee.

    Parameters
    ----------
    frame
        The cohort, with the outcome's columns. It takes the place of `data.path`.
    study
        The path of a study file, or its settings as a dict. Replicates, comparators and the report
        are not run.

    Returns
    -------
    FittedModel
        It scores patients, and can be checked, recalibrated and saved.

    References
    ----------
    Bao, Huo, Ren and Zou, "Selective conformal inference with false coverage-statement rate
    control".

    Jin and Ren (2025), "Confidence on the focal", J R Stat Soc B 87:1239.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> frame = load_breast_cancer(as_frame=True).frame
    >>> data = {"outcome": "target", "labels": {0: "malignant", 1: "benign"}, "event": "malignant"}
    >>> model = selcp.fit(frame, {"data": data | {"features": ["mean radius", "mean texture"]}})
    >>> kept_back = frame[model.in_test]
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"fit takes a DataFrame and then the study, not a {type(frame).__name__}")
    parsed = _study_of_frame(study)
    table = from_frame(frame, parsed.data)
    cohort, excluded = clean(table, parsed.data, parsed.roles, parsed.column_split)
    cohort = with_split_file(cohort, parsed.split_file)
    parsed.variables.check(list(table.cells))
    check_study(parsed, cohort := worded_cohort(cohort, parsed.variables))
    fitted = training.fit(parsed, cohort, parsed.seed)
    check_training_classes(cohort, fitted.split)
    provenance = {"versions": versions(), "parameters": parsed.model_dump(mode="json")}
    notes = [
        f"Left out {count:,} of {len(frame):,} rows: {reason}."
        for reason, count in excluded["reason"].value_counts().items()
    ]
    return FittedModel(
        *as_opened(fitted.model, about_study(parsed, fitted, provenance)),
        notes=notes + parsed.caveats,
        in_test=np.isin(np.arange(1, len(frame) + 1), cohort.rows[fitted.split.test]),
    )


def _study_of_frame(study: Mapping[str, Any] | str | Path) -> Study:
    settings = _as_written(study) if isinstance(study, Mapping) else read_study(Path(study))
    if not isinstance(data := settings.get("data"), Mapping):
        raise InputError("the study needs a data block that names the outcome; see docs/python.md")
    kept = {key: value for key, value in data.items() if key not in Source.model_fields}
    return parse({"name": "study"} | settings | {"data": kept | {"path": "a DataFrame"}})


def _as_written(value: Any) -> Any:
    """As a study file would give it: plain lists and dicts of text, such as "True" for True."""
    if isinstance(value, Mapping):
        return {str(key): _as_written(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [_as_written(item) for item in value]
    return None if value is None else str(value)
