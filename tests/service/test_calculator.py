"""The page that needs no server, against `selcp predict`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, settings
from report.browsers import Chromium, chromium_page, firefox

import selcp
from selcp.cli.main import main
from selcp.study.refusals import parse
from selcp.workflow.calculator import renew_calculator

FEATURES = ["age", "marker", "sex", "grade"]
SHAPES = {"log": ["marker"], "splines": ["age"], "interactions": [["age", "sex"]]}
CALLS = {"rule_in": 0.3, "rule_out": 0.2}
SIX = {"outcome": "band", "event": "f"}
# The keys of `data`, the other blocks, and the arguments of any recalibration at another site.
STUDIES = {
    "logistic": ({}, {"model": {"shape": "auto"}, "split": {"folds": 5}}, None),
    "with calls, updated": (
        {},
        {"model": SHAPES, "calls": CALLS},
        {"update": "slope", "rule_out": 0.1},
    ),
    "ties at a learnt threshold": (
        {"features": ["grade", "sex"]},
        {"selection": {"rule": "sensitivity", "target": 0.9}},
        None,
    ),
    "cox": (TIMED | {"also_at": [90]}, {"model": {"kind": "cox", "shape": "auto"}}, None),
    "competing, corrected": (
        TIMED | {"competing": {"died": ["true"]}, "also_at": [90, 180]},
        {"selection": {"rule": "tiers", "cuts": [0.2, 0.5]}},
        {},
    ),
    "worst case": (TIMED, {"conformal": {"censoring": "worst_case"}}, None),
    "linear": (NUMERIC, {"model": {"kind": "linear"} | SHAPES}, None),
    "linear with ties": (NUMERIC | {"features": ["grade"]}, {}, None),
    "six classes": (SIX, {"selection": {"value": 0.2}}, None),
    "six classes, two events, corrected": (
        SIX | {"event": ["e", "f"]},
        {"calls": CALLS},
        {"rule_out": 0.1},
    ),
}
# Types each patient into the form, and gathers what the page then shows.
ASK_ALL = """(async (patients) => {
  const shown = [];
  for (const patient of patients) {
    for (const field of document.querySelectorAll(".field[data-column]"))
      field.querySelector(".value").value = patient[field.dataset.column] ?? "";
    document.querySelector("#patient").dispatchEvent(new Event("submit", {cancelable: true}));
    await null; await null;
    shown.push(["#answer", "#facts dd"].map((part) => document.querySelector(part)?.textContent));
  }
  return shown;
})(%s)"""


def patients(count, seed, shift=0):
    """The old are lost sooner, so that a patient's own weight matters."""
    frame, rng = followed(count, seed, lost_after=3000), np.random.default_rng(seed)
    lost = np.ceil(rng.exponential(700 * np.exp((60 - frame["age"]) / 12)))
    return frame.assign(
        id=f"{seed}-" + frame["id"],
        band=np.array(list("abcdef"))[
            np.digitize(frame["stay"] - shift + rng.normal(size=count), [6, 8.5, 10, 11.5, 14])
        ],
        outcome=frame["outcome"].mask(rng.random(count) < shift / 4, "well"),
        status=frame["status"].mask(lost < frame["days"] * (1 + shift), "none"),
        died=frame["died"] & (lost >= frame["days"] * (1 + shift)),
        days=np.minimum(lost, frame["days"] * (1 + shift)),
    )


@pytest.fixture(scope="module")
def calculators(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("calculators"), {}
    new = patients(200, 2)[FEATURES]
    new.loc[:5, "age"], new.loc[6:7, "grade"] = [4, 20, 24, 96, 99, 300], [2.5, 6]
    for number, (name, (data, blocks, again)) in enumerate(STUDIES.items()):
        model = selcp.fit(patients(1200, 0), settings(data={"features": FEATURES} | data, **blocks))
        model = model if again is None else model.recalibrate(patients(1500, 1, shift=1.5), **again)
        assert again != {} or not model.model.curve.is_own
        model.save(folder / str(number))
        main(
            ["calculator", str(folder / str(number)), "-o", str(page := folder / f"{number}.html")]
        )
        found[name] = page, model.predict(new)
    return new.to_json(orient="records"), found


def assert_equals_predict(browser, new, expected):
    sentences, flags = zip(*browser.run(ASK_ALL % new), strict=True)
    assert list(sentences) == expected["answer"].tolist()
    said = [pd.NA if "Not decided" in flag else flag.startswith("Flagged") for flag in flags]
    assert pd.array(said, "boolean").equals(expected["selected"].array)


@pytest.mark.parametrize("name", STUDIES)
def test_in_chromium_it_gives_the_answers_of_predict_and_asks_for_nothing(calculators, name):
    new, (path, expected) = calculators[0], calculators[1][name]
    with chromium_page(path) as page:
        assert_equals_predict(Chromium(page), new, expected)


def test_in_firefox_it_gives_the_answers_of_predict(calculators, tmp_path):
    with firefox(tmp_path) as browser:
        for path, expected in calculators[1].values():
            browser.go(path.as_uri())
            assert_equals_predict(browser, calculators[0], expected)


def test_it_asks_for_every_value_and_keeps_the_users_text_as_text(tmp_path):
    tag = "</script><img src=x onerror=alert(1)>"
    frame = followed().replace({"male": tag, "ill": tag}).rename(columns={"marker": "size mm"})
    data = {"event": tag, "features": ["size mm", "sex"], "missing": "impute"}
    (model := selcp.fit(frame, settings(data=data))).save(tmp_path / "model")
    main(["calculator", str(tmp_path / "model"), "-o", str(path := tmp_path / "page.html")])
    assert not any(f'"{patient}"' in path.read_text() for patient in frame["id"])
    typed = ["4,5 mm", "", "-", "4.5 cm", "3,250"]
    with chromium_page(path) as page:
        shown = page.evaluate(
            ASK_ALL % json.dumps([{"size mm": text, "sex": tag} for text in typed])
        )
        assert not page.locator("img, .unknown").count()
    expected = model.predict({"size mm": 4.5, "sex": tag})["answer"][0]
    assert [sentence for sentence, _ in shown] == [expected, None, None, None, None]


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ({"model": {"kind": "kde"}}, "no regression"),
        ({"risk": {"predictors": ["age"]}}, "separate score"),
        ({"selection": {"rule": "top_k", "k": 5}}, "more than one patient's risk"),
        ({"data": {"features": ["age", "ward"]}}, "very few patients"),
    ],
)
def test_a_model_that_cannot_be_one_is_refused_with_the_reason(tmp_path, blocks, cause):
    frame = followed().assign(ward=np.repeat(["a", "b", "rare"], [448, 448, 4]))
    selcp.fit(frame, settings(**blocks)).save(tmp_path / "model")
    with pytest.raises(SystemExit, match=cause):
        main(["calculator", str(tmp_path / "model"), "-o", str(tmp_path / "page.html")])
    assert not (tmp_path / "page.html").exists()


def test_a_study_keeps_its_calculator_current_and_a_users_file_whole(tmp_path):
    def renewed(**blocks):
        shutil.rmtree(folder := tmp_path / "model", ignore_errors=True)
        (model := selcp.fit(followed(), content := settings(**blocks))).save(folder)
        renew_calculator(parse(content), folder)
        return model.model_id

    page = tmp_path / "calculator.html"
    assert renewed() in page.read_text() and renewed(seed=1) in page.read_text()
    assert renewed(selection={"rule": "top_k", "k": 5}) and not page.exists()
    page.write_text("mine")
    assert renewed() and page.read_text() == "mine"
