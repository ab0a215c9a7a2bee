"""A resize as its planner sees it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...model.pillow_rules import PillowOrder
from ...model.precision import Precision, blends_height_last
from ...specs.resize.decoding import Decoding
from ...specs.resize.reducers import Reduction
from ...specs.stages import Patches, SourceStage
from ..axes import Space
from ..output import Destination
from ..tensors import Tensor
from .taps import AxisTaps, identity


class Arithmetic(NamedTuple):
    """What the options, or a library's rounding, dictate. By default it is the fastest sum that is accurate enough."""

    precision: Precision | None = None
    #: It sets the precision, if that is None.
    source_stage: SourceStage | None = None
    #: Whether the height is blended after the width, or what tells that from the sizes.
    height_last: bool | PillowOrder | None = None
    reduction: Reduction = Reduction.SUM
    #: Whether taps without weight are masked, whatever the tables and the source's type.
    masks_zeros: bool = False

    @property
    def given_precision(self) -> Precision | None:
        return self.precision or (self.source_stage.precision if self.source_stage else None)

    @property
    def takes_label_types(self) -> bool:
        """Whether to filter them. A sum is seldom what their user means, so it has to be asked for in float64."""
        return self.reduction is not Reduction.SUM or self.precision in (Precision.F64, Precision.SETTLED)

    def has_height_last(self, depth: AxisTaps, height: AxisTaps, width: AxisTaps) -> bool:
        order = self.height_last
        if isinstance(order, PillowOrder):
            return bool(order.height_last(height.size_in, width.size_in, height.size_out, width.size_out))
        return bool(blends_height_last(depth.facts, height.facts, width.facts)) if order is None else order


FASTEST = Arithmetic()


class Resize(NamedTuple):
    batch: int
    channels: int
    src: Tensor
    dst: Destination
    #: One to three, the last for the width.
    axes: Sequence[AxisTaps]
    arithmetic: Arithmetic = FASTEST

    @property
    def outputs(self) -> int:
        return self.batch * self.dst.tensor.padded(self.channels) * math.prod([axis.size_out for axis in self.axes])

    def simplified(self) -> "Resize":
        """The same work on three axes, with rows as long and as many as the strides allow."""
        axes = dict(zip("dhw", [identity(1)] * (3 - len(self.axes)) + list(self.axes), strict=True))
        src, dst, cuts = self.src, self.dst.tensor, isinstance(self.dst.sink, Patches)
        if cuts or isinstance(self.arithmetic.source_stage, Decoding):
            # Their offsets tell places, so no axes join.
            src, dst = (each._replace(w=each.w or each.run(self.channels)) for each in (src, dst))
            return self._replace(src=src, dst=self.dst._replace(tensor=dst), axes=tuple(axes.values()))
        free = {"c": self.channels} | {name: axis.size_in for name, axis in axes.items() if axis.is_identity}
        space = Space((self.src, self.dst.tensor, *self.dst.operands), free)
        space = space.joined("h", "w").moved("d", "h").joined("h", "w")
        is_planar = space.tensors[0].run(self.channels) == space.tensors[1].run(self.channels) == 1
        has_planes = is_planar and not (self.dst.sink.joins_channels or any(each.block for each in space.tensors))
        if has_planes and space.free.get("d") == 1:
            space = space.moved("c", "h").joined("h", "w")

        (src, dst, *operands), channels = space.tensors, space.free["c"]
        depth, height, width = (identity(space.free[name]) if name in free else axes[name] for name in axes)
        # A lone pixel has no stride, and is as good as dense.
        src = src._replace(w=src.run(channels)) if width.size_in == 1 else src
        dst = dst._replace(w=dst.run(channels)) if width.size_out == 1 else dst
        destination = self.dst._replace(tensor=dst, operands=tuple(operands))
        return self._replace(channels=channels, src=src, dst=destination, axes=(depth, height, width))
