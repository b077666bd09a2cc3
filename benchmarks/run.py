"""Speed as ratios to peers in the same run, on one core, with a check that the answers agree."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import peers
import pipeline
from sklearn.neighbors import KernelDensity
from threadpoolctl import threadpool_limits

import selcp
from selcp.cohort.cleaning import clean, wanted_columns
from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import replicate, replicate_seed
from selcp.files.read import read_table
from selcp.fitting.training import fit
from selcp.study.load import load_designs
from selcp.study.schema import Study

ROOT = Path(__file__).parents[1]


class Row(NamedTuple):
    work: str
    ours: float
    peer: float
    result: str
    target: str
    agreement: str
    holds: bool


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best of `repeats`, and the result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def faster(work: str, ours: float, peer: float, target: int, agreement: str, agrees: bool) -> Row:
    ratio = peer / ours
    return Row(
        work,
        ours,
        peer,
        f"{ratio:.1f}x faster",
        f"{target}x",
        agreement,
        agrees and ratio >= target,
    )


def kde(count: int, outliers: int = 0) -> tuple[Any, Any, float, Any]:
    points, queries = np.random.default_rng(0).normal(size=(2, count, 2))
    points[:outliers] *= 1000
    queries[:outliers] *= 1000
    estimate = selcp.GaussianKDE(peers.BANDWIDTH)
    return points, queries, *timed(lambda: estimate.fit(points).score_samples(queries))


def kde_against_scikit_learn(outliers: int) -> Row:
    points, queries, ours, density = kde(20_000, outliers)
    estimate = KernelDensity(bandwidth=peers.BANDWIDTH)
    peer, theirs = timed(lambda: estimate.fit(points).score_samples(queries), 1)
    error = np.abs(density - peers.exact_log_density(points, queries)).max()
    near = np.abs(density - theirs)[outliers:].max()
    agreement = f"{error:.0e} from the exact sum; {near:.0e} from the peer"
    work = f"KDE, 20,000 x 20,000, {outliers} wild outliers, against scikit-learn"
    return faster(work, ours, peer, 150, agreement, error < 1e-6)


def kde_growth() -> Row:
    small = kde(100_000)[2]
    points, queries, large, density = kde(1_000_000)
    error = np.abs(density[:100] - peers.exact_log_density(points, queries[:100])).max()
    return Row(
        "KDE, 1,000,000 points against 100,000",
        large,
        small,
        f"{large / small:.1f}x the time",
        "at most 15x",
        f"{error:.0e} from the exact sum, on 100 queries",
        large / small <= 15 and error < 1e-6,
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
    return faster(work, ours / count, peer / count, 3, f"{same:.2%} of sets equal", same > 0.99)


def full_conformal() -> Row:
    study, cohort = wisconsin(["full"])
    fitted = fit(study, cohort, study.seed)
    bag, queries = fitted.model.bag, fitted.assessed.matrix[fitted.split.test]
    ours, answered = timed(fitted.answer_test)
    peer, theirs = timed(lambda: peers.refitted_full(bag.points, bag.labels, queries), 1)
    error = max(np.abs(answered.answers["full", score].p - p).max() for score, p in theirs.items())
    work = "Full conformal on Wisconsin, against refitting"
    return faster(work, ours, peer, 100, f"p-values differ by {error:.0e}", error < 1e-12)


def whole_pipeline() -> Row:
    small, _, _ = pipeline.run(100_000)
    large, gigabytes, coverage = pipeline.run(1_000_000)
    return Row(
        "Pipeline, 1,000,000 x 10 against 100,000 x 10",
        large,
        small,
        f"{large / small:.1f}x the time; {gigabytes:.2f} GB",
        "at most 12x; 2 GB",
        f"coverage {coverage:.3f}",
        large / small <= 12 and gigabytes < 2 and abs(coverage - 0.9) < 0.01,
    )


def rows() -> Iterator[Row]:
    yield whole_pipeline()  # first, while this process is small: children inherit its peak memory
    yield from map(kde_against_scikit_learn, (0, 5))
    yield from (measure() for measure in (kde_growth, p_values, one_replicate, full_conformal))


if __name__ == "__main__":
    threadpool_limits(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Work | Seconds | Other | Result | Target | Agreement |\n" + "|---" * 6 + "|")
    missed = 0
    for row in rows():
        missed += not row.holds
        cells = [
            row.work,
            f"{row.ours:.3g}",
            f"{row.peer:.3g}",
            row.result,
            row.target,
            row.agreement,
        ]
        print(f"| {' | '.join(cells)} |{'' if row.holds else ' MISSED'}", flush=True)
    sys.exit(bool(missed))
