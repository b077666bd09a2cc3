"""Sharing patients between training, calibration and testing.

A patient stays in one part. So does a site, if sites are the unit: shares and counts are then of
sites.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from selcp.answers.patients import patient_folds
from selcp.cohort.cohort import CALIBRATION, FOLDS, PARTS, REST, TEST, TRAIN, Cohort
from selcp.conformal.ranks import share_of
from selcp.errors import InputError
from selcp.files.parquet import codes_of, read_parquet
from selcp.names import listing, one_for_each
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.draws import random_visit
from selcp.numerics.sampling import sample_by_label, stratified_sample
from selcp.study import blocks

HELD_OUT_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """Each row's part. `counted` marks the one row by which a patient calibrates or is counted.

    A row of the part `folds` both trains and calibrates, and has its fold in `folds`.
    """

    parts: Ints
    counted: Mask
    folds: Ints | None = None

    @cached_property
    def train(self) -> Mask:
        return np.asarray((self.parts == TRAIN) | (self.parts == FOLDS))

    @cached_property
    def calibration(self) -> Mask:
        return np.asarray(((self.parts == CALIBRATION) | (self.parts == FOLDS)) & self.counted)

    @cached_property
    def test(self) -> Mask:
        return np.asarray(self.parts == TEST)

    def to_frame(self, cohort: Cohort) -> pd.DataFrame:
        parts = pd.Categorical.from_codes(self.parts, PARTS)
        frame = pd.DataFrame({"row": cohort.rows, "part": parts, "counted": self.counted})
        return frame if self.folds is None else frame.assign(fold=self.folds)

    def without(self, rows: Mask) -> "Split":
        """For a fit that must not see those training rows."""
        return Split(np.where(rows, TEST, self.parts), self.counted)

    @classmethod
    def read(cls, path: Path) -> "Split":
        frame = read_parquet(path)
        folds = frame["fold"].to_numpy() if "fold" in frame else None
        return cls(codes_of(frame["part"], PARTS), frame["counted"].to_numpy(), folds)


def sample_test(cohort: Cohort, choice: blocks.Split, seed: int) -> Split:
    """Marks the test patients, and any other parts that were given; everyone else is `rest`."""
    counted = np.ones(len(cohort), dtype=bool)
    if cohort.has_repeats:
        counted = random_visit(cohort.patients, cohort.keys, seed)
    if not isinstance(choice, blocks.RandomSplit):
        return Split(_checked_given_parts(cohort), counted)
    outcomes = _by_cluster(cohort, counted, cohort.outcomes)
    rng, by_site = np.random.default_rng([seed, TEST]), cohort.whole_sites is not None
    if isinstance(choice.test, dict):
        chosen = sample_by_label(outcomes, _counts_by_label(cohort, choice.test, outcomes), rng)
    else:
        count = tested_of(len(outcomes), choice.test)
        if count >= len(outcomes):
            raise InputError(
                f"split.test asks for {count:,} test {_units(cohort)}, but the cohort has only "
                f"{len(outcomes):,}; lower it, or give a share such as 0.2"
            )
        strata = np.zeros(len(outcomes)) if by_site else cohort.outcome.strata(outcomes)
        chosen = stratified_sample(strata, count, rng)
    parts = np.full(len(outcomes), REST)
    parts[chosen] = TEST
    return Split(parts[cohort.clusters], counted)


def tested_of(count: int, test: float) -> int:
    return share_of(test, count) if test < 1 else int(test)


def trained_of(rest: int, sizes: blocks.DrawnParts) -> int:
    """Negative if `split.calibration` asks for more than there are."""
    return rest - sizes.calibration if sizes.calibration else int((sizes.train or 0) * rest + 1e-9)


def divide_rest(cohort: Cohort, sampled: Split, sizes: blocks.DrawnParts, seed: int) -> Split:
    """A plain random draw, so that calibration patients are exchangeable with new ones."""
    parts = _by_cluster(cohort, sampled.counted, sampled.parts)
    rest = np.random.default_rng([seed, TRAIN]).permutation(np.flatnonzero(parts == REST))
    if sizes.folds:
        dealt = sampled.counted & (sampled.parts == REST)
        if dealt.sum() < 2 * sizes.folds:
            raise InputError(
                f"{dealt.sum()} patients are too few for {sizes.folds} folds; lower split.folds"
            )
        parts[rest] = FOLDS
        folds = patient_folds(cohort, dealt, sizes.folds, seed)
        return Split(parts[cohort.clusters], sampled.counted, 1 + folds)
    if (training := trained_of(len(rest), sizes)) < 0:
        raise InputError(
            f"split.calibration asks for {sizes.calibration:,} {_units(cohort)}, but only "
            f"{len(rest):,} are not tested; lower it"
        )
    parts[rest[:training]], parts[rest[training:]] = TRAIN, CALIBRATION
    return Split(parts[cohort.clusters], sampled.counted)


def held_out_folds(cohort: Cohort, split: Split, seed: int) -> list[Mask]:
    """The split's own folds, or else five of its training patients."""
    if split.folds is None:
        folds = patient_folds(cohort, split.train & split.counted, HELD_OUT_FOLDS, seed)
    else:
        folds = split.folds - 1
    return [folds == fold for fold in range(folds.max() + 1)]


def training_rows(split: Split) -> Mask:
    """For a step that cannot do without them."""
    if split.train.sum() < 2:
        raise InputError(
            f"the split leaves {split.train.sum()} training rows, too few to fit on; lower "
            "split.test, or give more patients to training"
        )
    return split.train


def check_training_classes(cohort: Cohort, split: Split) -> None:
    """For the single run. A replicate that draws no event carries on with a constant model."""
    events = cohort.is_event[split.train]
    if cohort.outcome.classes and len(events) and (events.all() or not events.any()):
        raise InputError(
            f"{'all' if events.all() else 'none'} of the {len(events):,} training rows are "
            f"{cohort.outcome.event_name!r}; give more patients to training, or change the split"
        )


def label_weights(cohort: Cohort, split: Split) -> Floats:
    """`P_test(y) / P_calibration(y)`, which test counts by label fix in advance."""
    tested, others = (
        np.bincount(cohort.outcomes[part & split.counted], minlength=len(cohort.outcome.classes))
        for part in (split.test, ~split.test)
    )
    return np.asarray(tested / tested.sum() / (others / others.sum()))


def _by_cluster(cohort: Cohort, counted: Mask, values: Ints) -> Ints:
    ordered = np.empty(cohort.clusters.max() + 1, dtype=values.dtype)
    ordered[cohort.clusters[counted]] = values[counted]
    return ordered


def _units(cohort: Cohort) -> str:
    return "patients" if cohort.whole_sites is None else "sites"


def _counts_by_label(cohort: Cohort, asked: dict[str, int], labels: Ints) -> Ints:
    classes = cohort.outcome.classes
    counts = one_for_each(classes, asked)
    if counts is None:
        raise InputError(f"split.test needs a count for each of {listing(classes)}, and no others")
    for name, count, has in zip(
        classes, counts, np.bincount(labels, minlength=len(classes)), strict=True
    ):
        if count >= has:
            raise InputError(
                f"split.test asks for {count} of the {has} {name!r} patients; lower it"
            )
    return np.array(counts)


def _checked_given_parts(cohort: Cohort) -> Ints:
    parts = cohort.given_parts
    assert parts is not None
    for name, some in (("test", [TEST]), ("calibration", [CALIBRATION, REST])):
        if not np.isin(parts, some).any():
            raise InputError(
                f"the split leaves no {name} patients; check its column, values or date"
            )
    part_of = np.empty(len(cohort), dtype=parts.dtype)
    part_of[cohort.clusters] = parts
    torn = part_of[cohort.clusters] != parts
    if cohort.sites is not None and cohort.layout.by_site and torn.any():
        raise InputError(
            f"the site {cohort.site_names[cohort.sites[torn.argmax()]]!r} is in two parts of the "
            "split, and conformal.holds_at: new_site needs each site whole; split by site"
        )
    if cohort.ids is not None and torn.any():
        raise InputError(
            f"the patient {cohort.ids[torn.argmax()]!r} is in two parts of the split, which "
            "makes the results optimistic; put all rows of a patient in one part"
        )
    return parts
