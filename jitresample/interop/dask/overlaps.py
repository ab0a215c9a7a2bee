"""Which boxes of the source a warped box meets. The axes are the sampled ones, in the array's order."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.borders import Border
from ...model.dtypes import Array

# Far more than rounding moves a position by: in pixels, and as a share of the terms that it is summed from.
_SLACK, _RELATIVE_SLACK = 2.0**-10, 2.0**-40
_PAIRS_OF_EDGES = np.array(list(itertools.combinations(range(6), 2))).T


class Reading(NamedTuple):
    """Output `o` reads the samples within `reach` of `linear @ o + shift`."""

    linear: Array
    shift: Array
    reach: Array
    #: A warped box and an upright one are apart just if they are apart along one of these directions.
    normals: Array

    @staticmethod
    def of(matrix: Array, reach: Array) -> "Reading":
        """Both have x first."""
        rank = len(reach)
        linear = matrix[:rank, :rank][::-1, ::-1]
        edges = np.concatenate([linear.T, np.eye(rank)])
        normals = edges[:, ::-1] * (1, -1) if rank == 2 else np.cross(*edges[_PAIRS_OF_EDGES])
        return Reading(linear, matrix[:rank, rank][::-1], reach[::-1], normals)

    def meets(
        self, outputs: Sequence[slice], spans: Sequence[Sequence[slice]], whole: Sequence[int], border: Border
    ) -> Array:
        """Whether the outputs read each box that has one of the `spans` along each axis."""
        firsts, lasts = np.array([(span.start, span.stop - 1) for span in outputs]).T
        centre, edges = self.linear @ ((firsts + lasts) / 2) + self.shift, self.linear * ((lasts - firsts) / 2)
        reach = self.reach + _SLACK + _RELATIVE_SLACK * (np.abs(self.linear) @ lasts + np.abs(self.shift))
        radii = np.abs(edges).sum(axis=1) + reach
        # Along each normal: how far the centres of the two boxes are apart, and how far they may be.
        distance, limit = 0.0, np.abs(self.normals @ edges).sum(axis=1)
        for axis, (along, normal) in enumerate(zip(spans, self.normals.T, strict=True)):
            taps = centre[axis] - radii[axis], centre[axis] + radii[axis]
            ends = np.array([_taps_of(span, *taps, reach[axis], whole[axis], border) for span in along])
            low, high = ends.T.reshape(2, -1, *[1] * (len(spans) - axis))
            distance = distance + normal * ((low + high) / 2 - centre[axis])
            limit = limit + np.abs(normal) * ((high - low) / 2 + reach[axis])
        met: Array = (np.abs(distance) <= limit).all(axis=-1)
        return met


def _taps_of(span: slice, low: float, high: float, reach: float, length: int, border: Border) -> tuple[float, float]:
    """Bounds on the taps from `low` to `high` that read a span. Outside the source they are generous."""
    first, last = span.start, span.stop - 1
    if border is Border.CONSTANT:
        return first, last
    below, above = -low, high - (length - 1)
    # How deep in the source the taps beyond each end read, and how deep the span begins.
    depths = (reach, reach) if border is Border.REPLICATE else (below, above)
    begins = (length - 1 - last, first) if border is Border.WRAP else (first, length - 1 - last)
    return (
        low if below > 0 and begins[0] <= depths[0] else first,
        high if above > 0 and begins[1] <= depths[1] else last,
    )
