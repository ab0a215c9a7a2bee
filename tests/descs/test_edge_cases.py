"""Kinds of fault that resamplers are known for, each on a small input."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jitresample as jr
from tests import reference
from tests.guards import guarded_copy, poisoned_scratch
from tests.running import (
    BEST_ISA_THEN_SLOW,
    FILTERS,
    assert_resized,
    assert_same_bits,
    describe,
    random,
    resized,
    run,
)

each_filter = pytest.mark.parametrize("options", FILTERS.values(), ids=FILTERS)


@pytest.mark.parametrize(
    ("values", "dtype", "options", "expected"),
    [
        ([1, 2, 3], "float32", {}, [1, 1.25, 1.75, 2.25, 2.75, 3]),
        (range(9), "float32", {"algorithm": "nearest"}, [1, 4, 7]),
        (range(9), "float32", {"algorithm": "nearest", "coordinates": "asymmetric"}, [0, 3, 6]),
        ([0, 0, 255, 255], "uint8", {"algorithm": "cubic"}, [0, 0, 0, 58, 197, 255, 255, 255]),
        ([0, 65535], "uint16", {}, [0, 16384, 49151, 65535]),
        ([16777217, -1], "int32", {"algorithm": "nearest"}, [16777217, 16777217, -1, -1]),
        ([True, False], "bool", {"algorithm": "nearest"}, [True, True, False, False]),
    ],
)
def test_known_values(values, dtype, options, expected):
    result = jr.resize(np.array(values, dtype), (len(expected),), **options)
    assert_array_equal(result, np.array(expected, dtype), strict=True)


@pytest.mark.parametrize("name", [name for name in FILTERS if name != "nearest"])
def test_flipping_the_input_flips_the_output(name):
    row = random((90,))
    for size in (67, 180):
        flipped = jr.resize(row[::-1].copy(), (size,), **FILTERS[name])
        assert_allclose(flipped[::-1], jr.resize(row, (size,), **FILTERS[name]), atol=2e-6)


@pytest.mark.parametrize(
    ("size_in", "size_out", "coordinates", "output", "index"),
    [(128, 160, "half_pixel", 7, 6), (500, 480, "asymmetric", 120, 125)],
)
def test_nearest_is_exact_where_floats_land_beside_a_whole_number(size_in, size_out, coordinates, output, index):
    result = jr.resize(np.arange(size_in, dtype=np.float32), (size_out,), "nearest", coordinates=coordinates)
    assert result[output] == index
    assert_array_equal(result, reference.nearest_indices(size_in, size_out, coordinates=coordinates))


def test_a_ratio_of_two_sizes_as_the_factor_gives_the_size():
    for size_in, size_out in itertools.product(range(1, 130, 3), range(1, 130)):
        desc = jr.ResamplingDesc(jr.MemoryDesc((1, 1, size_in)), factors=size_out / size_in)
        assert desc.dst.dims[2] == size_out


@pytest.mark.parametrize("dtype", ["bf16", "f16", "u8"])
@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic", "lanczos"])
def test_positions_are_not_computed_in_the_type_of_the_data(dtype, algorithm):
    image = random((540, 540), dtype)
    assert_same_bits(jr.resize(image, (2, 2), algorithm, coordinates="align_corners"), image[::539, ::539])


@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic"])
def test_positions_beyond_the_integers_of_float32(algorithm):
    row = np.zeros(2**24 + 2, np.uint8)
    row[[0, -1]] = 3, 7
    assert jr.resize(row, (2,), algorithm, coordinates="align_corners").tolist() == [3, 7]


@each_filter
@pytest.mark.parametrize(("dtype", "channels"), [("float32", 1), ("float32", 3), ("uint8", 3)])
def test_one_pixel_fills_the_output_whatever_scratch_holds(options, dtype, channels):
    with poisoned_scratch():
        result = resized(np.full((1, channels, 1, 1), 25, dtype), (2, 2), "nspc", **options)
    assert (result == 25).all()


@each_filter
@pytest.mark.parametrize("share", [307, pytest.param(1, marks=pytest.mark.slow)])
def test_a_flat_u8_image_stays_flat(options, share):
    """Each width of a few pixels needs a kernel of its own, so the pairs of sizes are heights."""
    for size_in, size_out in [*itertools.product(range(1, 65), repeat=2)][::share]:
        image = np.full((size_in, 64), 200, np.uint8)
        assert (jr.resize(image, (size_out, 64), **options) == 200).all(), (size_in, size_out)
    assert (jr.resize(np.full((941, 941), 200, np.uint8), (10, 10), **options) == 200).all()


@pytest.mark.parametrize("out_dtype", ["u8", "f32"])
def test_overshoot_is_not_clipped_between_the_passes(out_dtype):
    image = np.array([[0, 255], [128, 128]], np.uint8)
    row = jr.resize(image, (4, 4), "cubic", antialias=True, out_dtype=out_dtype)[1]
    assert_allclose(row, [8.675, 68.394, 186.813, 246.532], atol=0.75 if out_dtype == "u8" else 0.25)


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("channels", [5, 7, 17, 513])
def test_each_channel_is_resized_as_if_alone(dtype, channels):
    src = random((1, channels, 5, 40), dtype)
    alone = resized(src.reshape(channels, 1, 5, 40), (9, 70)).reshape(1, channels, 9, 70)
    assert_allclose(resized(src, (9, 70), "nspc"), alone, rtol=0, atol=2e-6)


@pytest.mark.parametrize("shape", [(1, 3, 8, 8), (1, 1, 8, 8), (1, 3, 1, 1)])
def test_the_stride_of_an_axis_of_one_means_nothing(shape):
    memory = guarded_copy(random((math.prod(shape),), "u8"))
    view = np.lib.stride_tricks.as_strided(memory, shape, (3, 1, shape[1] * shape[3], shape[1]))
    desc = jr.ResamplingDesc(jr.MemoryDesc.of(view, "nchw"), jr.MemoryDesc((*shape[:2], 5, 11), "u8"))
    expected = jr.resize(view.copy(), (5, 11), layout="nchw")
    assert_same_bits(jr.resize(view, (5, 11), layout="nchw"), expected)
    assert_same_bits(desc.create().execute(view, desc.dst.empty()), expected)


def as_field_of_a_record(image):
    records = np.zeros(image.shape, [("flag", "u1"), ("value", image.dtype)])
    records["value"] = image
    return records["value"]


VIEWS = {
    "crop": lambda image: image[3:-2, 5:-7],
    "steps": lambda image: image[::2, ::2],
    "upside down": lambda image: image[::-1],
    "mirrored": lambda image: image[:, ::-1],
    "reversed channels": lambda image: image[..., ::-1],
    "some channels": lambda image: image[..., :2],
    "broadcast rows": lambda image: np.broadcast_to(image[:1], image.shape),
    "broadcast columns": lambda image: np.broadcast_to(image[:, :1], image.shape),
    "broadcast channels": lambda image: np.broadcast_to(image[..., :1], image.shape),
    "fortran": np.asfortranarray,
    "swapped bytes": lambda image: image.astype(image.dtype.newbyteorder()),
    "record field": as_field_of_a_record,
}


@pytest.mark.parametrize("dtype", ["u8", "f32"])
@pytest.mark.parametrize("make_view", VIEWS.values(), ids=VIEWS)
def test_a_view_gives_the_result_of_its_copy(make_view, dtype):
    image = guarded_copy(random((20, 90, 3), dtype))
    view = make_view(image)
    result, expected = (jr.resize(x, (31, 70), layout="hwc") for x in (view, view.astype(image.dtype, "C")))
    assert result.dtype == image.dtype
    assert_allclose(result, expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize("at_end", [False, True])
def test_rgb_rows_of_every_width_stay_inside_their_arrays(isa, at_end):
    for width in range(2, 71):
        src = random((1, 3, 5, width), "u8")
        assert_resized(run(describe(src, (5, width - 1), "nspc"), src, isa=isa, at_end=at_end), src)


@pytest.mark.parametrize("layout", reference.LAYOUTS)
@pytest.mark.parametrize("outer", [(0, 3), (2, 0), (0, 0)])
def test_no_images_or_no_channels_give_an_empty_result(outer, layout):
    desc = jr.ResamplingDesc(jr.MemoryDesc((*outer, 4, 5), "f32", layout), factors=2)
    src, dst = desc.src.empty(), desc.dst.empty()
    assert desc.create().execute(src, dst) is dst
    assert desc.backward().create().execute(dst, src) is src
    assert jr.reorder(src, desc.src, jr.MemoryDesc(desc.src.dims)).shape == desc.src.dims
    assert jr.resize(np.zeros((*outer, 4, 5)), (8, 10), layout="nchw").shape == (*outer, 8, 10)


@pytest.mark.parametrize(("shape", "size"), [((0, 4), (2, 2)), ((4, 0), (2, 2)), ((4, 4), (2, 0))])
def test_a_spatial_size_of_zero_is_an_error(shape, size):
    with pytest.raises(jr.InvalidArgument):
        jr.resize(np.zeros(shape), size)


@pytest.mark.parametrize("factor", [math.nan, math.inf, -1e20, 1e12, 0, 1e-9, 1e308])
def test_an_absurd_factor_is_refused_with_nothing_allocated(factor):
    image = np.zeros((4, 4), np.float32)
    tracemalloc.start()
    try:
        with pytest.raises(jr.InvalidArgument, match="factors"):
            jr.resize(image, factors=factor)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize("transposed", [False, True])
def test_an_overshoot_and_an_undershoot_of_8_bits_have_their_mean(isa, transposed, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    column = np.array([0, 0, 255, 255, 0, 0, 0, 0], np.uint8)
    x, size = np.stack([column, 255 - column], 0 if transposed else 1), (1, 4) if transposed else (4, 1)
    assert_allclose(jr.resize(x, size, "cubic", cubic_a=-3), np.full(size, 127.5), atol=0.75)
