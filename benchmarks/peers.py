"""The same work done plainly with scikit-learn and crepes, as a user without selcp would."""

import numpy as np
from crepes import ConformalClassifier
from scipy.special import logsumexp
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from selcp.cohort.splitting import Split
from selcp.numerics.arrays import Floats, Ints, Mask

BANDWIDTH, ALPHA = 0.35, 0.1


def crepes_p(
    references: Floats, scores: Floats, bins: Ints | None = None, new_bins: Ints | None = None
) -> Floats:
    fitted = ConformalClassifier().fit(references, bins=bins)
    return np.asarray(fitted.predict_p(scores, bins=new_bins, smoothing=False))


def kde_scores(points: Floats, labels: Ints, queries: Floats) -> dict[str, Floats]:
    density = np.column_stack(
        [
            KernelDensity(bandwidth=BANDWIDTH).fit(points[labels == c]).score_samples(queries)
            for c in (0, 1)
        ]
    )
    joint = density + np.log(np.bincount(labels))
    return {"posterior": np.round(joint[:, ::-1] - joint, 9), "density": np.round(-density, 9)}


def replicate(X: Floats, predictors: Floats, y: Ints, split: Split) -> dict[tuple[str, str], Mask]:
    """The four split methods with both scores. It is handed its split, which selcp must draw."""
    train, known, test = split.train, split.calibration, split.test
    standardised = StandardScaler().fit(X[train]).transform(X) * np.sqrt(1 - 1 / train.sum())
    plane = PCA(2).fit(standardised[train]).transform(standardised)
    risk = LogisticRegression(C=1e6, max_iter=1000).fit(predictors[train], y[train])
    side = (risk.predict_proba(predictors)[:, 1] >= 0.5).astype(int)
    sets, nobody = {}, np.zeros(len(y), dtype=int)
    for name, values in kde_scores(plane[train], y[train], plane[~train]).items():
        scores = np.zeros((len(y), 2))
        scores[~train] = values
        references = scores[known, y[known]]
        for method, bins in (("split", nobody), ("selective", side)):
            sets[method, name] = crepes_p(references, scores[test], bins[known], bins[test]) > ALPHA
        for method, bins in (("class_conditional", nobody), ("selective_class", 2 * side)):
            by_label = [
                crepes_p(references, scores[test][:, [c]], (bins + y)[known], bins[test] + c)
                for c in (0, 1)
            ]
            sets[method, name] = np.hstack(by_label) > ALPHA
    return sets


def refitted_full(points: Floats, labels: Ints, queries: Floats) -> dict[str, Floats]:
    p = {name: np.empty((len(queries), 2)) for name in ("posterior", "density")}
    for row, query in enumerate(queries):
        for label in (0, 1):
            bag, bag_labels = np.vstack([points, query]), np.append(labels, label)
            for name, scores in kde_scores(bag, bag_labels, bag).items():
                own = scores[np.arange(len(bag)), bag_labels]
                p[name][row, label] = np.mean(own >= own[-1])
    return p


def exact_log_density(points: Floats, queries: Floats) -> Floats:
    sums = [logsumexp(-np.square(points - q).sum(axis=1) / (2 * BANDWIDTH**2)) for q in queries]
    return np.asarray(sums - np.log(len(points) * 2 * np.pi * BANDWIDTH**2))


def dense_newton(codes: Ints, ill: Mask, train: Mask) -> Floats:
    """The same ridge logistic model, by a Newton fit that takes no account of the zeros."""
    X = OneHotEncoder(drop="first", sparse_output=False).fit_transform(
        np.char.add("k", codes.astype(str))
    )
    X = StandardScaler().fit(X[train]).transform(X) * np.sqrt(1 - 1 / train.sum())
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(X[train], ill[train])
    return np.asarray(model.predict_proba(X)[:, 1])
