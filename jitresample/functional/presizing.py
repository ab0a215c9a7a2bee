"""The images of `preprocess` that are resized before they are placed, since their colours are finished only then."""

import numpy as np

from ..model.dtypes import Array, DType
from ..model.fitting import Fitting
from ..model.geometry import Axis
from ..model.matching import Method, case_of, method_of
from ..model.options import Match
from ..model.post_ops import Eltwise
from ..model.rules import AxisRule
from ..pd.resize.request import Arithmetic
from ..specs.resize.decoding import LEVEL_BITS, Colours
from ..specs.stages import Premultiply
from .decoded import Decoded
from .resizers import Resizer

#: From here on an output covers so much chroma that its place in a pixel hardly shows, and the planes get small.
_LEAST_RATIO = 3


class Presizer:
    """Each method gives a box of an image at its fitted size, or None if the image is to be placed as it is."""

    def __init__(self, rule: AxisRule, fitting: Fitting, threads: int | None) -> None:
        self._rule, self._fitting, self._threads = rule, fitting, threads
        self._widens = not fitting.match and (rule.averages or (rule.antialias and not rule.picks))
        self.premultiplies = fitting.match is Match.PILLOW and not rule.picks
        self._resizers: dict[tuple[Method, int, int] | None, Resizer] = {}

    def video(self, frame: Decoded, top: int, left: int, height: int, width: int) -> Decoded | None:
        """Plane by plane, which reads half as many samples as the RGB image has."""
        rows, columns = self._fitting.size_of(height, width)
        if not (self._widens and frame.colours is Colours.YUV and min(height / rows, width / columns) >= _LEAST_RATIO):
            return None
        if None not in self._resizers:
            fine, u8 = (Eltwise("linear", 2**LEVEL_BITS, 0),), frame.dtype
            self._resizers[None] = Resizer(
                self._rule, "hwc", u8, name="data", out_dtype=DType.S16, post_ops=fine, threads=self._threads
            )
        planes = []
        for plane, step in zip(frame.planes, (1, 2, 2), strict=True):
            part = plane[top // step : -(-(top + height) // step), left // step : -(-(left + width) // step)]
            y, x = top % step, left % step
            down = Axis(part.shape[0], rows, y, y + height, 0, step)
            across = Axis(part.shape[1], columns, x, x + width, 0, step)
            planes.append(self._resizers[None].run(part, (down, across)))
        return Decoded(tuple(planes), (rows, columns, frame.shape[2]), Colours.FINE_YUV, frame.numbers, frame.greys)

    def with_alpha(self, box: Array) -> Array | None:
        """Pillow weighs colours by alpha, which takes interleaved pixels on both sides."""
        *_, height, width, channels = box.shape
        rows, columns = size = self._fitting.size_of(height, width)
        case = case_of(Match.PILLOW, self._rule.algorithm, (height, width), size)
        if case is None or box.dtype != np.uint8:
            return None
        method = method_of(Match.PILLOW, self._rule, DType.U8, case)
        if (key := (method, channels, box.ndim)) not in self._resizers:
            arithmetic, axes = Arithmetic(method.precision, Premultiply(channels), case), "nhwc"[-box.ndim :]
            self._resizers[key] = Resizer(
                method.rule, axes, box.dtype, arithmetic, name="images", threads=self._threads
            )
        dense = box if box.strides[-2:] == (channels, 1) else box.copy()
        resized: Array = self._resizers[key].run(dense, (Axis.of(height, rows), Axis.of(width, columns)))
        return resized
