"""libyuv, image by image. Only its shrinks and its doubling of grey sample the positions that we do."""

from ctypes import c_void_p
from functools import partial

from ..cases import Form, in_turn
from . import native

FILTERS = {"linear": 2, "area": 3}
#: By type and channels side by side.
FUNCTIONS = {("u8", 1): "ScalePlane", ("u8", 2): "UVScale", ("u8", 4): "ARGBScale", ("u16", 1): "ScalePlane_16"}


def version():
    """It has no call that tells."""
    native.load("yuv")
    return "(unnumbered)"


def forms(case, settings):
    problem = case.problem
    channels = problem.channels if problem.layout == "nspc" else 1
    is_offered = problem.op == "resample" and problem.algorithm in FILTERS and (problem.dtype, channels) in FUNCTIONS
    if not (is_offered and problem.is_plain and problem.rank == 2) or problem.antialias or problem.post_ops:
        return
    pairs = list(zip(problem.src[2:], problem.dst, strict=True))
    is_doubled_grey = channels == 1 and all(size_out == 2 * size_in for size_in, size_out in pairs)
    if not (is_doubled_grey or all(size_out <= size_in for size_in, size_out in pairs)):
        return
    scale = getattr(native.load("yuv"), FUNCTIONS[problem.dtype, channels])

    def images(array, height, width):
        each = array.reshape(-1, height * width * channels)
        return [(image.ctypes.data_as(c_void_p), width * channels, width, height) for image in each]

    both = zip(images(case.input, *problem.src[2:]), images(case.output, *problem.dst), strict=True)
    yield Form(in_turn([partial(scale, *src, *dst, FILTERS[problem.algorithm]) for src, dst in both]))
