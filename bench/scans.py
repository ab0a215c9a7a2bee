"""`interop.scipy` against `scipy.ndimage` and SimpleITK, on one thread. Each time includes the prefilter and the
result's allocation. SimpleITK gets its images and transforms ready made. Volumes are 80x128x128.
"""

import itertools
import statistics
from functools import partial

import numpy as np

import jitresample as jr
from jitresample.interop import scipy as front

from .process import settle_heap
from .tables import Table, times
from .timing import take_turn, timed

SHAPE = (80, 128, 128)
ROUNDS, TURN_SECONDS = 3, 0.1
#: So many new shapes are timed. As many come first, and compile what a program with many shapes would have.
SHAPES = 9


def volume(shape):
    return np.random.default_rng(0).random(shape, np.float32)


def scan(shape):
    """A noisy ellipsoid in zeros, over which a recursive filter decays."""
    radii = sum(
        ((index + 0.5) / size - 0.5) ** 2 for index, size in zip(np.indices(shape, sparse=True), shape, strict=True)
    )
    return np.where(radii < 0.3**2, 1000 + 200 * volume(shape), 0).astype(np.int16)


def simple_itk(x, shape, order, transform=None, spacing=None):
    import SimpleITK as sitk

    interpolator = {1: sitk.sitkLinear, 3: sitk.sitkBSpline3, 5: sitk.sitkBSpline5}[order]
    transform, spacing = transform or sitk.Transform(x.ndim, sitk.sitkIdentity), spacing or [1] * x.ndim
    image = sitk.GetImageFromArray(x)
    return partial(sitk.Resample, image, shape[::-1], transform, interpolator, [0] * x.ndim, spacing[::-1])


def contestants(name, itk, *arguments, **options):
    from scipy import ndimage

    ours, scipy = (partial(getattr(module, name), *arguments, **options) for module in (front, ndimage))
    return {"ours": ours, "scipy": scipy, "itk": itk}


def zoom(x, factors):
    shape = np.rint(np.multiply(x.shape, factors)).astype(int)
    spacing = (np.subtract(x.shape, 1) / (shape - 1)).tolist()
    return contestants("zoom", simple_itk(x, shape.tolist(), 3, spacing=spacing), x, factors)


def turned(shape, degrees):
    """The matrix and the offset that turn each pair of adjacent axes about the centre."""
    matrix, cosine, sine = np.eye(len(shape)), np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    for axis in range(len(shape) - 1):
        matrix[axis : axis + 2] = [[cosine, sine], [-sine, cosine]] @ matrix[axis : axis + 2]
    centre = (np.array(shape) - 1) / 2
    return matrix, centre - matrix @ centre


def itk_affine(x, order, matrix, offset):
    import SimpleITK as sitk

    transform = sitk.AffineTransform(matrix[::-1, ::-1].ravel().tolist(), offset[::-1].tolist())
    return simple_itk(x, x.shape, order, transform)


def affine(x, order):
    motion = turned(x.shape, 10)
    return contestants("affine_transform", itk_affine(x, order, *motion), x, *motion, order=order)


def rotate(x, order):
    return contestants("rotate", itk_affine(x, order, *turned(x.shape, 20)), x, 20, reshape=False, order=order)


def elastic(x, order):
    import SimpleITK as sitk

    indices = np.indices(x.shape, np.float64)
    moves = 3 * np.sin(np.roll(indices, 1, axis=0) / 9 + 1)
    field = sitk.DisplacementFieldTransform(sitk.GetImageFromArray(np.moveaxis(moves[::-1], 0, -1), isVector=True))
    return contestants("map_coordinates", simple_itk(x, x.shape, order, field), x, indices + moves, order=order)


def new_shapes(shape):
    """The contestants for each of some shapes that they have not seen."""
    sizes = np.array(list(itertools.product(range(-2, 2), repeat=3))) + np.array(shape) // 2
    rows = [zoom(volume(each), 1.3) for each in np.random.default_rng(0).permutation(sizes)[: 2 * SHAPES]]
    for calls in rows[:SHAPES]:
        check(calls)
    return rows[SHAPES:]


#: Each makes its contestants from the shape of a volume.
ROWS = {
    "`zoom` by 1.5, order 3, f32": lambda shape: zoom(volume(shape), 1.5),
    "`zoom` by 0.5, order 3, f32": lambda shape: zoom(volume(shape), 0.5),
    "`zoom` by (2.5, 0.7, 0.7), order 3, s16 with a zero background": lambda shape: zoom(scan(shape), (2.5, 0.7, 0.7)),
    "The same in Fortran order": lambda shape: zoom(np.asfortranarray(scan(shape)), (2.5, 0.7, 0.7)),
    "`affine_transform`, order 1, f32": lambda shape: affine(volume(shape), 1),
    "`affine_transform`, order 3, f32": lambda shape: affine(volume(shape), 3),
    "`affine_transform`, order 3, s16 with a zero background": lambda shape: affine(scan(shape), 3),
    "`map_coordinates`, order 1, f32": lambda shape: elastic(volume(shape), 1),
    "`map_coordinates`, order 3, f32": lambda shape: elastic(volume(shape), 3),
    "`rotate` of 1024x1024, order 5, f32": lambda shape: rotate(volume([8 * side for side in shape[1:]]), 5),
}


def check(calls):
    """SimpleITK truncates to integers, and reaches half a sample further than SciPy before it fills."""
    import SimpleITK as sitk

    ours, scipy, itk = calls["ours"](), calls["scipy"](), sitk.GetArrayFromImage(calls["itk"]())
    tolerance, expected = 1e-5 if scipy.dtype.kind == "f" else 1, scipy.astype(np.float64)
    assert ours.dtype == scipy.dtype
    assert np.abs(ours - expected).max() <= tolerance, "our result differs"
    assert np.abs(itk - expected)[scipy != 0].max() <= tolerance, "SimpleITK's result differs"


def run(rows=ROWS):
    import SimpleITK as sitk

    settle_heap()
    jr.set_num_threads(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    table = Table({"Call": "<72", "Ours, ms": ">8", "SciPy": ">7", "Ratio": ">8", "SimpleITK": ">9", "Its ratio": ">9"})

    def add(name, turns):
        ours, scipy, itk = (1e3 * statistics.median(each) for each in zip(*turns, strict=True))
        table.add(name, f"{ours:.2f}", f"{scipy:.0f}", times(scipy / ours), f"{itk:.0f}", times(itk / ours))

    for name in rows:
        check(calls := ROWS[name](SHAPE))
        add(name, [[take_turn(call, TURN_SECONDS) for call in calls.values()] for _ in range(ROUNDS)])
    first_calls = [[timed(call) for call in calls.values()] for calls in new_shapes(SHAPE)]
    add("`zoom` by 1.3, order 3, f32 of half the sides: first call on a new shape", first_calls)
    return table


if __name__ == "__main__":
    run()
