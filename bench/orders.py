"""`jr.resize` of a Fortran-ordered source, as NIfTI readers return it, against the same values in C order.

On one thread, with a new result each time. A figure is the speed over that of C order.
"""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np

import jitresample as jr
from tests import reference

from .cases import aligned
from .process import settle_heap
from .tables import Table, microseconds, times
from .timing import race

SECONDS = 0.3
#: Layout, shape, new size, type and filter.
ROWS = [
    ("dhw", (160, 160, 96), (144, 144, 120), "f32", "linear"),
    ("dhw", (96, 112, 96), (192, 224, 192), "f32", "linear"),
    ("dhw", (120, 120, 78), (128, 128, 128), "f32", "cubic"),
    ("dhw", (256, 256, 120), (160, 160, 150), "s16", "linear"),
    ("dhw", (240, 240, 156), (120, 120, 78), "s16", "area"),
    ("dhw", (128, 128, 80), (240, 240, 155), "u8", "nearest"),
    ("dhwc", (64, 64, 36, 20), (96, 96, 54), "f32", "linear"),
    ("hw", (1500, 2000), (900, 1200), "f64", "linear"),
    ("hwc", (720, 1280, 3), (1080, 1920), "u8", "linear"),
]


def calls(layout, shape, size, dtype, algorithm):
    """C to C, Fortran to Fortran and Fortran to C, once each has passed the check."""

    def logical(array):
        return np.moveaxis(array, -1, 0)[None] if layout.endswith("c") else array[None, None]

    source = aligned(reference.random_array(np.random.default_rng(0), shape, dtype))
    fortran = aligned(source.T).T
    resize = partial(jr.resize, size=size, algorithm=algorithm, layout=layout, threads=1)
    forms = {"C": partial(resize, source), "K": partial(resize, fortran, order="K"), "to C": partial(resize, fortran)}
    exact = reference.resample(logical(source), size, algorithm)
    for name, call in forms.items():
        result = call()
        assert result.flags["F" if name == "K" else "C"], f"{name} gives another order"
        reference.assert_accurate(logical(result), exact, source, wide=algorithm == "area")
    return forms


def run(seconds=SECONDS):
    settle_heap()
    columns = {"Resize": "<48", "C order, us": ">11", 'With `order="K"`': ">16", "Into C order": ">12"}
    table, figures = Table(columns), []
    for layout, shape, size, dtype, algorithm in ROWS:
        usual, *others = race(calls(layout, shape, size, dtype, algorithm), seconds).values()
        figures.append([usual / other for other in others])
        sizes = ">".join("x".join(map(str, dims)) for dims in (shape, size))
        table.add(f"{algorithm} {dtype} {layout} {sizes}", microseconds(usual), *map(times, figures[-1]))
    for label, summary in {"Mean": geometric_mean, "Worst": min}.items():
        table.add(label, "-", *(times(summary(column)) for column in zip(*figures, strict=True)))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.orders", description=__doc__)
    parser.add_argument("--seconds", type=float, default=SECONDS, help=f"timing per row (default: {SECONDS})")
    run(parser.parse_args().seconds)
