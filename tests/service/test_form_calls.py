import re

import pytest
from helpers import followed
from serving import model_in, serving


@pytest.mark.parametrize(("age", "allowed"), [("42", "20%"), ("80", "25%")])
def test_the_form_gives_each_call_its_own_limit_of_wrong_ones(tmp_path, age, allowed):
    model_in(tmp_path, followed(3000), calls={"rule_out": 0.2, "rule_in": 0.25, "confidence": 0.8})
    patient = {"age": age, "marker": "2" if age == "42" else "5", "sex": "male"}
    with serving(tmp_path / "model") as server:
        result = server.ask("/answer", {"patients": [patient]}).json["view"]["facts"][1][1]
    assert re.findall(r"(\d+%) of such calls are wrong", result) == [allowed]
