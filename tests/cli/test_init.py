import numpy as np
import pytest
from helpers import ROOT, cleaned, clinic, followed

from selcp.cli.main import main
from selcp.evaluation.replicates import fit_replicate
from selcp.study.load import load_designs


def replicated(study):
    return fit_replicate(study, cleaned(study)[0], 0).answer_test()


def init(folder, capsys, frame, *flags):
    frame.to_csv(folder / "my cohort.csv", index=False)
    main(["init", str(folder / "my cohort.csv"), *flags])
    (folder / "study.yaml").write_text(text := capsys.readouterr().out)
    study = load_designs(ROOT / "config.yaml", [folder / "study.yaml"])[0].study
    assert replicated(study).rows.any()
    return study, text


def test_the_draft_runs_and_leaves_out_what_is_no_feature(tmp_path, capsys):
    frame = clinic()[["id", "age", "sex", "outcome"]].assign(
        line=range(400),
        treated=lambda frame: frame["outcome"] == "ill",
        ward="A",
        visit="2024-01-31",
        dose=["1.5"] * 399 + ["high"],
        rare=[1, 2] + [np.nan] * 398,
        **{"a: #b, [c]": np.arange(400) % 7, "no": ["1", "2a"] * 200},
    )
    study, text = init(tmp_path, capsys, frame, "--outcome", "OUTCOME", "--event", "ill")
    assert (study.data.id, study.data.features) == ("id", ["age", "sex", "a: #b, [c]", "no"])
    assert "treated  # left out: predicts the outcome perfectly" in text
    assert "row 400 (line 401), column 'dose' holds 'high'" in text


def test_the_event_is_never_guessed(tmp_path, capsys):
    frame = clinic().assign(outcome=[0, 1, 1, 1] * 100)
    with pytest.raises(SystemExit, match=r"'0' \(100 rows\), '1' \(300 rows\).*--event"):
        init(tmp_path, capsys, frame, "--outcome", "outcome")


def test_a_measurement_needs_no_event(tmp_path, capsys):
    assert init(tmp_path, capsys, clinic(), "--outcome", "stay")[0].outcome.kind == "numeric"


def test_the_patient_is_told_from_their_site_visit_and_name(tmp_path, capsys):
    patient = np.arange(400) // 4
    frame = clinic()[["age", "outcome"]].assign(
        site_id=patient % 24,
        visit_id=range(400),
        Holder=[f"Person {chr(65 + p % 26)}{chr(65 + p // 26)}" for p in patient],
        crp=["<5" if row % 4 == 0 else str(row % 31) for row in range(400)],
        **{"Hospital number": 7 * patient + 10_000},
    )
    study, _ = init(tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill")
    assert (study.data.id, study.data.features) == ("Hospital number", ["age", "crp"])
    frame = frame[["age", "outcome", "site_id"]]
    assert (
        init(tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill")[0].data.id is None
    )


@pytest.mark.parametrize("share", [0.04, 0.5, 0.95])
def test_the_drafted_rule_selects_some_patients_and_says_why(tmp_path, capsys, share):
    frame = clinic(1000)[["id", "age", "sex"]]
    drawn = np.random.default_rng(0).random(1000) + (60 - frame["age"]) / 200
    frame["outcome"] = np.where(drawn < drawn.quantile(share), "ill", "well")
    study, text = init(tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill")
    assert 0.1 < replicated(study).sides.selected.mean() < 0.9
    assert f"{share:.0%} have the event" in text
    assert study.conformal.methods == ["guarded", "selective", "split"]


FOLLOWED = (
    followed()[["id", "age", "marker", "days", "status"]]
    .rename(columns={"days": "rtime"})
    .assign(dtime=lambda frame: frame["rtime"] + 30, death=np.arange(900) % 2)
)


@pytest.mark.parametrize("name", ["PFS", "os", "duration", "fu_months"])
def test_a_follow_up_time_is_known_by_its_usual_names(tmp_path, capsys, name):
    frame = FOLLOWED[["id", "age", "rtime", "status"]].rename(columns={"rtime": name})
    study, _ = init(tmp_path, capsys, frame, "--outcome", "status", "--event", "relapse")
    assert study.data.features == ["age"]


def test_a_follow_up_time_is_left_out_until_it_is_declared(tmp_path, capsys):
    flags = ["--outcome", "status", "--event", "relapse"]
    study, text = init(tmp_path, capsys, FOLLOWED, *flags)
    assert study.data.features == ["age", "marker"]
    assert "--time COLUMN --horizon TIME" in text
    study, text = init(tmp_path, capsys, FOLLOWED, *flags, "--time", "rtime", "--horizon", "365")
    assert (study.data.features, study.data.horizon, study.model.kind) == (
        ["age", "marker"],
        365,
        "cox",
    )
    assert "# competing: {death: ['1']}" in text


@pytest.mark.parametrize(
    ("score", "kind", "certain", "sign"),
    [
        ("p", "column", 1, 1),
        ("100 * p", "column", 100, 1),
        ("grade", "logistic", None, 1),
        ("50 - 9 * grade", "logistic", None, -1),
    ],
)
def test_an_outside_risk_is_validated_on_everyone(tmp_path, capsys, score, kind, certain, sign):
    frame = clinic().eval(f"given = {score}")
    study, _ = init(
        tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill", "--risk", "given"
    )
    assert (study.model.kind, study.certain_risk, study.risk_sign, study.validated_on) == (
        kind,
        certain,
        sign,
        "everyone",
    )
    assert 0.15 < replicated(study).sides.selected.mean() < 0.7


def test_a_study_that_init_writes_can_be_moved_with_its_table(tmp_path):
    (tmp_path / "old/data").mkdir(parents=True)
    clinic().to_csv(table := tmp_path / "old/data/cohort.csv", index=False)
    command = [
        "init",
        str(table),
        "--outcome",
        "stay",
        "-o",
        str(tmp_path / "old/plans/study.yaml"),
    ]
    main(command)
    with pytest.raises(SystemExit, match="exists"):
        main(command)
    (tmp_path / "old").rename(tmp_path / "new")
    study = load_designs(ROOT / "config.yaml", [tmp_path / "new/plans/study.yaml"])[0].study
    assert study.data.path.resolve() == tmp_path / "new/data/cohort.csv"
