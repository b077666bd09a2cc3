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
