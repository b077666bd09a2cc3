"""A scikit-learn estimator by name. A study file can name no other code to run."""

from functools import cache
from typing import Any

from sklearn.utils import all_estimators

from selcp.errors import InputError
from selcp.names import suggestion


@cache
def _known(kind: str) -> dict[str, type]:
    return dict(all_estimators(type_filter=kind))


def build_estimator(name: str, params: dict[str, Any], numeric: bool, seed: int) -> Any:
    kind = "regressor" if numeric else "classifier"
    known, (module, _, short) = _known(kind), name.rpartition(".")
    if short not in known or module.split(".")[0] not in ("", "sklearn"):
        fix = suggestion(short, known)
        raise InputError(f"model.estimator {name!r} is not a scikit-learn {kind}; {fix}")
    accepted = known[short]._get_param_names()  # type: ignore[attr-defined]
    for key in params:
        if key not in accepted:
            raise InputError(f"model.params.{key} is not a parameter; {suggestion(key, accepted)}")
    seeded = {"random_state": seed} if "random_state" in accepted else {}
    try:
        estimator = known[short](**seeded | params)
        estimator._validate_params()
    except (TypeError, ValueError) as error:
        raise InputError(f"model.params: {error}") from None
    return estimator
