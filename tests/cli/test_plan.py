import re

import pytest

from selcp.cli.main import main


def lines_of(capsys, *flags):
    main(["plan", "--share", "0.3", *flags])
    rows = (re.split(r"\s{2,}", line) for line in capsys.readouterr().out.splitlines())
    return {name: cells for name, *cells in rows if cells}


def test_each_class_is_planned_for_over_all_patients_and_on_both_sides(capsys):
    lines = lines_of(capsys, "--prevalence", "0.5", "--event-rate", "0.2")
    shares = {name: cells[0] for name, cells in lines.items() if name.endswith("with the event")}
    assert shares == {
        "all, with the event": "20.0%",
        "selected, with the event": "15.0%",
        "unselected, with the event": "5.0%",
    }
    assert lines["unselected, without it"][0] == "65.0%"


def test_shares_that_contradict_each_other_are_refused(capsys):
    with pytest.raises(SystemExit, match="--prevalence is of the selected"):
        lines_of(capsys, "--prevalence", "0.9", "--event-rate", "0.2")


def test_a_rate_needs_45_faultless_patients_and_72_of_a_thousand(capsys):
    lines = lines_of(capsys, "--rule-out", "0.05")
    assert (lines["45 to 117"], lines["576 to 1,231"]) == (["45"], ["72"])


@pytest.mark.parametrize(
    ("flags", "training"),
    [
        ("--parameters 24 --event-rate 0.174 --r2 0.288", 662),
        ("--parameters 30 --event-rate 0.122 --events-seen 0.1346 --r2 0.051", 5143),
        ("--parameters 25 --r2 0.2 --mean 1.9 --sd 0.6", 918),
    ],
)
def test_rileys_worked_examples_stand_beside_the_size_for_coverage(capsys, flags, training):
    lines = lines_of(capsys, *flags.split(), "--training-share", "0.5")
    assert lines["all of these"] == [f"{training:,}", f"{2 * training:,}"]
    assert "selected" in lines


def test_an_auroc_stands_in_for_the_r2(capsys):
    lines = lines_of(capsys, "--parameters", "24", "--event-rate", "0.174", "--auroc", "0.89")
    assert int(lines["all of these"][0]) == pytest.approx(662, rel=0.01)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--auroc 0.8", "needs --parameters"),
        ("--parameters 0 --r2 0.2", "at least 1"),
        ("--parameters 5 --auroc 0.8", "needs --event-rate"),
        ("--parameters 5 --event-rate 0.2", "either --auroc or --r2"),
        ("--parameters 5 --event-rate 0.2 --auroc 0.4", "above 0.5"),
        ("--parameters 5 --event-rate 0.05 --r2 0.5", "at most 0.328"),
        ("--parameters 5 --event-rate 0.2 0.3 0.5 --auroc 0.8", "for two classes"),
        ("--parameters 5 --event-rate 0.2 --auroc 0.8 --unknown 0.3", "needs --events-seen"),
        ("--parameters 5 --r2 0.2 --mean 3", "both --mean"),
    ],
)
def test_a_model_that_is_not_fully_described_is_refused(capsys, flags, message):
    with pytest.raises(SystemExit, match=message):
        lines_of(capsys, *flags.split())
