"""A resize of a source with holes. The separable passes sweep over a few rows twice, and see one side of it each time:

    share = reduce(1 where a sample is valid, else 0)
    output = reduce(the sample where it is valid, else nothing) / share, or a hole if the share is too small

Filters with negative weights cannot be renormalised. They refine a linear result, wherever their taps have no hole.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from ...model.dtypes import DType
from ...specs.arguments import ScratchRows
from ...specs.resize.holes import SHARED_ROWS, Holed, Nodata
from ...specs.resize.reducers import Reduction
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import minimum, where
from ..output import Output, OutputRow
from ..tensors import Place, TensorView
from .arithmetic import arithmetic_of, settled
from .reducers import neutral
from .walk import Sweep


class Masks:
    """Those of the source and the destination. Their slots follow those of the destination and the operands."""

    def __init__(self, src: TensorView, output: Output) -> None:
        self._src, self._dst = src, output.dst
        self._first = 1 + sum([len(post_op.operands) for post_op in output.spec.post_ops])

    def of_src(self, element: Pointer) -> Pointer:
        return self._flag(self._src, element, self._first)

    def store(self, row: Pointer, x: Span, is_hole: Value) -> None:
        """For a row of the destination."""
        flags = self._flag(self._dst, row, self._first + 1)
        self._dst.store(flags, replace(x, streamed=False), is_hole.cast(DType.U8))

    def _flag(self, view: TensorView, element: Pointer, after_dst: int) -> Pointer:
        k, slot = view.k, self._dst.strides.slot
        with k.at_entry():
            slot += after_dst
        return view.in_mask(element, slot)


class _Holes:
    """What tells a hole, and what becomes of one."""

    def __init__(self, whole: Sweep, output: Output) -> None:
        assert isinstance(whole.spec.source_stage, Holed)
        self.stage, self.src, self.arithmetic = whole.spec.source_stage, whole.src, arithmetic_of(whole.spec)
        self.masks = Masks(whole.src, output) if self.stage.masked else None
        constants = output.k.table(output.arguments.constants, DType.F64) + len(output.constants)
        self.filling, self.least_share = (constants[each].cast(self.arithmetic.row_dtype) for each in range(2))

    def load(self, row: Pointer, x: Span) -> tuple[Value, Value]:
        """Samples as row values, and which of them are holes."""
        samples = self.arithmetic.decode(self.src.load(row, x))
        is_hole = samples != samples if self.stage.nodata is Nodata.NAN else samples == self.filling
        if not self.masks:
            return samples, is_hole
        is_masked = self.src.load(self.masks.of_src(row), x) != 0
        return samples, is_masked if self.stage.nodata is Nodata.NONE else is_masked | is_hole

    def settle(self, value: Value) -> Value:
        return settled(value) if self.src.dtype.is_byte and value.dtype is DType.F64 else value


class _Side(TensorView):
    """The source as one sweep sees it. `seen` takes samples, and which of them are holes."""

    def __init__(self, holes: _Holes, seen: Callable[[Value, Value], Value]) -> None:
        super().__init__(holes.src.k, holes.src.strides, holes.src.dtype)
        self._holes, self._seen = holes, seen

    def load(self, row: Pointer, x: Span) -> Value:
        return self._seen(*self._holes.load(row, x))


@dataclass(eq=False)
class _Row(OutputRow):
    holes: _Holes
    #: Those of its outputs.
    shares: Pointer

    def pixel(self, number: Value, channels: Value | int) -> Self:
        return replace(super().pixel(number, channels), shares=self.shares + number * channels)


class _Shares(_Row):
    def after_post_ops(self, x: Span, value: Value) -> Value:
        return value

    def store(self, x: Span, result: Value) -> None:
        self.shares[x] = result


class _Renormalised(_Row):
    def after_post_ops(self, x: Span, value: Value) -> Value:
        holes = self.holes
        if holes.arithmetic.spec.reduction is Reduction.SUM:
            value = holes.settle(value / self.shares[x])
        result = super().after_post_ops(x, value)
        return where(self._is_hole(x), holes.filling.cast(result.dtype), result)

    def store(self, x: Span, result: Value) -> None:
        if self.holes.masks:
            self.holes.masks.store(self.sink.first, x, self._is_hole(x))
        super().store(x, result)

    def _is_hole(self, x: Span) -> Value:
        return self.shares[x] <= self.holes.least_share


class _Refined(_Row):
    def after_post_ops(self, x: Span, value: Value) -> Value:
        result = convert(super().after_post_ops(x, self.holes.settle(value)), self.sink.spec.dtype)
        return where(value != value, self.sink[x], result)


def sweeps(whole: Sweep, output: Output, shares: ScratchRows[Value]) -> Iterator[Sweep]:
    """Those that take the place of the one that a source without holes would need."""
    k, holes, (spec, patch, *_) = output.k, _Holes(whole, output), whole
    dtype, tile = holes.arithmetic.row_dtype, patch.tile

    def sweep(kind: type[_Row], top: Value, bottom: Value, seen: Callable[[Value, Value], Value]) -> Sweep:
        def row(place: Place, pixels: Value, run: Value | int) -> OutputRow:
            plain = output.row(place, pixels, run)
            skipped = (place.h - top) * shares.pitch + (place.c - patch.channel) * tile.dst_pixels
            return kind(plain.sink, plain.operands, holes, k.scratch(shares.offset, dtype) + skipped)

        return Sweep(spec, patch._replace(top=top, bottom=bottom), _Side(holes, seen), row)

    if holes.stage.refines:
        yield sweep(_Refined, patch.top, patch.bottom, lambda samples, is_hole: where(is_hole, math.nan, samples))
        return
    one, nothing = k.constant(1, dtype), neutral(holes.arithmetic, k)
    of_shares = replace(spec, reduction=Reduction.SUM, masks_zeros=False)
    for top in k.nonempty_loop(patch.top, patch.bottom, SHARED_ROWS):
        bottom = minimum(top + SHARED_ROWS, patch.bottom)
        yield sweep(_Shares, top, bottom, lambda _, is_hole: where(is_hole, 0, one))._replace(spec=of_shares)
        yield sweep(_Renormalised, top, bottom, lambda samples, is_hole: where(is_hole, nothing, samples))
