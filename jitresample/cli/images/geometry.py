"""How a result's pixels lie on the stored ones, and the GeoTIFF tags that follow from that."""

from typing import NamedTuple

import numpy as np

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .tags import DOUBLE, Tag, Tags

#: By EXIF orientation: whether to transpose, after stepping through the stored rows and columns so.
TURNS = {1: (False, 1, 1), 2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1)}
TURNS |= {5: (True, 1, 1), 6: (True, -1, 1), 7: (True, -1, -1), 8: (True, 1, -1)}
_SCALE, _TIE_POINTS, _INTERGRAPH, _TRANSFORMATION, _KEYS, RPC = 33550, 33922, 33920, 34264, 34735, 50844
GEO_TAGS = {_SCALE, _TIE_POINTS, _INTERGRAPH, _TRANSFORMATION, _KEYS, RPC}
#: The numbers and the text that the keys point into.
GEO_PARAMETERS = {34736, 34737}
_PIXEL_IS_POINT = [1025, 0, 1, 2]


class Change(NamedTuple):
    #: Height and width, as is `size`.
    stored: tuple[int, ...]
    orientation: int
    size: tuple[int, int]
    #: Of a stack, before and after.
    depths: tuple[int, int] = (1, 1)

    @property
    def depth_ratio(self) -> float:
        return self.depths[0] / self.depths[1]

    @property
    def transposes(self) -> bool:
        return TURNS[self.orientation][0]

    @property
    def ratios(self) -> tuple[float, float]:
        """How many source pixels a result's pixel is wide, and high."""
        height, width = self.stored[::-1] if self.transposes else self.stored
        return width / self.size[1], height / self.size[0]

    def to_stored(self, from_centres: bool) -> Array:
        """Takes (x, y, z, 1) in the result to the same in the file. 0 is the first pixel's corner, or its centre."""
        matrix = np.diag([*self.ratios, 1, 1])[[1, 0, 2, 3] if self.transposes else slice(None)]
        for axis, (step, side) in enumerate(zip(TURNS[self.orientation][:0:-1], self.stored[::-1], strict=True)):
            if step < 0:
                matrix[axis] = side * matrix[3] - matrix[axis]
        if from_centres:
            matrix[:2, 3] += matrix[:2, :2].sum(axis=1) / 2 - 0.5
        return matrix


def ground_spacing(tags: Tags) -> tuple[float, float] | None:
    """The width and height of a stored pixel. Control points and sensor models state none."""
    if _SCALE in tags and all(scale := [*tags[_SCALE].numbers(), 0, 0][:2]):
        return abs(scale[0]), abs(scale[1])
    if _TRANSFORMATION in tags:
        return steps_of(_rows(tags, _TRANSFORMATION, 16)[0].reshape(4, 4))
    return None


def steps_of(to_ground: Array) -> tuple[float, float]:
    width, height = np.linalg.norm(to_ground[:2, :2], axis=0).tolist()
    return width, height


def move_georeferencing(tags: Tags, change: Change) -> None:
    """Keeps each place on the ground under the same part of the picture."""
    keys = _rows(tags, _KEYS, 4).tolist() if _KEYS in tags else []
    matrix = change.to_stored(from_centres=_PIXEL_IS_POINT in keys)
    for code in tags.keys() & {_TRANSFORMATION, _INTERGRAPH}:
        # Intergraph's matrix may be followed by a unit.
        values = _rows(tags, code, 17 if len(tags[code].values) == 17 else 16)[0]
        tags[code] = Tag.of(DOUBLE, [*(values[:16].reshape(4, 4) @ matrix).flat, *values[16:]])
    points = _rows(tags, _TIE_POINTS, 6) if _TIE_POINTS in tags else np.empty((0, 6))
    if _SCALE in tags:
        scale = np.array([*tags[_SCALE].numbers(), 0, 0][:3])
        turned = scale[[1, 0, 2]] if change.transposes else scale
        tags[_SCALE] = Tag.of(DOUBLE, turned * [*change.ratios, 1])
    if _SCALE in tags and len(points) == 1:
        to_ground = np.diag([*scale * [1, -1, 1], 1])
        to_ground[:3, 3] = points[0, 3:] - to_ground[:3, :3] @ points[0, :3]
        to_ground = to_ground @ matrix
        tags[_TIE_POINTS] = Tag.of(DOUBLE, [0, 0, 0, *to_ground[:3, 3]])
        if change.orientation != 1:  # which a scale cannot express
            del tags[_SCALE], tags[_TIE_POINTS]
            tags[_TRANSFORMATION] = Tag.of(DOUBLE, to_ground.ravel())
    elif len(points):
        points[:, :2] = np.linalg.solve(matrix[:2, :2], (points[:, :2] - matrix[:2, 3]).T).T
        tags[_TIE_POINTS] = Tag.of(DOUBLE, points.ravel())
    if RPC in tags:
        if change.orientation != 1:
            raise InvalidArgument("has both an orientation and a sensor model (RPC), which cannot be turned")
        # The offsets of line and sample, which count from a pixel's centre, and their scales.
        model = _rows(tags, RPC, 92)[0]
        model[2:4] = (model[2:4] + 0.5) / change.ratios[::-1] - 0.5
        model[7:9] /= change.ratios[::-1]
        tags[RPC] = Tag.of(DOUBLE, model)


def _rows(tags: Tags, code: int, length: int) -> Array:
    if len(tags[code].values) % length:
        raise InvalidArgument(f"is damaged: its GeoTIFF tag {code} has {len(tags[code].values)} values")
    return np.array(tags[code].numbers(), np.float64).reshape(-1, length)
