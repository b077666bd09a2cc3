"""Speed as ratios to peers in the same run, with a check that the answers agree."""

import compileall
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import commands
import library
import modelling
import numpy as np
import pandas as pd
import peers
import serving
from rows import Row, faster, slower, timed
from sklearn.neighbors import KernelDensity
from statsmodels.api import PHReg
from threadpoolctl import threadpool_limits

import selcp
from selcp.cohort.cleaning import clean, wanted_columns
from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import replicate, replicate_seed
from selcp.model.training import fit
from selcp.reading.read import read_table
from selcp.reading.typed import from_frame
from selcp.study.load import load_designs
from selcp.study.refusals import parse
from selcp.study.schema import Study
from selcp.survival.cox import fit_cox

ROOT = Path(__file__).parents[1]
PEER_QUERIES = 4000


def kde(count: int, outliers: int = 0, spread: Any = 1.0) -> tuple[Any, Any, float, Any]:
    points, queries = np.random.default_rng(0).normal(size=(2, count, 2)) * spread
    points[:outliers] *= 1000
    queries[:outliers] *= 1000
    estimate = selcp.GaussianKDE(peers.BANDWIDTH)
    return points, queries, *timed(lambda: estimate.fit(points).score_samples(queries))


def kde_against_scikit_learn(
    cloud: str, target: int | None, outliers: int = 0, spread: Any = 1.0, count: int = 20_000
) -> Row:
    points, queries, ours, density = kde(count, outliers, spread)
    estimate = KernelDensity(bandwidth=peers.BANDWIDTH)
    # The peer takes minutes, and answers each query on its own, so it is timed on some of them.
    queries, density = queries[:PEER_QUERIES], density[:PEER_QUERIES]
    fitting, _ = timed(lambda: estimate.fit(points), 1)
    querying, theirs = timed(lambda: estimate.score_samples(queries), 1)
    peer = fitting + querying * count / PEER_QUERIES
    error = np.abs(density - peers.exact_log_density(points, queries)).max()
    near = np.abs(density - theirs)[outliers:].max()
    agreement = f"{error:.0e} from the exact sum; {near:.0e} from the peer"
    work = f"KDE, {count:,} x {count:,}, {cloud}, against scikit-learn"
    return faster(work, ours, peer, target, agreement, error < 1e-6)


def kde_growth() -> Row:
    small = kde(100_000)[2]
    points, queries, large, density = kde(1_000_000)
    error = np.abs(density[:100] - peers.exact_log_density(points, queries[:100])).max()
    agreement = f"{error:.0e} from the exact sum, on 100 queries"
    return slower(
        "KDE, 1,000,000 points against 100,000", large, small, 15, agreement, error < 1e-6
    )


def p_values() -> Row:
    references, scores = np.random.default_rng(0).normal(size=(2, 100_000))
    ours, p = timed(lambda: selcp.p_values(references, scores))
    peer, theirs = timed(lambda: peers.crepes_p(references, scores[:, None]), 1)
    error = np.abs(p - theirs.ravel()).max()
    return faster(
        "p-values, 100,000 x 100,000, against crepes",
        ours,
        peer,
        100,
        f"differ by {error:.0e}",
        error < 1e-12,
    )


def wisconsin(methods: list[str]) -> tuple[Study, Cohort]:
    study = load_designs(ROOT / "config.yaml", extra={"conformal": {"methods": methods}})[0].study
    path = ROOT / "resources/wisconsin/breast-cancer-wisconsin.data"
    table = read_table(path, wanted_columns(study.data, study.roles), study.data)
    return study, clean(table, study.data, study.roles, None)[0]


def one_replicate(count: int = 100) -> Row:
    study, cohort = wisconsin(["selective", "split", "class_conditional", "selective_class"])
    seeds = [replicate_seed(study.seed, number) for number in range(count)]
    splits = [fit(study, cohort, seed).split for seed in seeds]
    X = np.column_stack([cohort[name] for name in cohort.layout.features])
    predictors = np.column_stack([cohort[name] for name in study.risk.predictors])
    ours, _ = timed(lambda: replicate(study, cohort, range(count)))
    peer, theirs = timed(
        lambda: [peers.replicate(X, predictors, cohort.outcomes, split) for split in splits]
    )
    same = np.concatenate(
        [
            (sets.keep == their[key]).all(axis=1)
            for seed, their in zip(seeds, theirs, strict=True)
            for key, sets in fit(study, cohort, seed).answer_test().answers.items()
            if key[0] != "selective_class"  # crepes has the textbook's, which selcp mends
        ]
    ).mean()
    work = "One Wisconsin replicate, against scikit-learn and crepes"
    return faster(work, ours / count, peer / count, None, f"{same:.2%} of sets equal", same > 0.99)


def full_conformal() -> Row:
    study, cohort = wisconsin(["full"])
    fitted = fit(study, cohort, study.seed)
    bag, queries = fitted.model.bag, fitted.scored.matrix[fitted.split.test]
    ours, answered = timed(fitted.answer_test)
    peer, theirs = timed(lambda: peers.refitted_full(bag.points, bag.labels, queries), 1)
    error = max(np.abs(answered.answers["full", score].p - p).max() for score, p in theirs.items())
    work = "Full conformal on Wisconsin, against refitting"
    return faster(work, ours, peer, 100, f"p-values differ by {error:.0e}", error < 1e-12)


def many_categories(rows: int = 10_000) -> Row:
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=(rows, 10))
    ill = rng.normal(0, 0.5, 200)[codes].sum(axis=1) > rng.logistic(size=rows)
    frame = pd.DataFrame(codes).add_prefix("c").map("k{}".format).assign(y=ill * 1)
    study = parse({"name": "wide", "data": {"path": "", "outcome": "y", "event": "1"}})
    cohort = clean(from_frame(frame, study.data), study.data, study.roles, None)[0]
    ours, _ = timed(lambda: replicate(study, cohort, [0]))
    fitted = fit(study, cohort, study.seed)
    peer, risk = timed(lambda: peers.dense_newton(codes, ill, fitted.split.train), 1)
    error = np.abs(risk - fitted.scored.risk).max()
    work = "A replicate with ten columns of 200 categories, against scikit-learn's dense Newton fit"
    return faster(work, ours, peer, 10, f"risks differ by {error:.0e}", error < 1e-3)


def cox(rows: int = 100_000) -> Row:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 10))
    event, censoring = (
        rng.exponential(2000 * np.exp(-X[:, :3].sum(axis=1) / 2)),
        rng.uniform(200, 4000, rows),
    )
    days, is_event = np.ceil(np.minimum(event, censoring)), event < censoring
    ours, weights = timed(lambda: fit_cox(X, days, is_event, 1e-9))
    peer, theirs = timed(lambda: PHReg(days, X, is_event, ties="efron").fit().params, 1)
    error = np.abs(weights - theirs).max()
    return faster(
        "Cox fit, 100,000 x 10 in whole days, against statsmodels",
        ours,
        peer,
        10,
        f"coefficients differ by {error:.0e}",
        error < 1e-6,
    )


# The large studies come first, while this process is small: children inherit its peak memory.
BENCHMARKS: dict[str, Callable[[], Row | Iterator[Row]]] = {
    "classes": partial(commands.growth, "classes", commands.CLASSES),
    "times": partial(commands.growth, "times to an event", commands.TIMES),
    "wide": commands.wide_category,
    "sites": commands.many_sites,
    "clinic": commands.clinic,
    "predict": commands.predictions,
    "export": commands.exports,
    "gaps": commands.gaps,
    "modelling": modelling.tenfold,
    "serve": serving.requests,
    "cores": commands.two_cores,
    "patient": library.one_patient,
    "patients-gaps": library.gaps,
    "check": library.check,
    "kde": partial(kde_against_scikit_learn, "a unit cloud", 150),
    "kde-outliers": partial(kde_against_scikit_learn, "with 5 wild outliers", 150, 5),
    "kde-wisconsin": partial(
        kde_against_scikit_learn, "standard deviations 2.4 and 0.9", None, 0, [2.4, 0.9]
    ),
    "kde-large": partial(kde_against_scikit_learn, "a unit cloud", 500, count=100_000),
    "kde-growth": kde_growth,
    "p-values": p_values,
    "replicate": one_replicate,
    "categories": many_categories,
    "full": full_conformal,
    "cox": cox,
}


def rows(names: list[str]) -> Iterator[Row]:
    for name in names or BENCHMARKS:
        found = BENCHMARKS[name]()
        yield from [found] if isinstance(found, Row) else found


if __name__ == "__main__":
    threadpool_limits(1)
    compileall.compile_dir(Path(selcp.__file__).parent, quiet=1)  # as an installation does
    print("| Work | Seconds | Other | Result | Target | Agreement |\n" + "|---" * 6 + "|")
    missed = 0
    for row in rows(sys.argv[1:]):
        missed += not row.holds
        cells = [
            row.work,
            f"{row.ours:.3g}",
            "–" if np.isnan(row.peer) else f"{row.peer:.3g}",
            row.result,
            row.target,
            row.agreement,
        ]
        print(f"| {' | '.join(cells)} |{'' if row.holds else ' MISSED'}", flush=True)
    sys.exit(bool(missed))
