import pytest
from helpers import NUMERIC, clinic, settings

import selcp
from selcp.model.drivers import drivers

PATIENT = clinic(1).assign(age=80, marker=1.5, sex="male")


def drivers_of(model):
    intake = model.about.intake
    return drivers(model.model.scorer, intake.admit(intake.table_of(PATIENT), []).cohort)


@pytest.mark.parametrize("data", [{}, NUMERIC], ids=["log odds", "number"])
def test_a_change_is_the_coefficient_times_the_distance_from_the_typical_value(data):
    model = selcp.fit(clinic(), settings(data=data))
    slopes, found = model.formula()["formula"].set_index("term")["coefficient"], drivers_of(model)
    assert [driver.feature for driver in found[:2]] == ["age", "marker"]
    for name, value, typical, change in found[:2]:
        assert typical == pytest.approx(clinic()[name].median(), rel=0.1)
        assert change == pytest.approx(slopes[name] * (value - typical), rel=1e-5)


def test_a_model_that_is_not_linear_has_none():
    assert drivers_of(selcp.fit(clinic(), settings(model={"kind": "kde"}))) == []
