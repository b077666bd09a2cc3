"""With `variables`, no page or figure shows a column's name or a code."""

import html
import re

import numpy as np
from helpers import clinic, selcp, settings, write_study

NAMES = {"age": "zq_a", "marker": "zq_m", "sex": "zq_s", "outcome": "zq_y", "id": "zq_id"}
VARIABLES = {
    "zq_a": {"label": "Age <at entry>", "unit": "years"},
    "zq_m": {"label": "Marker", "unit": "mg/L"},
    "zq_s": {"label": "Sex", "levels": {"zq1": "woman", "zq2": "man"}},
    "zq_y": {"label": "Course", "levels": {"zq3": "sepsis", "zq4": "recovery"}},
}


def cohort(seed):
    frame = clinic(900, seed).replace({"female": "zq1", "male": "zq2", "ill": "zq3", "well": "zq4"})
    frame["age"] = frame["age"].astype(str).where(frame["age"] < 75, "75+")
    frame.loc[:19, "marker"] = np.nan
    return frame.rename(columns=NAMES)


def shown(path):
    """Without the study file, which a report repeats."""
    text = re.sub(r"(?s)<(script|style|pre).*?</\1>", "", path.read_text("utf-8"))
    return html.unescape(re.sub(r"<[^>]+>", " ", text))


def test_a_study_and_its_check_are_in_the_studys_words(tmp_path):
    data = {"id": "zq_id", "outcome": "zq_y", "event": "zq3", "features": ["zq_a", "zq_m", "zq_s"]}
    study = settings(
        data=data | {"where": {"column": "zq_a", "from": 45}},
        variables=VARIABLES,
        model={"log": ["zq_m"], "splines": ["zq_a"], "interactions": [["zq_a", "zq_s"]]},
        selection={"rule": "any", "conditions": [{"from": 0.5}, {"column": "zq_a", "from": 70}]},
        subgroups=["zq_s"],
        conformal={"within_subgroups": True},
        replicates={"count": 0},
    )
    write_study(tmp_path, study)
    cohort(0).to_csv(tmp_path / "cohort.csv", index=False)
    cohort(1).to_csv(tmp_path / "new.csv", index=False)
    printed = selcp("run", "study.yaml", cwd=tmp_path).stdout
    model = "results/test/model"
    printed += selcp("check", model, "new.csv", "-o", "checked", cwd=tmp_path, check=False).stdout
    report = shown(tmp_path / "results/test/report.html")
    texts = [printed, report, shown(tmp_path / "checked/report.html")]
    texts += map(shown, tmp_path.rglob("*.svg"))
    assert [found for text in texts for found in re.findall(r".{0,40}zq.{0,20}", text)] == []
    assert "Age <at entry> (years)" in report and "Predicts sepsis" in report
    bounds = (cohort(0)[20:]["zq_a"] == "75+").sum()
    assert f"read as its limit: {bounds} of Age <at entry>" in report
