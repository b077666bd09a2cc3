"""A model in service: false alarms and delays, the verdict's size and power, and false stops."""

import sys
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from selcp.conformal.coverage_test import verdict
from selcp.conformal.pvalues import p_values
from selcp.monitoring.alarms import Stream, watch
from selcp.monitoring.shift import FALSE_SHIFTS, compare
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import kish_size
from selcp.numerics.summary import summarise
from selcp.numerics.uncertainty import exact_interval

ALPHA = 0.1
STREAMS = 4
STREAM_LENGTH = 2000
Draw = Callable[[np.random.Generator, int], Floats]
# A figure's name, its value, and the range that is promised for it.
Figure = tuple[str, float, float, float]

COLUMNS: dict[str, Draw] = {
    "weight": lambda rng, n: rng.lognormal(4.3, 0.2, n),
    "glucose": lambda rng, n: rng.lognormal(4.7, 0.3, n).round(),
    "size": lambda rng, n: 5 * np.ceil(rng.lognormal(3.2, 0.45, n) / 5),
    "fraction": lambda rng, n: rng.beta(2, 2, n) * (rng.random(n) < 0.8),
    "nodes": lambda rng, n: rng.negative_binomial(0.4, 0.15, n).astype(float),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.7, np.nan, rng.normal(size=n)),
    "rare flag": lambda rng, n: (rng.random(n) < 0.03).astype(float),
    "category": lambda rng, n: rng.geometric(0.3, n).astype(float),
}
UNIT_CHANGES = [("weight", 2.2), ("glucose", 1 / 18), ("size", 0.1), ("fraction", 100)]


def _risen(coverage: float) -> float:
    """How far normal scores must rise for the ideal cut-off to cover this share."""
    return float(ndtri(1 - ALPHA) - ndtri(coverage))


def monitor_figures(repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(0)

    def stream(references: int, rise: float, before: int = 0, digits: int = 9) -> Stream:
        scores = rng.normal(size=STREAM_LENGTH)
        scores[before:] += rise
        known, draws = rng.normal(size=references), rng.random(STREAM_LENGTH)
        return Stream("", known.round(digits), scores.round(digits), draws, undated)

    def patients_at_alarm(streams: list[Stream]) -> float:
        """As a check reports it, which is to the next tenth patient. NaN if there is none."""
        table = watch(streams)
        return float(table["patients"][table["alarm"]].min())

    undated = np.full(STREAM_LENGTH, np.datetime64("NaT"), "datetime64[D]")
    idle = [Stream("", *[np.empty(0)] * 4)] * (STREAMS - 1)
    for name, digits in {"continuous": 9, "tied": 0}.items():
        alarms = [
            patients_at_alarm([stream(200, 0, 0, digits) for _ in range(STREAMS)])
            for _ in range(repeats)
        ]
        yield f"monitor, {name} scores: false alarms", float(np.isfinite(alarms).mean()), 0, 0.05
    for references, before in [(200, 0), (50, 0), (20, 0), (200, 500)]:
        for coverage in (0.7, 0.8):
            rise = _risen(coverage)
            alarms = [
                patients_at_alarm([stream(references, rise, before), *idle]) for _ in range(repeats)
            ]
            delays = [at - before for at in alarms if at > before]
            title = f"monitor, {references} references, {coverage:.0%} from patient {before + 1}"
            yield f"{title}: caught", len(delays) / repeats, 0, 1
            if delays:
                yield f"{title}: median delay", float(np.median(delays)), 0, np.inf


def verdict_figures(repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(1)

    def word(share: float, patients: float, references: float, groups: int) -> str:
        low, _ = exact_interval(np.array(share * patients), np.array(patients))
        return verdict(share, float(low), patients, references, ALPHA, groups).word

    def sound(references: int, patients: int, groups: int, weighted: bool) -> str:
        # Weights of 0 and 2: half of the labels are lost at random, and the rest stand in.
        theirs, ours = (
            rng.choice([0.0, 2.0], count) if weighted else np.ones(count)
            for count in (references, patients)
        )
        scores = rng.random(references), rng.random(patients)
        hits = p_values(*scores, weights=theirs, own_weight=1.0 + weighted) > ALPHA
        return word(np.average(hits, weights=ours), kish_size(ours), kish_size(theirs), groups)

    for references, patients in [(19, 2000), (49, 50), (200, 200), (199, 5000), (5000, 200)]:
        for groups, weighted in [(1, False), (4, False), (1, True)]:
            if weighted and references < 100:
                continue
            words = np.array(
                [
                    [sound(references, patients, groups, weighted) for _ in range(groups)]
                    for _ in range(repeats)
                ]
            )
            title = f"verdict, {references} references, {patients} patients, {groups} groups"
            title += ", half unknown" if weighted else ""
            yield f"{title}: a sound model fails", (words == "fails").any(axis=1).mean(), 0, 0.05
            yield f"{title}: a sound group holds", (words == "holds").mean(), 0, 1
    for patients, coverage, groups in [
        (200, 0.75, 1),
        (200, 0.75, 4),
        (200, 0.84, 4),
        (30, 0.84, 4),
    ]:
        shares = rng.binomial(patients, coverage, repeats) / patients
        words = np.array([word(share, patients, 200, groups) for share in shares])
        title = f"verdict, 200 references, {patients} patients at {coverage:.0%}, {groups} groups"
        yield f"{title}: fails", (words == "fails").mean(), 0.9 if coverage == 0.75 else 0, 1
        yield f"{title}: holds", (words == "holds").mean(), 0, 0.05


def shift_figures(repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(2)
    for known, batch in [(20, 20), (100, 20), (100, 500), (2000, 50)]:
        stops, shifts = [], []
        for _ in range(repeats):
            found = [
                compare(
                    summarise(draw(rng, known), name == "category"), draw(rng, batch), len(COLUMNS)
                )
                for name, draw in COLUMNS.items()
            ]
            stops.append(any(shift.is_out_of_range for shift in found))
            shifts.append(any(shift.is_clear for shift in found))
        title = f"shift, {known} known, batches of {batch}"
        yield f"{title}: false stops", float(np.mean(stops)), 0, 0.001
        yield f"{title}: false shifts", float(np.mean(shifts)), 0, FALSE_SHIFTS
    for name, factor in UNIT_CHANGES:
        for strays in (0, 2):
            factors = np.where(np.arange(20) < strays, 1, factor)
            draw = COLUMNS[name]
            stops = [
                compare(summarise(draw(rng, 200)), draw(rng, 20) * factors, 9).is_out_of_range
                for _ in range(repeats)
            ]
            title = f"shift, {name} times {factor:.3g} in 20 rows, {strays} of them stray"
            yield f"{title}: stopped", float(np.mean(stops)), 0, 1


def report(simulations: list[Callable[[int], Iterator[Figure]]], repeats: int) -> int:
    """Print each figure, and give the exit status."""
    broken = False
    for figures in simulations:
        for name, value, least, most in figures(repeats):
            promised = min(max(value, least), most)
            # Beyond three Monte Carlo errors of the promise.
            is_broken = (value - promised) ** 2 > 9 * abs(promised * (1 - promised)) / repeats
            broken |= is_broken
            print(f"{value:8.4f}  {name}{'  BROKEN' if is_broken else ''}", flush=True)
    return int(broken)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    sys.exit(report([monitor_figures, verdict_figures, shift_figures], count))
