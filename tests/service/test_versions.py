"""A saved estimator under another scikit-learn."""

from importlib.metadata import version

import pytest
import skops.io
from helpers import NUMERIC, clinic, saved_model, study_on

import selcp
from selcp.files.manifest import write_manifest
from selcp.model.folder import write_model

BOOSTING = {"kind": "sklearn", "estimator": "GradientBoostingRegressor"}


def saved_with(folder, sklearn, change):
    """As if that version had saved the estimator with other insides."""
    study, cohort, _ = study_on(clinic(), folder, data=NUMERIC, model=BOOSTING)
    saved = saved_model(study, cohort, folder / "first")[0]
    saved.about.provenance["versions"] = {"scikit-learn": sklearn, "numpy": version("numpy")}
    write_model(saved.model, saved.about, folder / "model")
    change(estimator := saved.model.scorer.predictor.estimator)
    skops.io.dump(estimator, folder / "model/predictor/estimator.skops")
    (folder / "model/manifest.json").unlink()
    write_manifest(folder / "model")
    return folder / "model"


@pytest.mark.parametrize(
    "change",
    [
        lambda estimator: delattr(estimator, "init_"),
        lambda estimator: setattr(estimator, "estimators_", None),
        lambda estimator: setattr(estimator, "learning_rate", 0.2),
    ],
    ids=["renamed", "restructured", "other scores"],
)
def test_the_saved_version_and_the_command_that_installs_it_are_named(tmp_path, change):
    with pytest.raises(selcp.InputError) as refusal:
        selcp.load(saved_with(tmp_path, "1.7.2", change))
    assert f"1.7.2, and this environment has scikit-learn {version('scikit-learn')}" in str(
        refusal.value
    )
    assert "`pip install scikit-learn==1.7.2`" in str(refusal.value)


def test_another_version_that_gives_the_same_scores_opens_and_recalibrates(tmp_path):
    model = selcp.load(saved_with(tmp_path, "1.7.2", lambda _: None))
    versions = model.recalibrate(clinic(seed=1)).about.provenance["versions"]
    assert versions["scikit-learn"] == version("scikit-learn")
