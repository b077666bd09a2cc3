"""Several classes: each one's own measures, and the patients that each pair needs."""

import numpy as np
import pandas as pd
import pytest
from helpers import settings, study_on
from report.reading import table_of
from sklearn.metrics import confusion_matrix, roc_auc_score

import selcp
from selcp.evaluation.held_out import as_held_out, held_out_predictions
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tables.sample_size import sample_size_table
from selcp.metrics.sample_size import for_two_classes, r2_of_classes
from selcp.model.training import fit
from selcp.report.check_page import render_check
from selcp.report.check_words import CheckWords

DATA = {"id": None, "outcome": "y", "event": "a", "features": ["u", "v"]}


def three(count, seed, shares=(0.4, 0.3, 0.3)):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, count, p=shares)
    u, v = (rng.normal(size=(count, 2)) + np.array([[2.5, 0], [0, 0], [0, 1.2]])[y]).T
    return pd.DataFrame({"u": u, "v": v, "y": np.array(list("abc"))[y]})


@pytest.fixture(scope="module")
def model():
    return selcp.fit(three(3000, 0), settings(data=DATA))


def test_each_class_and_the_confusion_are_scikit_learns(model):
    later = three(600, 1)
    check, chances = model.check(later), model.predict(later).filter(regex="^probability_[abc]$")
    found = check.classes.set_index(["class", "measure"])["value"]
    for name in "abc":
        own, chance = later["y"] == name, chances[f"probability_{name}"]
        assert found[name, "AUROC"] == pytest.approx(roc_auc_score(own, chance))
        assert found[name, "O:E"] == pytest.approx(own.sum() / chance.sum())
    expected = confusion_matrix(later["y"], chances.idxmax(axis=1).str[-1])
    assert check.confusion["count"].tolist() == expected.ravel().tolist()
    assert (
        table_of(render_check(check), "classes").iloc[:, -3:].astype(int).values.tolist()
        == expected.tolist()
    )


@pytest.mark.parametrize(
    ("share", "said"),
    [  # the commoner the event, the better a class is told by not being it
        (0.04, "does not recognise “y = b”, “y = c” and “y = d”"),
        (0.2, "recognises “y = b”, “y = c” and “y = d” only weakly"),
    ],
)
def test_a_perfect_event_does_not_hide_classes_that_are_shuffled(share, said):
    def shuffled(seed):
        frame = three(2000, seed, (share, (1 - share) / 2, (1 - share) / 2))
        others = np.random.default_rng(seed).choice(list("bcd"), len(frame))
        return frame.assign(y=frame["y"].where(frame["y"] == "a", others))

    check = selcp.fit(shuffled(0), settings(data=DATA)).check(shuffled(1))
    row = check.verdicts.set_index("question").loc["discrimination"]
    assert row["text"].startswith(f"The model {said}. Its AUROC for “y = a”")
    assert "No fault was found" not in repr(check)
    lowest = check.classes.query("measure == 'AUROC'")["value"].min()
    assert f"lowest class {lowest:.2f}" in CheckWords(check).verdict.reasons.line("discrimination")


def test_a_rare_class_sets_the_size_of_the_study(tmp_path):
    study, cohort, _ = study_on(three(3000, 0, (0.51, 0.47, 0.02)), tmp_path, data=DATA)
    fitted, held_out = fit(study, cohort, 0), held_out_predictions(study, cohort)
    chances = ValidationSet.of(as_held_out(fitted.scored, held_out), 1, 1.0).of_chances(held_out)
    training = fitted.scored.take(fitted.split.train)
    row = sample_size_table(training, chances).iloc[-1]
    pair = held_out[cohort.labels > 0]
    area = roc_auc_score(
        cohort.labels[cohort.labels > 0] == 2,
        pair.eval("probability_c / (probability_b + probability_c)"),
    )
    _, common, rare = np.bincount(training.cohort.labels) / len(training.risk)
    share = rare / (common + rare)
    needs = for_two_classes(2, r2_of_classes(area, share), share)
    assert row["measure"] == "AUROC (“b” against “c”)" and row["value"] == pytest.approx(area)
    assert row["needed"] == pytest.approx(
        max(needs["shrinkage"], needs["optimism"]) / (common + rare), abs=2
    )
    assert row["needed"] > 500
