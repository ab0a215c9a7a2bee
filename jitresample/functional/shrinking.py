"""Shrinks a video frame plane by plane, which reads half as many samples as its RGB image has."""

from ..model.dtypes import DType
from ..model.fitting import Fitting
from ..model.geometry import Axis
from ..model.post_ops import Eltwise
from ..model.rules import AxisRule
from ..specs.resize.decoding import LEVEL_BITS, Colours
from .decoded import Decoded
from .resizers import Resizer

#: From here on an output covers so much chroma that its place in a pixel hardly shows, and the planes get small.
_LEAST_RATIO = 3


class Shrinker(Resizer):
    """Makes planes whose levels keep `LEVEL_BITS` of their fractions."""

    def __init__(self, rule: AxisRule, fitting: Fitting, threads: int | None) -> None:
        fine = (Eltwise("linear", 2**LEVEL_BITS, 0),)
        super().__init__(rule, "hwc", DType.U8.numpy, name="data", out_dtype=DType.S16, post_ops=fine, threads=threads)
        self._fitting = fitting

    @staticmethod
    def serves(rule: AxisRule, fitting: Fitting) -> bool:
        return not fitting.match and (rule.averages or (rule.antialias and not rule.picks))

    def shrunk(self, frame: Decoded, top: int, left: int, height: int, width: int) -> Decoded | None:
        """The box at its fitted size, if that is small enough."""
        rows, columns = self._fitting.size_of(height, width)
        if frame.colours is not Colours.YUV or height < _LEAST_RATIO * rows or width < _LEAST_RATIO * columns:
            return None
        planes = []
        for plane, step in zip(frame.planes, (1, 2, 2), strict=True):
            part = plane[top // step : -(-(top + height) // step), left // step : -(-(left + width) // step)]
            y, x = top % step, left % step
            down = Axis(part.shape[0], rows, y, y + height, 0, step)
            across = Axis(part.shape[1], columns, x, x + width, 0, step)
            planes.append(self.run(part, (down, across)))
        return Decoded(tuple(planes), (rows, columns, frame.shape[2]), Colours.FINE_YUV, frame.numbers, frame.greys)
