"""Sets and bounds for a censored time that keep their coverage among the selected patients."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils import RegressorTags, check_consistent_length
from sklearn.utils.validation import validate_data

from selcp.conformal.rules import Rule
from selcp.conformal.scores import Scores
from selcp.errors import InputError
from selcp.estimators.rows import Rows
from selcp.estimators.sets import SetEstimator
from selcp.learners.cox import Cox
from selcp.metrics import FollowUp, censored
from selcp.numerics.arrays import Array, Floats, without_nan
from selcp.outcomes.follow_up import follow_up, with_ties
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.survival.hazards import fit_hazards


def _as_follow_up(y: Any, horizon: float) -> Array:
    fields: tuple[str, ...] = getattr(getattr(y, "dtype", None), "names", None) or ()
    if fields == ("time", "status"):
        fields = fields[::-1]
    if len(fields) != 2 or not np.isin(y[fields[0]], (0, 1, 2)).all():
        raise InputError(
            "y must be a structured array of the event, then the time, as scikit-survival's; the "
            "event is True or False, or 0 (censored), 1 (the event) or 2 (a competing event)"
        )
    time = without_nan(y[fields[1]], "times")
    if not ((time >= 0) & np.isfinite(time)).all():
        raise InputError("the times must be finite, and not negative")
    return follow_up(with_ties(time, horizon), y[fields[0]].astype(np.int64))


class CoxRegression(BaseEstimator):
    """The pipeline's `cox` on standardised columns. It predicts the risk at the horizon."""

    def __init__(self, horizon: float, penalty: float = 1.0) -> None:
        self.horizon = horizon
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, dtype=np.float64), _as_follow_up(y, self.horizon)
        if len(X) != len(y):
            raise InputError(f"X has {len(X)} rows, but y has {len(y)}")
        self.scaler_ = StandardScaler().fit(X)
        matrix = self.scaler_.transform(X)
        self.hazards_ = fit_hazards(matrix, y["time"], y["status"], self.horizon, self.penalty)
        return self

    def conformity_scores(self, X: Any) -> Scores:
        return Cox(self.hazards_).scores(self._standardised(X), cast(Any, None))

    def predict(self, X: Any) -> Floats:
        return self.hazards_.risk(self.hazards_.log_hazards(self._standardised(X)))

    def predict_proba(self, X: Any) -> Floats:
        risk = self.predict(X)
        return np.column_stack([1 - risk, risk])

    def _standardised(self, X: Any) -> Any:
        return self.scaler_.transform(validate_data(self, X, dtype=np.float64, reset=False))


class SelectiveSurvival(SetEstimator):
    """Whether the event comes by `horizon`, and a lower bound on its time, from a Cox model.

    In every method, `X` holds numbers, and `y` is scikit-survival's structured array of the event
    and then the time. The event is 0 if censored, 1 if it happened, and 2 for a competing event.
    `predict` gives the risk by the horizon, and `classes_` are "event_free" and "event".

    Parameters
    ----------
    horizon
        The time by which the event counts, in the unit of the times in `y`.
    rule
        Who is selected, by their risk at the horizon. The default is `Threshold(0.5)`.
    method
        The groups in which coverage is guaranteed, as for `SelectiveClassifier`.
    censoring
        "weighted" uses inverse probability of censoring weights, from a model that is fitted to the
        calibration patients. "worst_case" assumes nothing about censoring, and gives larger sets.
    penalty
        The Cox model's ridge penalty, on standardised features.
    alpha
        The share of sets, and of bounds, that may be wrong. 0.1 gives 90% coverage.
    delta
        Without it, coverage holds on average over calibration sets. With it, coverage holds for all
        but this share of calibration sets. It needs `censoring="worst_case"`.
    random_state
        The seed for breaking ties, and for choosing one of a patient's rows.

    References
    ----------
    Jin and Ren (2025), "Confidence on the focal", J R Stat Soc B 87:1239.

    Tibshirani, Barber, Candès and Ramdas (2019), arXiv:1904.06019, for the weights.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(440, 2))
    >>> event, lost = rng.exponential(5 * np.exp(-X[:, 0])), rng.exponential(20, 440)
    >>> y = np.rec.fromarrays([event <= lost, np.minimum(event, lost)], names="event,time")
    >>> train, calibration, new = slice(0, 200), slice(200, 400), slice(400, 440)
    >>> model = selcp.SelectiveSurvival(horizon=3)
    >>> model = model.fit(X[train], y[train]).conformalize(X[calibration], y[calibration])
    >>> model.classes_.tolist()
    ['event_free', 'event']
    """

    _kind = TimeToEvent
    estimator, prefit = None, False
    classes_ = np.array(["event_free", "event"])

    def __init__(
        self,
        horizon: float,
        *,
        rule: Rule | None = None,
        method: str = "guarded",
        censoring: str = "weighted",
        penalty: float = 1.0,
        alpha: float = 0.1,
        delta: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.horizon = horizon
        self.rule = rule
        self.method = method
        self.censoring = censoring
        self.penalty = penalty
        self.alpha = alpha
        self.delta = delta
        self.random_state = random_state

    def predict_bound(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Floats:
        """A lower bound on each patient's time to the event.

        The event comes before the bound for at most `alpha` of the selected patients, and likewise
        of the unselected. The bound is never later than the time at which the patient's own risk
        passes `alpha`. `X`, `risk`, `subgroup` and `ids` are as in `predict_frame`.

        Returns
        -------
        ndarray
            A time from 0 to the horizon for each patient.

        Examples
        --------
        >>> bool((model.predict_bound(X[new]) <= 3).all())
        True
        """
        answered = self._answer(X, risk, subgroup, ids)
        return self._spread(answered, answered.further["lower"], 0.0)

    def score(self, X: Any, y: ArrayLike) -> float:
        """Uno's C index up to the horizon, for the patients `X` with the follow-up `y`.

        Returns
        -------
        float
            0.5 for a coin toss, and 1 for a perfect ranking.

        References
        ----------
        Uno, Cai, Pencina, D'Agostino and Wei (2011), Stat Med 30:1105.

        Examples
        --------
        >>> model.score(X[200:], y[200:]) > 0.7
        True
        """
        risk, horizon = self.predict(X), self._outcome(needs_risk=True).horizon
        y = _as_follow_up(y, horizon)
        check_consistent_length(risk, y)
        observed = FollowUp(y["time"], y["status"], horizon, None)
        return censored.values(risk, observed, is_probability=False)["C index"]

    def __sklearn_tags__(self) -> Any:
        """Partial dependence takes only classifiers and regressors, and `predict` is a number."""
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = True
        return tags

    def _checked(self, y: ArrayLike) -> Any:
        return self._outcomes(y)

    def _outcomes(self, y: ArrayLike) -> Array:
        if not 0 < self.horizon < np.inf:
            raise InputError("horizon must be a positive time")
        TimeToEvent.of(checked := _as_follow_up(y, self.horizon), self.horizon)
        return checked

    def _outcome(self, needs_risk: bool) -> TimeToEvent:
        if self._fitted().horizon != self.horizon:
            raise InputError("the horizon has changed; call fit again")
        return TimeToEvent(self.classes_.tolist(), [1], float(self.horizon))

    def _rows(self, X: Any, *others: Any) -> Rows:
        """The model of censoring reads the features."""
        rows = super()._rows(X, *others)
        features = {f"column {i + 1}": column for i, column in enumerate(np.asarray(X, float).T)}
        return replace(
            rows, values=rows.values | features, layout=replace(rows.layout, inputs=list(features))
        )

    def _conformal_settings(self) -> dict[str, Any]:
        return super()._conformal_settings() | {"censoring": self.censoring}

    def _default_estimator(self) -> CoxRegression:
        return CoxRegression(self.horizon, self.penalty)
