import numpy as np
import pytest

import jitresample as jr

from .dask_helpers import RecordingStore, assert_same, chunked, computed, sent, with_holes
from .helpers import assert_close, noise, sizes

pytestmark = pytest.mark.rivals


da = pytest.importorskip("dask.array")
resize = pytest.importorskip("jitresample.interop.dask").resize


@pytest.mark.parametrize("layout", ["hw", "hwc", "nchw", "dhw"])
@pytest.mark.parametrize(
    ("dtype", "algorithm", "tolerance"),
    [
        ("i8", "nearest", 0),
        ("u1", "linear", 0),
        ("u1", "cubic", 0),
        ("u1", "area", 0),
        ("f4", "lanczos", 4e-6),
    ],
)
def test_no_seams(rng, layout, dtype, algorithm, tolerance):
    for trial in range(2):
        rank = len(layout.replace("n", "").replace("c", ""))
        most = 60 // rank
        x = noise(rng, [3 if axis in "nc" else sizes(rng, 1, most)[0] for axis in layout], dtype)
        size, old = (
            sizes(rng, rank, most),
            [n for n, axis in zip(x.shape, layout, strict=True) if axis not in "nc"],
        )
        options = {"layout": layout, "antialias": bool(rng.integers(2))}
        if trial == 1:
            options["roi"] = [np.sort(rng.uniform(0, side, 2)).tolist() for side in old]
        lazy = resize(da.from_array(x, [rng.integers(n // 3, n) + 1 for n in x.shape]), size, algorithm, **options)
        expected = jr.resize(x, size, algorithm, **options)
        assert_close(lazy.compute(scheduler="sync"), expected, tolerance, (x.shape, lazy.chunks, options))


@pytest.mark.parametrize("size", [(40, 3, 11), (5, 3, 50), (9, 30, 20), (21, 3, 20)])
def test_chunks_of_one_slice_keep_the_order_of_the_passes(rng, size):
    x = noise(rng, (9, 3, 20), "u1")
    for chunks in [(1, -1, -1), (-1, 1, -1), (-1, -1, 1)]:
        assert_close(resize(x, size, "cubic", chunks=chunks).compute(), jr.resize(x, size, "cubic"), note=chunks)


def test_chunks_with_gaps_keep_the_order_of_the_passes(rng):
    x, options = noise(rng, (39, 17, 16, 3), "u1"), {"layout": "dhwc", "antialias": True}
    lazy = resize(x, (32, 23, 16), chunks=(16, 22, 8, 2), **options)
    assert_close(lazy.compute(), jr.resize(x, (32, 23, 16), **options))


@pytest.mark.parametrize(
    ("shape", "size", "algorithm", "chunks"),
    [
        ((300, 400), (150, 200), "cubic", 64),
        ((20, 60, 200), (11, 31, 101), "area", 16),
        ((300, 90), (290, 80), "cubic", (100, 3)),
    ],
)
def test_16_bits_are_summed_in_the_order_of_the_whole(rng, shape, size, algorithm, chunks):
    x = noise(rng, shape, "u2")
    assert_same(computed(resize(x, size, algorithm, chunks=chunks)), jr.resize(x, size, algorithm))


def test_options(rng):
    x = noise(rng, (2, 20, 30), "u2")
    options = {"layout": "chw", "factors": 1.5, "out_dtype": "f32", "coordinates": "align_corners"}
    options["post_ops"] = [jr.Eltwise("linear", 1 / 65535, 0)]
    lazy = resize(da.from_array(x.astype(">u2"), (1, (7, 0, 13), 11)), chunks=(2, 8, 9), **options)
    assert lazy.chunksize == (2, 8, 9)
    assert_close(lazy.compute(), jr.resize(x, **options), 1e-6)
    assert resize(da.zeros((0, 4, 4)), (2, 3), layout="nhw").compute().shape == (0, 2, 3)


@pytest.mark.parametrize(
    ("dtype", "algorithm", "options", "tolerance"),
    [
        ("u1", ("nearest", "cubic"), {}, 0),
        ("i8", "linear", {"labels": True}, 0),
        ("u1", "mode", {}, 0),
        ("i2", "min", {}, 0),
        ("f4", ("max", "nearest"), {"nodata": np.nan}, 0),
        ("u1", "cubic", {"nodata": 7}, 0),
        ("u1", "area", {"nodata": 7, "labels": True, "min_valid": 0.8}, 0),
        ("f4", "area", {"nodata": -9999, "min_valid": 0.8}, 1e-6),
        ("f4", "lanczos", {"masked": True, "min_valid": 0.5}, 2e-6),
        ("u1", "nearest", {"masked": True}, 0),
    ],
)
def test_labels_extremes_and_holes(rng, dtype, algorithm, options, tolerance):
    options = dict(options)
    x = noise(rng, (61, 47), dtype)
    x = with_holes(rng, x % 3 if options.get("labels") else x, options.pop("masked", False), options.get("nodata"))
    lazy = resize(chunked(rng, x), (25, 80), algorithm, chunks=(13, 40), **options)
    assert_same(computed(sent(lazy)), jr.resize(x, (25, 80), algorithm, **options), tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 5e-7), ("f8", 1e-15), ("u1", 0)])
def test_a_bspline_has_no_seams(rng, dtype, tolerance):
    x = noise(rng, (200, 3, 180), dtype)
    lazy = resize(chunked(rng, x), (260, 3, 150), "bspline", chunks=(130, 2, 50))
    assert_same(computed(lazy), jr.resize(x, (260, 3, 150), "bspline"), tolerance)


@pytest.mark.parametrize(("shape", "axes"), [((9, 30), 0), ((3, 20, 2, 30), (-1, 1)), ((2, 20, 3, 2, 30, 2), (4, 1))])
def test_any_axes(rng, shape, axes):
    x, rank = with_holes(rng, noise(rng, shape, "u1"), masked=True), np.size(axes)
    request = (17, 11)[:rank], ("linear", "nearest")[:rank]
    options = {"axes": axes, "roi": [(1, 8.5), (2, 19)][:rank]}
    assert_same(computed(resize(chunked(rng, x), *request, **options)), jr.resize(x, *request, **options))


def test_a_mask_is_declared_and_never_dropped():
    x = np.ma.masked_equal(np.eye(8, dtype=np.uint8) + 4, 5)
    for source in x, da.from_array(x, 3), da.ma.masked_equal(da.from_array(x.data, 3), 5):
        lazy = resize(source, (8, 8), chunks=4)
        assert np.ma.isMaskedArray(lazy._meta)
        assert_same(computed(lazy), jr.resize(x, (8, 8)))
    undeclared = da.from_array(x.data, 3).map_blocks(np.ma.masked_equal, 5, meta=x.data)
    with pytest.raises(jr.InvalidArgument, match="masked_array"):
        computed(resize(undeclared, (8, 8)))
    assert_same(computed(resize(da.ma.masked_array(undeclared), (8, 8))), jr.resize(x, (8, 8)))


def test_a_plane_needs_no_layout_beside_one_factor(rng):
    x = noise(rng, (20, 30), np.uint8)
    assert_close(resize(da.from_array(x, 7), factors=2).compute(), jr.resize(x, factors=2))


def test_a_chunk_that_belies_its_shape_is_refused():
    x = da.ones((20, 30), chunks=10).map_blocks(lambda block: block[1:], dtype=float)
    with pytest.raises(jr.InvalidArgument, match="a part of x"):
        resize(x, (9, 9)).compute()


def test_a_chunk_reads_only_what_it_needs():
    store = RecordingStore(np.zeros((100, 100), np.float32))
    lazy = resize(store, (50, 50), "cubic", chunks=10)
    assert store.reads == []
    lazy.blocks[1, 2].compute(scheduler="sync")
    assert store.reads == [(slice(19, 41), slice(39, 61))]

    x = da.from_array(store, 25, meta=store.array)
    store.reads.clear()
    resize(x, (50, 50), "cubic", chunks=10).blocks[0, 1].compute(scheduler="sync")
    assert sorted((rows.start, columns.start) for rows, columns in store.reads) == [(0, 0), (0, 25)]


@pytest.mark.parametrize("as_dask", [False, True])
def test_chunks_between_the_taps_are_not_read(rng, as_dask):
    store = RecordingStore(noise(rng, (100, 20), "u1"), (1, 20))
    result = computed(resize(store.as_dask() if as_dask else store, (5, 20), chunks=-1))
    assert store.chunks_read() == {(row + tap, 0) for row in range(9, 100, 20) for tap in (0, 1)}
    assert_same(result, jr.resize(store.array, (5, 20)))


def test_a_large_source_is_read_in_parts(rng):
    store = RecordingStore(np.tile(noise(rng, (41, 5003), "u1"), (120, 1)), (500, 500))
    assert_same(computed(resize(store, (99, 101), "area", chunks=-1)), jr.resize(store.array, (99, 101), "area"))
    assert store.largest_read() <= 8 * 2**20 < store.array.size / 2


def test_a_huge_array_stays_lazy():
    lazy = resize(da.ones((2**20, 2**20), chunks=2**16, dtype=np.uint8), factors=0.25, layout="hw")
    assert (lazy.shape, lazy.chunksize) == ((2**18, 2**18), (2**14, 2**14))


def test_names_tell_requests_apart():
    x = da.ones((8, 8))
    assert resize(x, (4, 4)).name == resize(x, (4, 4)).name
    others = [{}, {"algorithm": "cubic"}, {"nodata": 0}, {"nodata": 1}, {"axes": (0, 1), "roi": [(0, 7), (0, 8)]}]
    assert len({resize(x, (4, 4), **options).name for options in others}) == len(others)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"size": None}, jr.InvalidArgument, "neither"),
        ({"size": (4,)}, jr.InvalidArgument, "layout"),
        ({"chunks": ((1, 1), (4,))}, jr.InvalidArgument, "chunks"),
        ({"out": np.zeros((4, 4))}, jr.Unsupported, "out"),
        ({"post_ops": [jr.Sum()]}, jr.Unsupported, "post_ops"),
        ({"axes": (0, 1), "layout": "hw"}, jr.InvalidArgument, "layout and axes"),
        ({"axes": 0}, jr.InvalidArgument, "size"),
        ({"labels": True}, jr.Unsupported, "integer"),
        ({"min_valid": 0.5}, jr.InvalidArgument, "min_valid"),
        ({"algorithm": "bspline", "x": np.ma.ones((8, 8))}, jr.Unsupported, "bspline"),
        ({"x": [[1, 2]]}, jr.InvalidArgument, "x must be"),
    ],
)
def test_errors(options, error, words):
    with pytest.raises(error, match=words):
        resize(**{"x": da.ones((8, 8)), "size": (4, 4), **options})
