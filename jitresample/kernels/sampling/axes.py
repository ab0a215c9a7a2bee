"""The axes of the source, or of the whole that it is a part of: where each sample lies in the array."""

from typing import NamedTuple

from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.kernel import FootprintSpec
from ...specs.sampling.positions import Placement
from ..lang import Kernel, Value
from ..lang.ops import clamp, maximum, minimum, where
from .positions import MatrixView


class Axis(NamedTuple):
    """One of the source. Its numbers have the type of offsets."""

    size: Value
    stride: Value
    #: For a border that repeats, tap `t` reads `min(p, mirror - p)`, where `p = t mod period`.
    period: Value
    mirror: Value
    #: If the array is only a part of the source: its first sample, and how many it has.
    part: tuple[Value, Value] | None = None

    @property
    def held(self) -> tuple[Value | int, Value]:
        """The start and the end of the samples that the array holds in their order."""
        return (self.part[0], minimum(self.part[0] + self.part[1], self.size)) if self.part else (0, self.size)

    def held_offset(self, index: Value) -> Value:
        return (index - self.part[0] if self.part else index) * self.stride

    def offset(self, index: Value) -> Value:
        """Of any sample of the source. One that a part lacks is another that it has."""
        if not self.part:
            return index * self.stride
        first, count = self.part
        return clamp(where(index < first, index + self.size, index) - first, 0, count - 1) * self.stride


def source_axes(k: Kernel, spec: FootprintSpec, arguments: FootprintArguments[Value]) -> list[Axis]:
    src, (copies, shared, beyond), dtype = arguments.sizes.src, arguments.repeat, spec.offset_dtype
    sizes = [arguments.sizes.src_sizes[2 - axis] for axis in spec.axes]
    parts: list[tuple[Value, Value] | None] = [None] * spec.rank
    if spec.positions.is_placed:
        matrix = MatrixView(k, spec, arguments, 0)
        firsts, wholes = (matrix.placement(row) for row in (Placement.SRC_ORIGIN, Placement.WHOLE))
        parts = [(first.cast(dtype), size.cast(dtype)) for first, size in zip(firsts, sizes, strict=True)]
        sizes = [k.index(whole) for whole in wholes]
    axes = zip(sizes, (src.w, src.h, src.d), strict=False)
    numbers = [(size, stride, maximum(copies * size - shared, 1), 2 * size - beyond) for size, stride in axes]
    cast = [[each.cast(dtype) for each in axis] for axis in numbers]
    return [
        Axis(size, stride, period, mirror, part)
        for (size, stride, period, mirror), part in zip(cast, parts, strict=True)
    ]
