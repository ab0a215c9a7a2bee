"""The ways of images into their places in a batch: a resize for each, and for a letterbox one for each bar."""

from collections.abc import Iterator

from ...model.dtypes import DType, working_float
from ...model.fitting import Fitting, centred
from ...model.machine import Machine
from ...model.matching import Case, case_of, method_of
from ...model.memory import MemoryDesc
from ...model.options import Algorithm, Fit
from ...model.post_ops import PlannedPostOp
from ...model.rules import AxisRule
from ...specs.resize.decoding import ROW_BITS, Decoding
from ..output import Destination, Ending
from ..tensors import Tensor
from .family import Kin, RequestWords
from .request import Arithmetic, Resize

#: The arrays of a call are the family's memory, the batch, the gains and biases, and then the sources.
BATCH_SLOT, CONSTANTS_SLOT, FIRST_SOURCE_SLOT = 1, 2, 3

# No weight of these is negative, so their results stay within the range of the source.
_WITHIN_RANGE = (Algorithm.NEAREST, Algorithm.LINEAR, Algorithm.AREA)

#: Its first place in the batch, the words of its `Placed`, the images that it holds, and their height and width.
Crop = tuple[int, tuple[int, ...], int, int, int]
#: The words of its `Placed`, its place in the batch, and the `(y, x)` of its source's size, its start and its stop.
Region = tuple[tuple[int, ...], int, list[int], list[float], list[float]]


def decoded_source(slot: int, origin: int, size: int) -> tuple[int, ...]:
    """The `Placed` of samples of `size` bytes, whose `Window` is at `origin`."""
    return slot, origin, 0, 0, 0, size << ROW_BITS, size


class BatchPlanner:
    def __init__(
        self, machine: Machine, rule: AxisRule, fitting: Fitting, channels: int, dst: Tensor, ending: Ending
    ) -> None:
        self.machine, self._rule, self.fitting, self._channels = machine, rule, fitting, channels
        self._ending = ending
        self._size, self._stretches = fitting.frame, fitting.fit is Fit.STRETCH
        self._dst = dst._replace(slot=BATCH_SLOT, w=dst.w or dst.run(channels))
        # The strides of the batch in bytes: all those of a `Placed`, and those that move an image's origin.
        n, c, d, h, w = (each * dst.dtype.size for each in (dst.n, dst.c, dst.d, dst.h, self._dst.w))
        self._strides, self._steps = (n, c, d, h, w), (n, h, w)

    def case(self, crop: Crop) -> Case:
        fitting, image = self.fitting, crop[3:]
        return case_of(fitting.match, self._rule.algorithm, image, fitting.size_of(*image)) if fitting.match else False

    def kin(
        self,
        image: DType,
        is_normalised: bool,
        c: int,
        w: int,
        stage: Decoding | None,
        case: Case,
        *,
        of_bars: bool = False,
    ) -> Kin:
        """That of images whose channels and pixels are `c` and `w` bytes apart, or of the fill that goes with them."""
        dst, working = Destination(self._dst), working_float(image, self._dst.dtype)
        if is_normalised:
            row = MemoryDesc((1, self._channels, 1, 1), working)
            operands = tuple([Tensor.of(CONSTANTS_SLOT, row)._replace(origin=at) for at in (0, self._channels)])
            dst = Destination(self._dst, (PlannedPostOp("gain and bias", operands=(row, row)),), operands)
        dst = dst._replace(sink=self._ending.sink, sink_constants=self._ending.constants)
        dtype = working if of_bars else image
        stored = stage.stored if stage and stage.pads else dtype
        rule, precision, height_last = method_of(self.fitting.match, self._rule, dtype, case)
        stays_in_range = stored.is_float or rule.picks or precision or self._rule.algorithm in _WITHIN_RANGE
        # What overshoots is held to the range of an integer source, unless the conversion does that already.
        if not (stays_in_range or (self._dst.dtype is stored and not is_normalised)):
            dst = dst._replace(post_ops=(PlannedPostOp("clip", stored.limits), *dst.post_ops))
        src = Tensor(FIRST_SOURCE_SLOT, dtype, 0, c // dtype.size, 0, 0, w // dtype.size)
        arithmetic = Arithmetic(precision, stage, height_last)
        return Kin(Resize(1, self._channels, src, dst, (), arithmetic), rule, 2, self.machine)

    def request(self, crop: Crop) -> RequestWords:
        (index, src, count, height, width), (rows, columns), (n, h, w) = crop, self._size, self._steps
        origin: int = index * n
        if self._stretches:
            axes = (height, rows, 0, height, 0, 1, width, columns, 0, width, 0, 1)
        else:
            fitted = self.fitting.size_of(height, width)
            axes = (*_visible(height, fitted[0], rows), *_visible(width, fitted[1], columns))
            origin += max(centred(fitted[0], rows), 0) * h + max(centred(fitted[1], columns), 0) * w
        return (*src, BATCH_SLOT, origin, *self._strides, count, *axes)

    def region_request(self, region: Region) -> RequestWords:
        (src, index, (height, width), (top, left), (bottom, right)), (rows, columns) = region, self._size
        axes = (height, rows, top, bottom, 0, 1, width, columns, left, right, 0, 1)
        return (*src, BATCH_SLOT, index * self._steps[0], *self._strides, 1, *axes)

    def bars(self, crop: Crop, fill: tuple[int, ...]) -> Iterator[RequestWords]:
        """`fill` places a row as wide as the batch. A narrow bar reaches under its image, so bars go first."""
        (index, _, count, *image), (rows, columns), (n, h, w) = crop, self._size, self._steps
        height, width = self.fitting.size_of(*image)
        top, left = centred(height, rows), centred(width, columns)
        narrowest = self.machine.max_step_lanes
        before, after = (each and min(max(each, narrowest), columns) for each in (left, columns - left - width))
        above, below = (0, 0, top, columns), (top + height, 0, rows - top - height, columns)
        for y, x, tall, wide in (above, below, (0, 0, rows, before), (0, columns - after, rows, after)):
            if tall and wide:
                origin, axes = index * n + y * h + x * w, (1, tall, 0, 1, 0, 1, wide, wide, 0, wide, 0, 1)
                yield (*fill, BATCH_SLOT, origin, *self._strides, count, *axes)


def _visible(size_in: int, fitted: int, frame: int) -> tuple[int, int, int, int, int, int]:
    """The `Axis` of those of `fitted` outputs that lie in the frame."""
    if fitted <= frame:
        return size_in, fitted, 0, size_in, 0, 1
    first = -centred(fitted, frame)
    return size_in, frame, first * size_in, (first + frame) * size_in, 0, fitted
