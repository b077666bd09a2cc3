"""The guarantee for a new site on unequal sites, with patients pooled as a control that must fail.

The small sites are the harder ones, as when they lack a specialist, so pooled patients mostly come
from the easy ones. Each repeat draws a new network, and tests on a fifth of its sites.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.splitting import sample_test
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.parts import part_rows
from selcp.evaluation.pooling import pooled_rows
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.metrics import binary
from selcp.model.training import fit
from selcp.numerics.arrays import Array
from selcp.outcomes.base import Outcome
from selcp.outcomes.classes import Classes
from selcp.outcomes.follow_up import follow_up
from selcp.outcomes.numeric import Numeric
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.study.refusals import parse
from selcp.study.schema import Study

ALPHA, HORIZON = 0.1, 1.0
NETWORKS = {4: range(100, 600), 30: range(60, 300), 300: range(25, 60)}
SLOPES_AND_SPREADS = [(1, 0.05), (1, 0.15), (1, 0.4), (0.6, 0.15)]
KEYS: dict[str, dict[str, Any]] = {
    "classes": {"event": "ill"},
    "number": {},
    "time": {"event": "ill", "time": "time", "horizon": HORIZON},
}


class Found(NamedTuple):
    name: str
    mean: float
    error: float

    @property
    def holds(self) -> bool:
        return self.mean + 3 * self.error >= 1 - ALPHA

    def __str__(self) -> str:
        return f"{self.name}: {self.mean:.3f} ± {self.error:.3f}"


def _found(name: str, values: list[float]) -> Found:
    known = np.array(values)[~np.isnan(values)]
    return Found(name, float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known))))


def _study(kind: str, holds_at: str, **blocks: Any) -> Study:
    data = {"path": "-", "outcome": "y", "site": "site", "features": ["x"]} | KEYS[kind]
    conformal = {"holds_at": holds_at, "methods": ["selective"]}
    return parse({"name": "sites", "data": data, "conformal": conformal} | blocks)


def _cohort(outcome: Outcome, x: Array, y: Array, sites: Array) -> Cohort:
    layout = Layout(None, ["x"], ["x"], {}, outcome, site="site", by_site=True)
    names = [str(site) for site in range(sites.max() + 1)]
    return Cohort(layout, np.arange(1, len(x) + 1), {"x": x}, y, sites=sites, site_names=names)


def _network(kind: str, count: int, rng: np.random.Generator) -> tuple[Cohort, Cohort]:
    """As it is seen, and as it would be without censoring."""
    is_large = rng.random(count) < 0.25
    sizes = np.where(is_large, rng.integers(60, 150, count), rng.integers(2, 20, count))
    sites = np.repeat(np.arange(count), sizes)
    x, shift = rng.normal(size=len(sites)), rng.normal(0, 0.4, count)[sites]
    is_large = is_large[sites]
    linear = np.where(is_large, 2.2, 0.6) * x + shift
    if kind == "time":
        event, lost = rng.exponential(1.4 * np.exp(-linear)), rng.exponential(3.0, len(x))
        seen = follow_up(np.minimum(event, lost), (event <= lost).astype(np.int64))
        outcome = TimeToEvent.of(seen, HORIZON)
        whole = follow_up(event, np.ones(len(x), dtype=np.int64))
        return _cohort(outcome, x, seen, sites), _cohort(outcome, x, whole, sites)
    if kind == "number":
        cohort = _cohort(Numeric([], []), x, linear + rng.normal(size=len(x)), sites)
    else:
        ill = rng.random(len(x)) < expit(linear)
        cohort = _cohort(Classes(["well", "ill"], [1]), x, ill.astype(np.int64), sites)
    return cohort, cohort


def new_site_coverage(
    kind: str, holds_at: str, repeats: int, sites: int = 100, **blocks: Any
) -> Iterator[Found]:
    """The true coverage on each side, as a mean over new sites; and last, what a study
    measures of the selected, which under censoring rests on weights.
    """
    study, shares, measured = _study(kind, holds_at, **blocks), {}, []
    for seed in range(repeats):
        seen, whole = _network(kind, sites, np.random.default_rng(seed))
        tested = sample_test(seen, study.test_choice, seed)
        drawn = replace(seen, layout=replace(seen.layout, by_site=study.conformal.by_site))
        answered = fit(study, drawn, seed, tested).answer_test()
        truth, selected = whole.take(tested.test), answered.sides.selected
        assert truth.sites is not None
        hits = {"": answered.own.covers(truth.labels)}
        if kind == "time":
            hits[", bound"] = truth.outcomes["time"] >= answered.further["lower"]
        for side, rows in {"selected": selected, "the rest": ~selected}.items():
            patients = np.bincount(truth.sites[rows])
            for suffix, hit in hits.items():
                each = (
                    np.bincount(truth.sites[rows], hit[rows])[patients > 0] / patients[patients > 0]
                )
                shares.setdefault(side + suffix, []).append(each.mean() if len(each) else np.nan)
        counts = PatientTallies.from_answers(answered, seen).counts(breakdowns(seen, []))
        measured.append(coverage_table(counts, seen.outcome)["coverage"].iloc[0])
    yield from (_found(name, values) for name, values in shares.items())
    yield _found("selected, as measured", measured)


def range_coverage(sites: int, repeats: int) -> Iterator[Found]:
    """How often a new site's true value lies in the range that is pooled from that many."""
    study, outcome = _study("classes", "same_sites"), Classes(["well", "ill"], [1])
    grid = np.random.default_rng(0).normal(size=4000)
    inside: dict[str, list[float]] = {}
    for seed in range(repeats):
        rng = np.random.default_rng([seed, sites])
        codes = np.repeat(np.arange(sites), rng.integers(60, 300, sites))
        shifts, slopes = rng.normal(0, 0.4, sites + 50), rng.normal(1.5, 0.3, sites + 50)
        x = rng.normal(size=len(codes))
        y = rng.random(len(x)) < expit(shifts[codes] + slopes[codes] * x)
        own = rng.normal(size=1500)
        ill = (rng.random(1500) < expit(1.5 * own)).astype(np.int64)
        source = _cohort(outcome, own, ill, np.arange(1500))
        model = fit(study, replace(source, sites=None), seed).model
        patients = model.scorer.score(_cohort(outcome, x, y.astype(np.int64), codes))
        answered = model.answer(patients, np.ones(len(x), dtype=bool))
        new = model.scorer.score(
            _cohort(outcome, grid, np.zeros(4000, dtype=np.int64), np.zeros(4000, dtype=np.int64))
        )
        keep = model.answer(new, np.ones(4000, dtype=bool)).own.keep
        chance = expit(shifts[sites:, None] + slopes[sites:, None] * grid)
        covered = chance * keep[:, 1] + (1 - chance) * keep[:, 0]
        true = {
            "O:E": chance.mean(axis=1) / new.risk.mean(),
            "calibration slope": slopes[sites:]
            / np.polyfit(grid, np.log(new.risk / (1 - new.risk)), 1)[0],
            "coverage: selected": covered[:, new.risk >= 0.5].mean(axis=1),
        }
        whole = Evaluation.of_answers(study, model, answered)
        for row in pooled_rows(
            part_rows(whole, dict(whole.sites())), sites, 1 - ALPHA
        ).itertuples():
            if (values := true.get(row.measure)) is not None:
                within = (row.new_site_low <= values) & (values <= row.new_site_high)
                inside.setdefault(row.measure, []).append(within.mean())
    yield from (_found(name, values) for name, values in inside.items())


def unequal_range_coverage(sites: int, repeats: int) -> Found:
    """The same for coverage, where half the sites have under 20 patients and are covered less."""
    inside = []
    for seed in range(repeats):
        rng = np.random.default_rng([seed, sites])
        sizes = np.ceil(rng.lognormal(3, 1, sites + 200)).astype(np.int64)
        true = expit(rng.normal(3, 0.4, len(sizes)) - (sizes < 20))
        seen = {"value": rng.binomial(sizes, true) / sizes, "n": sizes, "effective_n": sizes}
        rows = pd.DataFrame(seen)[:sites].assign(measure="coverage: all", events=np.nan)
        low, high = pooled_rows(rows, sites, 1 - ALPHA).loc[0, ["new_site_low", "new_site_high"]]
        inside.append(((low <= true[sites:]) & (true[sites:] <= high)).mean())
    return _found("coverage, with small sites covered less", inside)


def simulated_range_coverage(
    sites: int, sizes: range, mean_slope: float, spread: float, repeats: int
) -> Iterator[Found]:
    """Of a model whose intercept and slope each vary by `spread` from site to site."""
    inside: dict[str, list[float]] = {"O:E": [], "calibration slope": []}
    grid = np.random.default_rng(0).normal(-1, 1.3, 2000)
    for seed in range(repeats):
        rng, rows = np.random.default_rng([seed, sites]), []
        shifts, slopes = rng.normal([[0], [mean_slope]], spread, (2, sites + 100))
        for shift, slope in zip(shifts[:sites], slopes[:sites], strict=True):
            odds = rng.normal(-1, 1.3, rng.choice(sizes))
            ill = rng.random(len(odds)) < expit(shift + slope * odds)
            found = binary.of_site(expit(odds), ill, True).for_pooling
            rows += [(name, len(odds), ill.sum(), *found[name]) for name in inside]
        table = pd.DataFrame(rows, columns=["measure", "n", "events", "for_pooling", "se"])
        ratios = expit(shifts[:, None] + slopes[:, None] * grid).mean(axis=1) / expit(grid).mean()
        for row in pooled_rows(table, sites, 1 - ALPHA).itertuples():
            true = (ratios if row.measure == "O:E" else slopes)[sites:]
            inside[row.measure].append(
                ((row.new_site_low <= true) & (true <= row.new_site_high)).mean()
            )
    yield from (_found(name, values) for name, values in inside.items())


def main(repeats: int) -> bool:
    passed = True
    cases: list[tuple[str, dict[str, Any]]] = [(kind, {}) for kind in KEYS]
    cases += [("classes", {"sites": 20, "split": {"folds": 5}}), ("number", {"sites": 40})]
    for kind, blocks in cases:
        for holds_at in ("new_site", "same_sites"):
            *groups, measured = new_site_coverage(kind, holds_at, repeats, **blocks)
            holds = all(group.holds for group in groups)
            passed &= holds == (holds_at == "new_site")
            title = f"{kind} {blocks}: {holds_at} {'holds' if holds else 'fails'}"
            print(title, *groups, measured, sep="\n  ")
    for sites in (5, 30):
        ranges = [*range_coverage(sites, repeats // 2), unequal_range_coverage(sites, repeats)]
        print(f"The 95% range from {sites} sites", *ranges, sep="\n  ")
    for (sites, sizes), (slope, spread) in product(NETWORKS.items(), SLOPES_AND_SPREADS):
        ranges = simulated_range_coverage(
            sites, sizes, slope, spread, max(repeats * 4 // sites, 20)
        )
        title = f"The 95% range from {sites} sites that differ by {spread} about a slope of {slope}"
        print(title, *ranges, sep="\n  ")
    return passed


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 200))
