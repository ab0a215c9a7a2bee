"""OpenCV: `dst=` given, plane by plane for ncsp, and ready pixel maps in each format that it takes."""

from functools import partial

import numpy as np

from ..cases import MEAN, STD, Form, aligned, in_turn

OPS = ("resample", "preprocess", "grid_sample", "remap", "warp_affine")
DTYPES = ("f32", "f64", "s16", "u16", "u8")
# Plain nearest samples other positions, which pick the same pixels only at some ratios; the check decides.
RESIZE_FLAGS = {
    "nearest": ["INTER_NEAREST_EXACT", "INTER_NEAREST"],
    "linear": ["INTER_LINEAR"],
    "cubic": ["INTER_CUBIC"],
    "area": ["INTER_AREA"],
}


def forms(case, settings):
    problem = case.problem
    is_offered = problem.op in OPS and problem.algorithm in RESIZE_FLAGS and not problem.antialias
    if not (is_offered and problem.is_plain and problem.rank < 3 and problem.dtype in DTYPES) or problem.post_ops:
        return
    import cv2

    cv2.setNumThreads(settings.threads)
    if problem.op == "preprocess":
        yield from _preprocessing(cv2, case)
        return
    pairs = list(zip(_images(case.input, problem), _images(case.output, problem), strict=True))
    size = pairs[0][1].shape[1::-1]
    if problem.op == "resample":
        for flag in RESIZE_FLAGS[problem.algorithm]:
            yield _each([partial(cv2.resize, src, size, dst, 0, 0, getattr(cv2, flag)) for src, dst in pairs])
        return

    flag = getattr(cv2, f"INTER_{problem.algorithm.upper()}")
    if problem.op == "warp_affine":
        flags = flag | cv2.WARP_INVERSE_MAP
        yield _each([partial(cv2.warpAffine, src, case.matrix, size, dst, flags) for src, dst in pairs])
        return
    # The images of a batch have equal maps.
    map_xy = case.map_xy[0]
    planes = aligned(map_xy[..., 0]), aligned(map_xy[..., 1])
    fixed_point = cv2.convertMaps(map_xy, None, cv2.CV_16SC2, nninterpolation=problem.algorithm == "nearest")
    for maps in [(map_xy, None), planes, fixed_point]:
        yield _each([partial(cv2.remap, src, *maps, flag, dst) for src, dst in pairs])


def _images(array, problem):
    """Views that OpenCV takes as images. The signals of a 1D problem are the rows of one."""
    pixel = array.shape[-1:] if problem.layout == "nspc" else ()
    spatial = array.shape[-problem.rank - len(pixel) :][: problem.rank]
    if problem.rank == 1:
        return [array.reshape(-1, *spatial, *pixel)]
    return list(array.reshape(-1, *spatial, *pixel))


def _each(calls):
    return Form(in_turn(calls))


def _preprocessing(cv2, case):
    """Resize in u8, split the channels, then normalise each by arithmetic or by a table."""
    problem = case.problem
    (image,), (planes,) = case.input, case.output
    resized = aligned(np.zeros((*problem.dst, problem.channels), np.uint8))
    channels = list(aligned(np.zeros(planes.shape, np.uint8)))
    first = [partial(cv2.resize, image, problem.dst[::-1], resized), partial(cv2.split, resized, channels)]
    arithmetic, tables = [], []
    for channel, plane, mean, std in zip(channels, planes, MEAN.tolist(), STD.tolist(), strict=True):
        arithmetic.append(partial(cv2.addWeighted, channel, 1 / std, channel, 0, -mean / std, plane, cv2.CV_32F))
        tables.append(partial(cv2.LUT, channel, (np.arange(256, dtype=np.float32) - mean) / std, plane))
    yield _each(first + arithmetic)
    yield _each(first + tables)
