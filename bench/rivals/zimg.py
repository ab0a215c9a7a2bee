"""zimg through its C API: plane by plane, on rows padded to 64 bytes, with the graph and scratch made beforehand."""

import ctypes
import weakref
from ctypes import byref, c_char, c_double, c_int, c_size_t, c_ssize_t, c_uint, c_void_p
from functools import partial

import numpy as np

from ..cases import ALIGNMENT, Form, aligned, in_turn
from . import native

# From zimg.h.
API_VERSION = 0x204
PIXEL_TYPES = {"u8": 0, "u16": 1, "f16": 2, "f32": 3}
FILTERS = {"nearest": 0, "linear": 1, "cubic": 2, "lanczos": 5}
CPU_TYPES = {"sse41": 1005, "avx2": 1009}
AUTO_64B = 2
FULL_RANGE = 1
WHOLE_IMAGE = 0xFFFF_FFFF


class _Format(ctypes.Structure):
    _fields_ = (
        *((name, c_uint) for name in ("version", "width", "height", "pixel_type")),
        ("subsampling_and_colour", c_uint * 6),
        ("depth", c_uint),
        ("pixel_range", c_int),
        ("parity_and_location", c_int * 2),
        ("active_region", c_double * 4),
        ("alpha", c_int),
    )


class _Filter(ctypes.Structure):
    _fields_ = (("kind", c_int), ("a", c_double), ("b", c_double))


class _Parameters(ctypes.Structure):
    _fields_ = (
        *[("version", c_uint), ("kind", c_int), ("a", c_double), ("b", c_double), ("chroma", _Filter)],
        *[("dither", c_int), ("cpu_type", c_int), ("peak_luminance", c_double), ("approximate_gamma", c_char)],
    )


class _Plane(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("stride", c_ssize_t), ("mask", c_uint))


class _Image(ctypes.Structure):
    _fields_ = (("version", c_uint), ("planes", _Plane * 4))


def version():
    parts = c_uint(), c_uint(), c_uint()
    native.load("zimg").zimg_get_version_info(*map(byref, parts))
    return ".".join(str(part.value) for part in parts)


def _planes(array, rank):
    """`(planes, rows, width)` with aligned rows: the array itself if it has them. Signals are the rows of one plane."""
    planes = array.reshape(-1, *array.shape[-2:]) if rank == 2 else array.reshape(1, -1, array.shape[-1])
    padding = -planes.strides[1] % ALIGNMENT // array.itemsize
    return aligned(np.pad(planes, [(0, 0), (0, 0), (0, padding)]))[..., :-padding] if padding else planes


def _graph(library, problem, src, dst, isa):
    formats, parameters = (_Format(), _Format()), _Parameters()
    for image, planes in zip(formats, (src, dst), strict=True):
        library.zimg_image_format_default(byref(image), API_VERSION)
        image.height, image.width = planes.shape[1:]
        image.pixel_type, image.depth, image.pixel_range = PIXEL_TYPES[problem.dtype], 8 * src.itemsize, FULL_RANGE
    library.zimg_graph_builder_params_default(byref(parameters), API_VERSION)
    parameters.kind, parameters.cpu_type = FILTERS[problem.algorithm], CPU_TYPES.get(isa, AUTO_64B)
    if problem.algorithm == "cubic":
        parameters.a, parameters.b = 0, 0.5 if problem.antialias else 0.75
    library.zimg_filter_graph_build.restype = c_void_p
    graph = library.zimg_filter_graph_build(*map(byref, formats), byref(parameters))
    if not graph:
        raise RuntimeError(f"zimg_filter_graph_build failed with {library.zimg_get_last_error(None, c_size_t(0))}")
    return c_void_p(graph)


def forms(case, settings):
    problem = case.problem
    is_planar = problem.layout == "ncsp" or (problem.layout, problem.channels) == ("nspc", 1)
    is_offered = problem.op == "resample" and problem.algorithm in FILTERS and problem.dtype in PIXEL_TYPES
    # Its filters always antialias.
    is_same_filter = problem.antialias or problem.is_enlarging or problem.algorithm == "nearest"
    if not (is_planar and is_offered and is_same_filter and problem.rank < 3) or problem.post_ops:
        return
    library = native.load("zimg")
    src = _planes(case.input.reshape(problem.src), problem.rank)
    dst = _planes(case.output.reshape(problem.dst_dims), problem.rank)
    graph, size = _graph(library, problem, src, dst, settings.isa), c_size_t()
    library.zimg_filter_graph_get_tmp_size(graph, byref(size))
    scratch = aligned(np.zeros(size.value, np.uint8)).ctypes.data_as(c_void_p)

    def image(plane):
        return byref(_Image(API_VERSION, ((plane.ctypes.data, plane.strides[0], WHOLE_IMAGE),)))

    process = partial(library.zimg_filter_graph_process, graph)
    run = in_turn([partial(process, *map(image, pair), scratch, *[None] * 4) for pair in zip(src, dst, strict=True)])
    # The calls hold only addresses, so the finaliser keeps the arrays.
    weakref.finalize(run, lambda *_: library.zimg_filter_graph_free(graph), src, dst)
    yield Form(run, lambda _: [dst.reshape(problem.dst_dims)])
