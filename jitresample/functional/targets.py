"""What `preprocess` and `crops` share: their options, the batch that they write, and how it is normalised."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import parse_destination
from ..descs.filtering import parse_rule
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype, working_float
from ..model.errors import InvalidArgument, TooLarge, Unsupported
from ..model.fitting import Fitting
from ..model.geometry import check_axis_limit
from ..model.matching import COUNTERPARTS
from ..model.memory import MemoryDesc
from ..model.options import Fit, Match
from ..model.parsing import flag, integer, invalid, is_sequence, lookup, one_or_each, option, two_sides
from ..pd import memo
from ..pd.output import PLAIN, Ending
from ..pd.tensors import Tensor
from ..runtime.checks import refuse_overlap
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.threads import threads_or_default
from ..specs.stages import PLACE_BITS, Patches
from .calls import freeze_each, result_memory, writable
from .decoded import Decoded
from .frames import Frame, NewArray
from .images import Image
from .placing import Constants, Placer, placer_of

_LAYOUTS = {"nchw": "nchw", "nhwc": "nhwc", "ncsp": "nchw", "nspc": "nhwc"}
#: A row of a patch is copied by unrolled code.
_LARGEST_PATCH = 1024


class Target(NamedTuple):
    result: NewArray
    placer: Placer
    is_channels_last: bool
    #: Their side, or 0.
    patches: int
    #: Those of each source type.
    constants: dict[np.dtype[Any], Constants]

    def array(self, out: object, images: Sequence[Image], name: str) -> Array:
        """A new result, or `out` as an array that is about to be written. `name` may have a `{}` for an index."""
        if out is None:
            return self.result.make()
        dst = as_array("out", out, written=True)
        for index, image in enumerate(images):
            for plane in image.planes if isinstance(image, Decoded) else (image,):
                refuse_overlap("out", dst, name.format(index), plane)
        return writable(out, (), name)


def parse_size(name: str, given: object) -> tuple[int, int]:
    is_pair = type(given) is tuple or is_sequence(given)
    size = two_sides(name, given if is_pair else (integer(name, given, 1),) * 2, "(height, width)")
    check_axis_limit(name, size)
    return size


def parse_fitting(frame: tuple[int, int], fit: object, short_side: object, match: object) -> Fitting:
    short = 0 if short_side is None else integer("short_side", short_side, 1)
    fitting = Fitting(frame, option("fit", fit, Fit), short, None if match is None else option("match", match, Match))
    if short and fitting.fit is not Fit.CROP:
        raise invalid("fit", fit, "crop, as short_side is given")
    check_axis_limit("short_side", (short,))
    return fitting


def _constants(
    types: tuple[np.dtype[Any], ...],
    out_dtype: DType,
    channels: int,
    scale: Hashable,
    mean: Hashable,
    std: Hashable,
    fill: Hashable,
) -> dict[np.dtype[Any], Constants]:
    dtypes = [parse_dtype("dtype", each) for each in types]

    def per_channel(name: str, given: object) -> Array:
        return np.array(one_or_each(name, given, channels, "channel"))

    means, stds, fills = per_channel("mean", mean), per_channel("std", std), per_channel("fill", fill)
    if not stds.all():
        raise invalid("std", std, "other than zero")
    whole = [dtype for dtype in dtypes if not dtype.is_float]
    if scale is None and len(whole) > 1 and any(dtype.is_byte for dtype in whole):
        raise InvalidArgument(
            f"images mixes the dtypes {' and '.join(map(str, whole))}, whose ranges differ, so scale has no default; "
            "convert them to one dtype, or give scale if their units are the same"
        )
    constants = []
    for dtype in dtypes:
        default_scale = 1 / 255 if dtype is DType.U8 and out_dtype.is_float else 1
        working = working_float(dtype, out_dtype)
        with np.errstate(over="ignore"):
            gains = per_channel("scale", default_scale if scale is None else scale) / stds
            constants.append(np.stack([gains, -means / stds, fills]).astype(working.numpy))
        if not np.isfinite(constants[-1]).all():
            raise InvalidArgument(
                f"scale / std, mean / std and fill must be finite in {working}; got {constants[-1].tolist()}"
            )
    return {
        each: Constants(rows, (rows[0] != 1).any() or rows[1].any())
        for each, rows in zip(types, constants, strict=True)
    }


class Given(NamedTuple):
    """The options of a call as they come, with the names that the caller knows."""

    algorithm: Any
    antialias: Any
    scale: Any
    mean: Any
    std: Any
    fill: Any
    reverse_channels: Any
    patches: Any
    out_dtype: Any
    out_layout: Any
    threads: Any
    fit: Any = "stretch"
    short_side: Any = None
    match: Any = None

    def recipe(self, size: object) -> "Recipe":
        return _recipe(isa_setting(), parse_size("size", size), *freeze_each(self._fields, self))


class Recipe:
    """Those options, parsed once for all the calls that share them."""

    def __init__(self, _isa_setting: object, size: tuple[int, int], *options: Hashable) -> None:
        given = Given(*options)
        self.rule = parse_rule(given.algorithm, antialias=given.antialias)
        self.fitting = parse_fitting(size, given.fit, given.short_side, given.match)
        if self.fitting.match and self.rule.algorithm not in COUNTERPARTS:
            raise invalid("algorithm", given.algorithm, f"one of {', '.join(COUNTERPARTS)}, as match is given")
        if self.fitting.match is Match.PILLOW and not (self.rule.antialias or self.rule.picks):
            raise invalid("antialias", given.antialias, "True with match='pillow', since Pillow always antialiases")
        self.numbers = given.scale, given.mean, given.std, given.fill
        self.reverses = flag("reverse_channels", given.reverse_channels)
        self._side = 0 if given.patches is None else integer("patches", given.patches, 1)
        self._layout = lookup("out_layout", given.out_layout, _LAYOUTS)
        self._threads = threads_or_default(given.threads)
        self._dtype = dtype = parse_dtype("out_dtype", given.out_dtype)
        if dtype.is_label:
            raise Unsupported(f"out_dtype must be a float type, an integer type of up to 16 bits, or s32; got {dtype}")

    @memo.memoised
    def target(self, count: int, channels: int, types: tuple[np.dtype[Any], ...], out: Frame | None) -> Target:
        """That of so many images of these types. Batches of every length share a placer."""
        dims, dtype, layout = (count, channels, *self.fitting.frame), self._dtype, self._layout
        constants = _constants(types, dtype, channels, *self.numbers)
        if self._side:
            result, dst, ending = _tokens(dims, self._side, dtype, layout, out)
        else:
            memory, result = result_memory(MemoryDesc((*dims[:2], 1, 1)), "nchw", dims[2:], out, dtype, layout)
            dst, ending = Tensor.of(0, parse_destination("out", memory)), PLAIN
            dst = dst._replace(n=math.prod(dims[1:]) if out is None else out.strides[0] // dtype.size)
        placer = placer_of(choose_machine(), self.rule, self.fitting, channels, dst, ending, self._threads)
        return Target(result, placer, layout == "nhwc", self._side, constants)


_recipe = memo.kinds(Recipe)


def _tokens(
    dims: tuple[int, int, int, int], side: int, dtype: DType, layout: str, out: Frame | None
) -> tuple[NewArray, Tensor, Ending]:
    count, channels, height, width = dims
    if height % side or width % side:
        raise invalid("patches", side, f"a divisor of both sides of the size {(height, width)}")
    if layout != "nchw":
        raise invalid("out_layout", layout, "nchw, as patches are in the order (c, y, x)")
    if max(count, height, width) >= 2**PLACE_BITS or side > _LARGEST_PATCH:
        limits = f"at most {_LARGEST_PATCH}, with the size and the number of images below 2^{PLACE_BITS}"
        raise TooLarge(f"patches must be {limits}; got {side} for {count} images of {(height, width)}")
    sizes = (height // side * (width // side), channels * side * side)
    memory, result = result_memory(MemoryDesc((count, 1, 1, 1)), "nhw", sizes, out, dtype, "nhw")
    parse_destination("out", memory)
    image, token, element = (stride // dtype.size for stride in (out or result.frame()).strides)
    places = Tensor(0, dtype, 2 ** (2 * PLACE_BITS), 0, 0, 2**PLACE_BITS, 1)
    return result, places, Ending(Patches(side=side), (image, width // side * token, token, element))
