"""How a call interpolates, and the array that its taps then read."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...functional.coefficients import coefficients
from ...functional.spline_sampling import at_matrix
from ...model.borders import SCIPY_MODES, Border
from ...model.dtypes import Array, DType, parse_dtype, working_float
from ...model.prefilter import Prefilter
from ...pd import memo
from .._shared.fill import parse_fill
from .arguments import written
from .batches import batches

# SciPy truncates to bool, so that its rounding errors decide where all samples are true. Ours do not.
_NEARLY_ONE = 1 - 2.0**-16
# From this degree on, the coefficients of a volume can be a hundred times its samples, and float32 loses too much.
_STEEP_DEGREE = 4


def dtype_of(array: Array) -> DType:
    return parse_dtype("dtype", array.dtype)


class Spline(NamedTuple):
    order: int
    mode: str
    cval: complex
    prefilter: bool

    @property
    def prefilters(self) -> bool:
        return self.prefilter and self.order > 1

    @property
    def interpolates(self) -> bool:
        """Whether a whole position gives its sample."""
        return self.prefilter or self.order < 2

    @property
    def border(self) -> Border:
        return SCIPY_MODES[self.mode][0]

    def weighed(self, src: Array, dst: Array, axes: Sequence[int]) -> tuple[Array, int]:
        """What the taps read, and its margin."""
        if not self.prefilters:
            return src, 0
        is_steep = self.order >= _STEEP_DEGREE and len(axes) == 3 and dst.itemsize > 1
        dtype, fill = DType.F64 if is_steep else working_float(dtype_of(src), dtype_of(dst)), 0.0
        if self.border is Border.CONSTANT:
            # SciPy pads in the source's type.
            with np.errstate(all="ignore"):
                fill = float(np.array(self.cval).astype(src.dtype))
        prefilter = prefilter_of(self.order, self.border, dtype, math.nan if fill != fill else fill)
        return coefficients(src, prefilter, tuple(axes)), prefilter.margin

    def sample(
        self,
        weighed: Array,
        margin: int,
        dst: Array,
        axes: Sequence[int],
        matrix: Array,
        offset: Array,
        before: Array | None = None,
    ) -> None:
        """At `matrix @ (index + before) + offset` along `axes`."""
        options = self.order, self.mode, self.cval.real
        for source, result, letters in batches(weighed, dst, axes, wants_planes=True):
            at_matrix(source, matrix, offset, result, *options, before=before, margin=margin, layout=letters)

    def fill(self, dst: Array) -> None:
        with np.errstate(over="ignore"):
            dst[...] = parse_fill("cval", self.cval, dtype_of(dst))

    def real_parts(self, src: Array, output: Array, *inputs: Array) -> Iterator[tuple["Spline", Array, Array]]:
        """The spline, the source and the destination of each call that the engines have to make."""
        if not output.size:
            return
        with written(output, src, *inputs) as dst:
            if src.dtype.kind == "c":
                yield from self._replace(cval=self.cval.real).real_parts(src.real, dst.real)
                yield from self._replace(cval=self.cval.imag).real_parts(src.imag, dst.imag)
            elif not src.size:
                self.fill(dst)
            elif dst.dtype == bool and (self.order or src.dtype != bool or self.cval not in (0, 1)):
                yield self, src, (values := np.empty(dst.shape, working_float(dtype_of(src)).numpy))
                np.greater_equal(np.abs(values, values), _NEARLY_ONE, dst)
            else:
                yield self, src, dst


@memo.kinds
def prefilter_of(order: int, border: Border, dtype: DType, fill: float = 0.0) -> Prefilter:
    return Prefilter(order, border, (fill,), dtype)
