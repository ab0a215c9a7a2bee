"""The requests whose 8-bit results never change. They use only public names, so that any release can run them.

Each group yields `(label, result)`. The cases of a group are alike, so that they need few kernels.
"""

import hashlib
import json
import math
from itertools import product
from pathlib import Path

import numpy as np

import jitresample as jr
from jitresample.interop import onnx, opencv, pillow

DIGESTS = Path(__file__).with_name("digests.json")
#: For each of `ORDER_FILTERS`, pairs of sizes that are one output row from taking the other order of passes.
BOUNDARY = Path(__file__).with_name("boundary.json")
FILTERS = {
    **{name: {"algorithm": name} for name in ("nearest", "linear", "cubic", "lanczos", "area")},
    **{f"{name}-antialias": {"algorithm": name, "antialias": True} for name in ("linear", "cubic", "lanczos")},
}
ORDER_FILTERS = ["linear", "cubic", "lanczos-antialias", "area"]
#: Pixels this wide take one kernel at any ratio of the width.
WIDE = 16
SOURCE = (47, 61)
#: Each order of passes, and each axis alone.
SIZES = [(19, 27), (101, 83), (110, 29), (21, 90), (47, 33), (30, 61)]
GROUPS = {}


def group(function):
    GROUPS[function.__name__] = function
    return function


def noise(*shape, dtype="u1"):
    return np.frombuffer(hashlib.shake_128(b"golden").digest(math.prod(shape)), dtype).reshape(shape).copy()


def digests(name):
    found = {}
    for label, result in GROUPS[name]():
        assert result.dtype in (np.uint8, np.int8), label
        assert label not in found, label
        found[label] = hashlib.sha256(f"{result.dtype}{result.shape}".encode() + result.tobytes()).hexdigest()[:12]
    return found


def wide(source, size, dtype="u1", **options):
    return jr.resize(noise(*source, WIDE, dtype=dtype), size, layout="dhwc"[-len(source) - 1 :], **options)


def _near_boundary(names, rank):
    for name in names:
        for pair in json.loads(BOUNDARY.read_text())[name]:
            source, size = (tuple(map(int, each.split("x"))) for each in pair.split(" to "))
            if len(size) == rank:
                yield f"{name} {pair}", wide(source, size, **FILTERS[name])


@group
def order_of_linear():
    yield from _near_boundary(ORDER_FILTERS[:1], 2)


@group
def order_of_wider_filters():
    yield from _near_boundary(ORDER_FILTERS[1:], 2)


@group
def order_in_volumes():
    yield from _near_boundary(ORDER_FILTERS, 3)


@group
def photographs():
    for name, size in product(["nearest", "linear", "cubic-antialias"], SIZES[:2]):
        yield f"{name} {size}", jr.resize(noise(*SOURCE, 3), size, layout="hwc", **FILTERS[name])


@group
def filters():
    for name, size in product(FILTERS, SIZES[:4]):
        yield f"{name} {size}", wide(SOURCE, size, **FILTERS[name])
    for size in SIZES[4:]:
        yield f"cubic {size}", wide(SOURCE, size, algorithm="cubic")


@group
def signed():
    for name, size in product(["nearest", "linear", "lanczos", "area", "cubic-antialias"], SIZES[:2]):
        yield f"{name} {size}", wide(SOURCE, size, "i1", **FILTERS[name])
    yield "s8 to u8", wide(SOURCE, SIZES[0], "i1", algorithm="cubic", out_dtype="u8")
    yield "u8 to s8", wide(SOURCE, SIZES[1], out_dtype="s8")


@group
def conventions():
    choices = [{"coordinates": "align_corners"}, {"coordinates": "asymmetric"}, {"edge": "renormalize"}]
    choices += [{"roi": [(2.25, 44.5), (7, 58.125)]}, {"roi": [(0.1, 45.3), (1 / 3, 60.7)], "antialias": True}]
    for name, size, options in product(["nearest", "linear", "cubic", "lanczos"], SIZES[:2], choices):
        yield f"{name} {size} {options}", wide(SOURCE, size, algorithm=name, **options)
    for rounding in ("half_up", "half_down", "floor", "ceil"):
        yield rounding, wide((48, 60), (24, 45), algorithm="nearest", rounding=rounding)
    yield "cubic_a", wide(SOURCE, SIZES[1], algorithm="cubic", cubic_a=-1)
    yield "area of a region", wide(SOURCE, SIZES[0], algorithm="area", roi=[(2.25, 44.5), (7, 58.125)])


@group
def many_taps():
    """From weights that 16 bits hold to those that they do not, along either axis."""
    for name, length in product(["area", "lanczos-antialias"], [60, 150, 300, 500, 800, 1300, 2100, 4001]):
        yield f"{name} {length} high", wide((length, 23), (5, 9), **FILTERS[name])
        yield f"{name} {length} wide", wide((23, length), (9, 5), **FILTERS[name])
    yield "height last", wide((9, 4001), (40, 5), **FILTERS["cubic-antialias"])
    yield "signed", wide((23, 4001), (9, 5), "i1", algorithm="area")
    yield "large overshoot", wide(SOURCE, SIZES[1], algorithm="cubic", cubic_a=-3)


@group
def signals_and_volumes():
    for name, size in product(FILTERS, [131, 700]):
        yield f"{name} {size}", wide((301,), (size,), **FILTERS[name])
    for name, size in product(["nearest", "linear", "lanczos-antialias"], [(5, 9, 11), (17, 45, 31)]):
        yield f"{name} {size}", wide((12, 20, 26), size, **FILTERS[name])


@group
def descriptors():
    """Each layout, and the whole ratios that have a fetch of their own."""
    cases = [("ncsp", 2, "linear", 2), ("ncsp", 1, "area", 0.5), ("ncsp", 1, "lanczos-antialias", 0.3)]
    cases += [("nspc", 4, "linear", 0.5), ("nspc", 2, "cubic", 1.3), ("blocked8", 11, "linear", 0.7)]
    for layout, channels, name, factor in cases:
        src = jr.MemoryDesc((2, channels, 48, 80), "u8", layout)
        desc = jr.ResamplingDesc(src, factors=factor, **FILTERS[name])
        yield f"{layout} {channels} {name} {factor}", desc.create().execute(noise(*src.shape), desc.dst.empty())


@group
def scans():
    """Four levels in patches, at simple ratios, make many ties."""
    x = np.uint8([0, 1, 2, 255])[noise(4, 16, 30) & 3].repeat(2, 0).repeat(3, 1).repeat(3, 2)
    choices = [{"algorithm": name} for name in ("bspline", "mode", "max", ("nearest", "cubic", "area"))]
    choices += [{"labels": True}, {"nodata": 0, "min_valid": 0.5}, {"algorithm": "cubic", "nodata": 2}]
    for options in choices:
        yield str(options), jr.resize(x, (12, 16, 135), **options)


@group
def preprocess():
    images, options = [noise(*SOURCE, 3), noise(52, 66, 3)], {"out_dtype": "u8", "out_layout": "nhwc"}
    for fit in ("stretch", "crop", "letterbox"):
        yield fit, jr.preprocess(images, (32, 36), fit=fit, fill=114, **options)
    changes = {"boxes": [(3, 5, 40, 50), None], "flips": [True, False], "reverse_channels": True}
    yield "boxes and flips", jr.preprocess(images, (96, 96), antialias=False, out_dtype="u8", **changes)


@group
def opencv_resize():
    flags = ["NEAREST", "NEAREST_EXACT", "LINEAR", "LINEAR_EXACT", "CUBIC", "AREA", "LANCZOS4"]
    for flag in flags:
        image, interpolation = noise(*SOURCE, WIDE), getattr(opencv, f"INTER_{flag}")
        for size in SIZES[:3]:
            yield f"{flag} {size}", opencv.resize(image, size[::-1], interpolation=interpolation)
        yield f"{flag} by factors", opencv.resize(image, None, fx=0.45, fy=0.41, interpolation=interpolation)


@group
def pillow_resize():
    """Only sizes at which every release of Pillow filters the width first."""
    names = ["NEAREST", "BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS", "MKS2013", "MKS2021"]
    for name, size in product(names, SIZES[:2]):
        yield f"{name} {size}", pillow.resize(noise(*SOURCE, WIDE), size[::-1], getattr(pillow, name))
    for channels in (1, 2, 3, 4):
        yield f"{channels} channels", pillow.resize(noise(*SOURCE, channels), SIZES[0][::-1])
    yield "box", pillow.resize(noise(*SOURCE, 4), SIZES[0][::-1], box=(1.3, 2, 59.5, 45.1))


@group
def onnx_resize():
    transforms = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
    choices = [{"coordinate_transformation_mode": each} for each in transforms]
    choices += [{"antialias": 1}, {"exclude_outside": 1}]
    for mode, scales, options in product(["nearest", "linear", "cubic"], [(0.41, 0.45), (2.15, 1.37)], choices):
        result = onnx.resize(noise(1, *SOURCE, WIDE), scales=(1, *scales, 1), mode=mode, **options)
        yield f"{mode} {scales} {options}", result


@group
def torch_interpolate():
    import torch

    from jitresample.interop.torch import interpolate

    choices = [{"mode": mode} for mode in ("nearest", "nearest-exact", "area", "bilinear", "bicubic")]
    choices += [{"mode": mode, "align_corners": True} for mode in ("bilinear", "bicubic")]
    choices += [{"mode": mode, "antialias": True} for mode in ("bilinear", "bicubic", "lanczos")]
    image = torch.from_numpy(noise(1, *SOURCE, WIDE)).permute(0, 3, 1, 2)
    for options, size in product(choices, [{"size": SIZES[0]}, {"scale_factor": (2.15, 1.37)}]):
        yield f"{options} {size}", interpolate(image, **size, **options).numpy()


@group
def scipy_ndimage():
    from jitresample.interop import scipy

    image = noise(*SOURCE)
    for order in (1, 3):
        yield f"zoom of order {order}", scipy.zoom(image, (1.7, 0.6), order=order)
        yield f"rotate of order {order}", scipy.rotate(image, 20, order=order, mode="nearest")
    yield "a short reflected axis", scipy.zoom(image[:2], (9, 0.6), mode="reflect")


@group
def sampling():
    """Positions are binary fractions, which need no rounding."""
    image, matrix = noise(*SOURCE, 3), np.array([[59, -17, 400], [15, 63, -500]]) / 64
    for algorithm in ("nearest", "linear"):
        yield f"warp {algorithm}", jr.warp(image, matrix, (50, 70), algorithm, layout="hwc", fill=(0, 9, 255))
    points = noise(30, 40, 2).astype(np.float32)
    yield "remap", jr.remap(noise(*SOURCE), points * (37 / 128) - 6, border="reflect_101")
    yield "signed remap", jr.remap(noise(*SOURCE, WIDE, dtype="i1"), points * (37 / 128) - 6, layout="hwc")
    yield "cubic remap", jr.remap(noise(*SOURCE), points / 2 - 30, "cubic", border="wrap")
    yield "warpAffine", opencv.warpAffine(image, matrix, (70, 50), flags=opencv.INTER_LINEAR | opencv.WARP_INVERSE_MAP)


@group
def sampled_scans():
    """Four levels in patches make many ties. Each result has outputs within the source, at its edge and beyond."""
    volume = np.uint8([0, 1, 2, 255])[noise(4, 16, 30) & 3].repeat(2, 0).repeat(3, 1).repeat(3, 2)
    image, colours, size = volume[0], np.moveaxis(volume[:6:2], 0, -1).copy(), (20, 75)
    turn, tilt = np.array([[59, -17, 400], [15, 63, -500]]) / 64, np.eye(3, 4) + (noise(3, 4) - 128.0) / 1024
    yield "bspline", jr.warp(image, turn, size, "bspline", border="reflect")
    yield "labels", jr.warp(volume, tilt, (3, *size), labels=True, fill=2)
    yield "nodata", jr.warp(colours, turn, size, "cubic", layout="hwc", nodata=2, fill=2, min_valid=0.5)
    masked = jr.warp(np.ma.masked_equal(image, 1), turn, size)
    yield "masked", np.stack([masked.data, masked.mask])
    yield "antialias along the axes", jr.warp(image, [[2.5, 0, -9], [0, 1.75, 3]], size, antialias=True)
    yield "oblique antialias", jr.warp(image, [[1.5, 0.5, -9], [-0.25, 1.25, 14]], size, "cubic", antialias=True)
    flow = noise(*size, 2).astype(np.float32) / 32 - 4
    yield "relative", jr.remap(image, flow, relative=True)
    yield "rounding", jr.remap(image, flow, "nearest", relative=True, rounding="half_down")
