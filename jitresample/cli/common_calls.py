"""The kinds of call of a plain `jitresample warmup`. One call stands for its kind at every size."""

from collections.abc import Callable
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import jitresample as jr

from ..interop import opencv, pillow
from ..model.dtypes import Array

_SIDE, _SIZE = 40, (64, 64)
_TURN = [[0.8, 0.6, 0], [-0.6, 0.8, 0]]
_PERSPECTIVE = [*_TURN, [0.001, 0, 1]]


class Source(NamedTuple):
    dtype: str
    layout: str
    channels: int = 1

    def array(self) -> Array:
        return np.zeros([{"n": 1, "c": self.channels}.get(axis, _SIDE) for axis in self.layout], self.dtype)


GREY, RGB, RGBA = Source("u1", "hw"), Source("u1", "hwc", 3), Source("u1", "hwc", 4)
PLANE, PLANES, VOLUME = Source("f4", "hw"), Source("f4", "nchw", 3), Source("f4", "dhw")
IMAGES = GREY, RGB, RGBA


class Kind(NamedTuple):
    function: Callable[..., object]
    source: Source
    options: dict[str, Any]
    #: The library without which nobody makes this call.
    needs: str | None

    def call(self) -> None:
        self.function(self.source, **self.options)


def _each(function: Callable[..., object], *sources: Source, needs: str | None = None, **choices: Any) -> list[Kind]:
    """Every combination of a source and the options' values."""
    combinations = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    return [Kind(function, source, options, needs) for source in sources for options in combinations]


def _resize(source: Source, **options: Any) -> None:
    jr.resize(source.array(), _SIZE[:1] * sum(map(source.layout.count, "dhw")), layout=source.layout, **options)


def _preprocess(source: Source, flip: bool = False, **options: Any) -> None:
    jr.preprocess([source.array()[_SIDE // 2 :]], _SIZE, flips=[flip], mean=0.5, **options)


def _warp(source: Source, matrix: Any, **options: Any) -> None:
    jr.warp(source.array(), matrix, _SIZE, layout=source.layout, **options)


def _from_positions(source: Source, name: str) -> None:
    grid = np.zeros((1,) * ("n" in source.layout) + (*_SIZE, 2), np.float32)
    getattr(jr, name)(source.array(), grid, layout=source.layout)


def _opencv_resize(source: Source, side: int = _SIDE * 2, **options: Any) -> None:
    opencv.resize(source.array(), (side, side), **options)


def _opencv_warp(source: Source, matrix: Any, **options: Any) -> None:
    warp = opencv.warpAffine if len(matrix) == 2 else opencv.warpPerspective
    warp(source.array(), np.array(matrix), _SIZE, **options)


def _opencv_remap(source: Source) -> None:
    opencv.remap(source.array(), np.zeros(_SIZE, np.float32), np.zeros(_SIZE, np.float32), opencv.INTER_LINEAR)


def _pillow_array(source: Source, resample: int) -> None:
    pillow.resize(source.array(), _SIZE, resample)


def _pillow_image(source: Source, resample: int) -> None:
    pillow.resize(import_module("PIL.Image").fromarray(source.array()), _SIZE, resample)


def _tensor(source: Source) -> Any:
    tensor = import_module("torch").from_numpy(source.array())
    return tensor.permute(2, 0, 1)[None] if source.layout == "hwc" else tensor


def _interpolate(source: Source, **options: Any) -> None:
    import_module("jitresample.interop.torch").interpolate(_tensor(source), _SIZE, **options)


def _torch_grid_sample(source: Source) -> None:
    grid = import_module("torch").zeros(1, *_SIZE, 2)
    import_module("jitresample.interop.torch").grid_sample(_tensor(source), grid)


_BOTH = [False, True]
_PILLOW_FILTERS = [pillow.NEAREST, pillow.BILINEAR, pillow.BICUBIC]
KINDS = [
    *_each(_resize, *IMAGES, PLANES, algorithm=["nearest", "area"]),
    *_each(_resize, *IMAGES, PLANES, algorithm=["linear", "cubic"], antialias=_BOTH),
    *_each(_resize, PLANE, VOLUME),
    *_each(_preprocess, RGB, algorithm=["linear", "cubic"], antialias=_BOTH, flip=_BOTH),
    *_each(_preprocess, RGB, algorithm=["nearest", "area"]),
    *_each(_preprocess, RGB, antialias=_BOTH, fit=["letterbox"], reverse_channels=_BOTH),
    *_each(_preprocess, GREY, RGBA, antialias=_BOTH),
    *_each(
        _opencv_resize, *IMAGES, PLANE, interpolation=[opencv.INTER_NEAREST, opencv.INTER_LINEAR, opencv.INTER_CUBIC]
    ),
    *_each(_opencv_resize, *IMAGES, PLANE, interpolation=[opencv.INTER_AREA], side=[_SIDE // 3]),
    *_each(_pillow_array, GREY, RGB, resample=_PILLOW_FILTERS),
    *_each(_pillow_image, RGB, RGBA, resample=_PILLOW_FILTERS, needs="PIL"),
    *_each(_warp, *IMAGES, PLANES, matrix=[_TURN, _PERSPECTIVE]),
    *_each(_from_positions, RGB, PLANES, name=["remap", "grid_sample"]),
    *_each(_opencv_warp, *IMAGES, matrix=[_TURN, _PERSPECTIVE]),
    *_each(_opencv_remap, *IMAGES),
    *_each(_interpolate, PLANES, mode=["nearest", "area"], needs="torch"),
    *_each(_interpolate, PLANES, RGB, mode=["bilinear", "bicubic"], antialias=_BOTH, needs="torch"),
    *_each(_torch_grid_sample, PLANES, needs="torch"),
]
