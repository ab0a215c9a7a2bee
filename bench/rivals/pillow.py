"""Pillow, on an image that is already in its own format. Also what the other image libraries share."""

from functools import partial

import numpy as np

from ..cases import Form

FILTERS = {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}


def is_photo(problem):
    """One grey or RGB u8 image, resized in a way that a filter which always antialiases can match."""
    is_image = (problem.dtype, problem.rank, problem.src[0]) == ("u8", 2, 1) and problem.is_plain
    has_mode = problem.channels == 1 or (problem.channels, problem.layout) == (3, "nspc")
    is_filtered = problem.op == "resample" and problem.algorithm in FILTERS and not problem.post_ops
    return is_image and has_mode and is_filtered and (problem.antialias or problem.is_enlarging)


def pixels(case):
    """The source as `(H, W)` or `(H, W, 3)`."""
    problem = case.problem
    return case.input.reshape(problem.src[2:]) if problem.channels == 1 else case.input[0]


def logical_results(image):
    return [np.moveaxis(np.atleast_3d(np.asarray(image)), -1, 0)[None]]


def forms(case, settings):
    problem = case.problem
    if is_photo(problem):
        from PIL import Image

        resample = Image.Resampling[FILTERS[problem.algorithm]]
        yield Form(partial(Image.fromarray(pixels(case)).resize, problem.dst[::-1], resample), logical_results)
