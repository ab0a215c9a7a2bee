"""cykooz.resizer (fast_image_resize), on its own buffers. RGB runs packed, and padded to four bytes."""

from functools import partial

import numpy as np

from ..cases import Form
from .pillow import is_photo, logical_results, pixels

FILTERS = {"linear": "bilinear", "cubic": "catmull_rom", "lanczos": "lanczos3"}
PIXEL_TYPES = {1: "U8", 3: "U8x3", 4: "U8x4"}


def forms(case, settings):
    problem = case.problem
    if not is_photo(problem):
        return
    import cykooz_resizer as library

    algorithm = library.ResizeAlg.convolution(library.FilterType[FILTERS[problem.algorithm]])
    pool = library.ResizerThreadPool(settings.threads)
    options = library.ResizeOptions(algorithm, use_alpha=False, thread_pool=pool)

    def form(image):
        pixel_type = library.PixelType[PIXEL_TYPES[image.shape[2]]]
        src = library.ImageData(*image.shape[1::-1], pixel_type, image.tobytes())
        dst = library.ImageData(*problem.dst[::-1], pixel_type)

        def results(_):
            resized = np.frombuffer(dst.get_buffer(), np.uint8).reshape(*problem.dst, -1)
            return logical_results(resized[..., : problem.channels])

        return Form(partial(library.Resizer().resize, src, dst, options), results)

    image = np.atleast_3d(pixels(case))
    yield form(image)
    if problem.channels == 3:
        yield form(np.pad(image, [(0, 0), (0, 0), (0, 1)]))
