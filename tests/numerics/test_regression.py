import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from selcp.numerics.regression import LogisticLikelihood, class_members


@pytest.mark.parametrize("penalty", [1e-4, 1, 30])
@pytest.mark.parametrize("noise", [0, 1])
def test_the_penalised_fit_matches_scikit_learn(penalty, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, size=(200, 6))
    y = X[:, 0] + noise * rng.logistic(size=200) > 1
    peer = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-12).fit(X, y)
    found = LogisticLikelihood(X, y[:, None]).minimum(penalty)
    np.testing.assert_allclose(found, [*peer.intercept_, *peer.coef_[0]], 1e-4, 1e-6)


@pytest.mark.parametrize(
    ("classes", "levels", "numbers"), [(3, 1, 5), (2, 110, 2), (4, 40, 2), (4, 1, 90)]
)
def test_several_classes_and_many_terms_match_scikit_learn(classes, levels, numbers):
    rng = np.random.default_rng(1)
    indicators = [rng.integers(levels, size=(900, 1)) == np.arange(1, levels) for _ in range(3)]
    X = np.hstack([rng.normal(size=(900, numbers)), *indicators])
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.01)
    y = np.digitize(X[:, 0] + rng.logistic(size=900), np.linspace(-2, 1, classes)[1:])
    peer = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(X, y)
    (fitted, members), table = class_members(y), np.zeros((1 + X.shape[1], classes))
    table[:, fitted] = LogisticLikelihood(X, members).minimum(2.0).reshape(len(table), -1)
    np.testing.assert_allclose(
        softmax(table[0] + X @ table[1:], axis=1), peer.predict_proba(X), atol=1e-5
    )
