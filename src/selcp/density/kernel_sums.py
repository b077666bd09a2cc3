"""`log sum_i exp(-|query - point_i|^2 / 2)`, in linear time for one or two dimensions.

A tree cuts the points into boxes. A query sums its own box, then only the boxes that could still
change its total. A crowded box is summed through a grid: a Gaussian is the convolution of two
narrower ones, so points are spread onto the grid and queries are read off it. Every term is
positive, so the error is relative, in the tails too. Lengths are in bandwidths.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from selcp.numerics.arrays import Floats, Ints, row_blocks

SMALL = 1_000  # with this few points, a tree costs more than it saves
FEW = 96  # points in a box, or queries of it, below which the direct sum beats the grid
BOX_SIDE = 20.0
ZONE_SIDE = 32.0  # with BOX_SIDE, keeps the smallest term, exp(-676), above underflow
GRID_STEP = 0.4  # with GRID_MARGIN, gives a relative error near 1e-13
GRID_MARGIN = 4.0
LOG_NEGLIGIBLE = np.log(1e-8)
CHUNK_CELLS = 2**16  # temporaries stay in the processor's cache
_RUN = GRID_STEP * (np.arange(8) - 3.5)


def squared_distances(queries: Floats, points: Floats) -> Floats:
    total = np.square(queries[:, 0, None] - points[:, 0])
    for axis in range(1, points.shape[1]):
        gap = queries[:, axis, None] - points[:, axis]
        total += np.square(gap, out=gap)
    return np.asarray(total)


def _direct(queries: Floats, points: Floats) -> Floats:
    sums = np.empty(len(queries))
    for chunk in row_blocks(len(queries), len(points), CHUNK_CELLS):
        terms = squared_distances(queries[chunk], points)
        nearest = terms.min(axis=1)
        terms -= nearest[:, None]
        terms *= -0.5
        np.maximum(terms, -60.0, out=terms)  # exp is many times slower where it underflows
        sums[chunk] = np.log(np.exp(terms, out=terms).sum(axis=1)) - 0.5 * nearest
    return sums


def _half_kernels(points: Floats, centres: list[Floats]) -> list[Floats]:
    """`exp(-(point - node)^2)` along each axis, with a row for each node.

    The nodes lie in runs about `centres`. The kernel is a factor for the run times one for the
    place in it, so few exponentials are taken: without AVX-512 they were most of the time.
    """
    kernels = []
    for along, middles in zip(points.T, centres, strict=True):
        of_run = np.exp(-np.square(along - middles[:, None]))
        kernel = of_run[:, None] * np.exp(2 * _RUN[:, None] * along)
        kernel *= np.exp(-_RUN * (2 * middles[:, None] + _RUN))[:, :, None]
        kernels.append(kernel.reshape(-1, len(along)))
    return kernels if len(kernels) == 2 else [*kernels, np.ones((1, len(points)))]


def _through_grid(queries: Floats, points: Floats, offset: Floats) -> Floats:
    """The sum for centred `points` and queries near `offset`.

    Moving the queries back by `offset` only reweights the points, so one small grid serves
    queries at any distance.
    """
    near = queries - offset
    tilt = points @ offset
    weights = np.exp(tilt - tilt.max())
    first = (points.min(axis=0) + near.min(axis=0)) / 2 - GRID_MARGIN
    last = (points.max(axis=0) + near.max(axis=0)) / 2 + GRID_MARGIN
    stride = len(_RUN) * GRID_STEP
    centres = [
        np.arange(a, b + GRID_STEP, stride) - _RUN[0] for a, b in zip(first, last, strict=True)
    ]
    width, grid = 2 * len(_RUN) * len(centres[0]), np.zeros(())
    for chunk in row_blocks(len(points), width, CHUNK_CELLS):
        across, down = _half_kernels(points[chunk], centres)
        down *= weights[chunk]
        grid = grid + across @ down.T
    sums = np.empty(len(queries))
    for chunk in row_blocks(len(queries), width, CHUNK_CELLS):
        across, down = _half_kernels(near[chunk], centres)
        sums[chunk] = np.einsum("ij,ij->j", grid.T @ across, down)
    quadrature = len(centres) * np.log(GRID_STEP / np.sqrt(np.pi / 2))
    return np.asarray(np.log(sums) + quadrature + tilt.max() - (near + offset / 2) @ offset)


@dataclass
class _Box:
    low: Floats
    high: Floats
    points: Floats | None = None
    axis: int = 0
    cut: float = 0.0
    halves: list["_Box"] = field(default_factory=list)

    @classmethod
    def around(cls, points: Floats) -> "_Box":
        low, high = points.min(axis=0), points.max(axis=0)
        axis = int(np.argmax(high - low))
        if len(points) <= FEW or high[axis] - low[axis] <= BOX_SIDE:
            return cls(low, high, points)
        along = points[:, axis]
        sample = np.sort(along[:: 1 + len(along) // 512])
        start, stop = sample[len(sample) // 10], sample[-1 - len(sample) // 10]
        cut = (start + stop) / 2
        if stop - start < 0.9 * BOX_SIDE:  # peel a tail off, so that the bulk stays in one box
            reach = 0.48 * BOX_SIDE
            cut += reach if high[axis] > cut + reach else -reach
        below = along <= cut
        if below.all() or not below.any():  # so far out that floats are coarser than a box
            below = along < high[axis]
        halves = [cls.around(np.asfortranarray(points[part])) for part in (below, ~below)]
        return cls(low, high, None, axis, cut, halves)

    @cached_property
    def count(self) -> int:
        return sum(half.count for half in self.halves) or len(cast(Floats, self.points))

    @cached_property
    def leaves(self) -> int:
        return sum(half.leaves for half in self.halves) or 1

    def log_sums(self, queries: Floats) -> Floats:
        points = cast(Floats, self.points)
        if min(len(points), len(queries)) <= FEW:
            return _direct(queries, points)
        centre = (self.low + self.high) / 2
        zones = np.round((queries - centre) / ZONE_SIDE)
        order = np.lexsort(zones.T)
        starts = np.flatnonzero(np.diff(zones[order], axis=0).any(axis=1)) + 1
        sums = np.empty(len(queries))
        for members in np.split(order, starts):
            offset = zones[members[0]] * ZONE_SIDE
            sums[members] = (
                _direct(queries[members], points)
                if len(members) <= FEW or np.abs(offset).max() > 1e9
                else _through_grid(queries[members] - centre, points - centre, offset)
            )
        return sums

    def log_sums_outside(self, queries: Floats, reach: Floats) -> Floats:
        """For queries beyond the box, which need only the points within their `reach`.

        Those that face the same side share a thin slice of the points, and so a smaller grid.
        """
        points = cast(Floats, self.points)
        if len(points) <= FEW or len(points) * len(queries) <= CHUNK_CELLS:
            return _direct(queries, points)
        faces = np.hstack([self.low - queries, queries - self.high]).argmax(axis=1)
        sums = np.full(len(queries), -np.inf)
        for face in np.unique(faces):
            members, (is_above, axis) = faces == face, divmod(face, len(self.low))
            sign = 1 if is_above else -1
            edge = (sign * queries[members, axis] - reach[members]).min()
            if len(near := points[sign * points[:, axis] >= edge]):
                sums[members] = _Box(near.min(axis=0), near.max(axis=0), near).log_sums(
                    queries[members]
                )
        return sums


class KernelSums:
    def __init__(self, points: Floats) -> None:
        self._points = np.asfortranarray(points)
        use_tree = len(points) > SMALL and points.shape[1] <= 2
        self._root = _Box.around(self._points) if use_tree else None

    def log_sums(self, queries: Floats) -> Floats:
        if self._root is None:
            return _direct(queries, self._points)
        totals = np.full(len(queries), -np.inf)
        home = np.zeros(len(queries), dtype=np.int64)
        leaves = self._root.leaves

        def sum_own_box(box: _Box, active: Ints) -> None:
            if not len(active):
                return
            if box.halves:
                below = queries[active, box.axis] <= box.cut
                sum_own_box(box.halves[0], active[below])
                sum_own_box(box.halves[1], active[~below])
            else:
                totals[active], home[active] = box.log_sums(queries[active]), id(box)

        def add_other_boxes(box: _Box, active: Ints) -> None:
            active = active[home[active] != id(box)]
            # Each box may leave out its share of what is negligible.
            slack = np.log(min(box.count * leaves, len(self._points))) - LOG_NEGLIGIBLE
            squared_gap = np.zeros(len(active))
            for along, low, high in zip(queries.T, box.low, box.high, strict=True):
                place = along[active]
                squared_gap += np.square(place - np.minimum(np.maximum(place, low), high))
            active = active[slack - squared_gap / 2 >= totals[active]]
            if not len(active):
                return
            for half in box.halves:
                add_other_boxes(half, active)
            if not box.halves:
                reach = np.sqrt(2 * (slack - totals[active]))
                found = box.log_sums_outside(queries[active], reach)
                totals[active] = np.logaddexp(totals[active], found)

        everyone = np.arange(len(queries))
        sum_own_box(self._root, everyone)
        add_other_boxes(self._root, everyone)
        return totals
