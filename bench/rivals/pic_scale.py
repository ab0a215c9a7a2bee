"""pic-scale, with its plan made beforehand."""

from functools import partial

from ..cases import Form
from .pillow import FILTERS, is_photo, logical_results, pixels


def forms(case, settings):
    problem = case.problem
    if not is_photo(problem):
        return
    import pic_scale
    from PIL import Image

    image = Image.fromarray(pixels(case))
    resampling = getattr(pic_scale.Resampling, FILTERS[problem.algorithm])
    plan = pic_scale.Plan(image.size, problem.dst[::-1], resampling, image.mode, workers=settings.threads)
    yield Form(partial(plan.resize, image), logical_results)
