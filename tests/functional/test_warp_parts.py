"""A box of a warp, made from the box of the source that it reads."""

import numpy as np
import pytest

import jitresample as jr
from jitresample.functional.warp_parts import source_ranges, warp_part
from tests import reference
from tests.guards import guarded_copy
from tests.problems import pick
from tests.sampling_problems import ALGORITHMS, BORDERS


def part_of(x, matrix, origin, size, algorithm, **options):
    """`x` has its channels last."""
    whole = x.shape[:-1]
    ranges = source_ranges(matrix, whole, origin, size, algorithm, dtype=x.dtype, **options) or [[range(1)]] * len(
        whole
    )
    box = x[np.ix_(*[np.concatenate(each) for each in ranges])]
    places = {"whole": whole, "src_origin": [each[0].start for each in ranges], "origin": origin}
    return warp_part(guarded_copy(box), matrix, size, algorithm, **places, **options)


OPTIONS = [
    *({"algorithm": algorithm} for algorithm in ALGORITHMS),
    {"algorithm": "nearest", "rounding": "floor"},
    {"algorithm": "bspline", "out_dtype": "f32"},
    {"algorithm": "linear", "antialias": True},
    {"algorithm": "cubic", "antialias": True, "nodata": 3},
]


@pytest.mark.parametrize("seed", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in (0, *range(2, 10)))])
def test_a_part_has_the_bits_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    rank = 3 if seed % 4 == 0 else 2
    whole, size = (9, 31, 70)[-rank:], (12, 40, 120)[-rank:]
    x = reference.random_array(rng, (*whole, pick(rng, [1, 3])), pick(rng, ["u8", "f32"]))
    options = {"border": BORDERS[seed % 5], "fill": 3, "layout": "dhwc"[3 - rank :], **OPTIONS[seed % 7]}
    algorithm = options.pop("algorithm")
    tolerance = 1e-6 * np.ptp(x) if algorithm == "bspline" else 0
    for _ in range(5):
        matrix = np.eye(rank + 1)
        matrix[:rank] += rng.normal(0, [0.3] * rank + [10], (rank, rank + 1))
        matrix = matrix[: rank + seed % 2]
        expected = jr.warp(x, matrix, size, algorithm, **options)
        for _ in range(6):
            sides = [*rng.integers(1, 9, rank - 1).tolist(), int(rng.integers(32, 50))]
            origin = rng.integers(0, np.subtract(size, sides) + 1).tolist()
            box = tuple(slice(first, first + side) for first, side in zip(origin, sides, strict=True))
            part = part_of(x, matrix, origin, sides, algorithm, **options)
            np.testing.assert_allclose(part, expected[box], rtol=0, atol=tolerance)


def test_a_box_reads_little_more_than_its_taps():
    shift = [[1, 0, -20.5], [0, 1, 0.5]]
    assert source_ranges(shift, (100, 100), (10, 30), (5, 5)) == [[range(10, 16)], [range(9, 15)]]
    assert source_ranges(shift, (100, 100), (10, 0), (5, 5)) is None
    assert source_ranges(shift, (100, 100), (10, 18), (5, 5), border="wrap")[1] == [range(97, 100), range(3)]
    assert source_ranges(shift, (100, 100), (10, 0), (5, 5), border="reflect")[1] == [range(15, 21)]


def test_what_is_no_part_of_an_affine_warp_is_refused():
    x, places = np.zeros((4, 4), np.float32), {"whole": (9, 9), "origin": (0, 0)}
    with pytest.raises(jr.Unsupported, match="affine"):
        warp_part(x, np.ones((3, 3)), (2, 2), src_origin=(0, 0), **places)
    with pytest.raises(jr.InvalidArgument, match="not within"):
        warp_part(x, np.eye(3), (2, 2), src_origin=(0, 6), **places)
