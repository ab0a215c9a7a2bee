import numpy as np
import pytest

import jitresample as jr

from .dask_helpers import RecordingStore, assert_same, chunked, computed, sent, with_holes
from .helpers import noise

pytestmark = pytest.mark.rivals

da = pytest.importorskip("dask.array")
warp = pytest.importorskip("jitresample.interop.dask").warp

BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]


def turn(rng, shape, size, scale=1.0):
    """A rotation that takes the centre of the result to near that of the source."""
    linear = np.linalg.qr(rng.normal(size=(len(shape), len(shape))))[0] * scale
    centre = np.array(shape[::-1]) * rng.uniform(0.3, 0.7, len(shape))
    return np.column_stack([linear, centre - linear @ size[::-1] / 2])


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "size", "algorithm"), [((50, 61), (70, 64), "cubic"), ((21, 30, 25),) * 2 + ("linear",)]
)
def test_the_bits_of_the_whole(rng, shape, size, algorithm, border):
    # No sample is zero, as those are that a task does not read.
    store = RecordingStore(noise(rng, shape, "f4") + 1, (7,) * len(shape))
    for x, scale in (store, 0.6), (store, 4), (store.as_dask(), 1.3):
        matrix, options = turn(rng, shape, size, scale), {"border": border, "fill": 5}
        lazy = warp(x, matrix, size, algorithm, chunks=16, **options)
        assert_same(computed(lazy), jr.warp(store.array, matrix, size, algorithm, **options), note=scale)


@pytest.mark.parametrize(
    ("dtype", "algorithm", "options", "tolerance"),
    [
        ("i8", "nearest", {"rounding": "floor"}, 0),
        ("u2", "cubic", {"cubic_a": -0.5}, 0),
        ("u1", "linear", {"out_dtype": "f32", "post_ops": [jr.Eltwise("linear", 2, 1)], "fill": 9}, 0),
        ("f4", "cubic", {"antialias": True}, 0),
        ("f4", "bspline", {"border": "replicate"}, 1e-6),
        ("i2", "linear", {"labels": True, "fill": 7}, 0),
        ("f4", "cubic", {"nodata": np.nan, "min_valid": 0.6}, 0),
        ("u1", "linear", {"masked": True}, 0),
    ],
)
def test_options(rng, dtype, algorithm, options, tolerance):
    options, shape, size = dict(options), (150, 170), (120, 130)
    x = noise(rng, shape, dtype)
    x = with_holes(rng, x % 3 if options.get("labels") else x, options.pop("masked", False), options.get("nodata"))
    matrix = turn(rng, shape, size, 2.3)
    lazy = warp(da.from_array(x, 17), matrix, size, algorithm, chunks=25, **options)
    assert_same(computed(sent(lazy)), jr.warp(x, matrix, size, algorithm, **options), tolerance)


@pytest.mark.parametrize("shift", [-200, 200])
def test_a_bspline_far_outside_a_replicated_edge(rng, shift):
    x, request = noise(rng, (90, 115), "f8"), ([[1, 0.1, shift], [0, 1, 3.3]], (60, 60), "bspline")
    lazy = warp(da.from_array(x, 9), *request, border="replicate", chunks=20)
    assert_same(computed(lazy), jr.warp(x, *request, border="replicate"), 1e-12)


def test_each_image_has_its_matrix_and_each_channel_its_fill(rng):
    x, size, options = noise(rng, (3, 30, 40, 3), "u1"), (50, 35), {"layout": "nhwc", "fill": (1, 2, 3)}
    matrices = np.stack([turn(rng, (30, 40), size, 2) for _ in x])
    lazy, expected = warp(chunked(rng, x), matrices, size, **options), jr.warp(x, matrices, size, **options)
    matrices[:] = 0
    assert_same(computed(lazy), expected)


@pytest.mark.parametrize("as_dask", [False, True])
@pytest.mark.parametrize("shape", [(96, 96), (48, 48, 48)])
def test_a_turned_box_reads_only_the_chunks_that_it_meets(rng, shape, as_dask):
    rank, size = len(shape), tuple(n // 2 for n in shape)
    store, matrix = RecordingStore(np.zeros(shape, np.float32), (4,) * rank), turn(rng, shape, size)
    computed(warp(store.as_dask() if as_dask else store, matrix, size, chunks=-1))

    def chunks_within(reach):
        outputs = np.indices(size).reshape(rank, -1)[::-1]
        positions = (matrix[:, :rank] @ outputs + matrix[:, rank:])[::-1].T
        corners = np.array(list(np.ndindex((2,) * rank))) * 2 * reach - reach
        taps = np.round(positions[:, None] + corners).astype(int).reshape(-1, rank)
        return set(map(tuple, np.unique(taps[((taps >= 0) & (taps < shape)).all(axis=1)] // 4, axis=0).tolist()))

    read = store.chunks_read()
    assert chunks_within(0.5) <= read <= chunks_within(1.5)
    assert len(read) < 0.9 * np.prod(np.ptp(list(read), axis=0) + 1)


def test_a_turn_of_each_slice_reads_no_other_slice(rng):
    store, matrix = RecordingStore(noise(rng, (12, 20, 20), "f4"), (4, 20, 20)), np.eye(3, 4)
    matrix[:2, [0, 1, 3]] = turn(rng, (20, 20), (20, 20))
    result = computed(warp(store, matrix, store.shape).blocks[1])
    assert store.chunks_read() == {(1, 0, 0)}
    assert_same(result, jr.warp(store.array, matrix, store.shape)[4:8])


@pytest.mark.parametrize("as_dask", [False, True])
def test_a_chunk_of_fill_reads_nothing(as_dask):
    store = RecordingStore(np.zeros((40, 40), np.float32), (10, 10))
    # The second passes a corner of the source, which only its bounding box meets.
    for matrix in [[1, 0, 42], [0, 1, 0]], [[0.7, -0.7, -8], [0.7, 0.7, -21]]:
        assert (computed(warp(store.as_dask() if as_dask else store, matrix, (20, 20), chunks=-1, fill=3)) == 3).all()
        assert store.reads == []


@pytest.mark.parametrize("border", ["constant", "wrap"])
def test_a_source_stays_small_where_the_matrix_shrinks(rng, border):
    store = RecordingStore(np.tile(noise(rng, (41, 3001), "f4"), (75, 1)), (500, 500))
    matrix = [[90, 0, -300.5], [0, 90, -200.25]]
    lazy = warp(store, matrix, (40, 40), border=border)
    assert lazy.npartitions == 1
    assert_same(computed(lazy), jr.warp(store.array, matrix, (40, 40), border=border))
    assert store.largest_read() * 4 <= 8 * 2**20


def test_a_chunk_that_passes_over_its_source_too_often_is_refused():
    x, matrix = da.ones((2000, 2000), chunks=100), np.diag([1e4, 1e4, 1])
    assert warp(x, matrix, (100, 100)).shape == (100, 100)
    with pytest.raises(jr.InvalidArgument, match="smaller chunks"):
        warp(x, matrix, (100, 100), border="wrap")


def test_default_chunks():
    assert warp(da.ones((90, 90), chunks=((20, 40, 30), 25)), np.eye(3), (100, 60)).chunks == (
        (40, 40, 20),
        (25, 25, 10),
    )
    assert warp(da.ones((8, 8)), np.eye(3), (900, 900)).npartitions == 1
    assert warp(da.ones((0, 8, 8)), np.eye(3), (4, 5), layout="nhw").compute().shape == (0, 4, 5)


def test_names_tell_requests_apart():
    x, others = da.ones((8, 8)), [{}, {"matrix": np.eye(2, 3, 1)}, {"fill": 1}, {"algorithm": "cubic"}]
    names = [warp(x, **{"matrix": np.eye(3), "size": (4, 4), **options}).name for options in others * 2]
    assert names[:4] == names[4:]
    assert len(set(names)) == 4


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"matrix": np.ones((3, 3))}, jr.Unsupported, "affine"),
        ({"matrix": np.full((2, 3), np.nan)}, jr.InvalidArgument, "finite"),
        ({"matrix": np.ones((2, 2, 3))}, jr.InvalidArgument, "number of matrices"),
        ({"size": (4,)}, jr.InvalidArgument, "size"),
        ({"fill": (1, 2)}, jr.InvalidArgument, "fill"),
        ({"algorithm": "area"}, (jr.InvalidArgument, jr.Unsupported), "algorithm"),
        ({"out": np.zeros((4, 4))}, jr.Unsupported, "out"),
        ({"post_ops": [jr.Sum()]}, jr.Unsupported, "post_ops"),
    ],
)
def test_errors_come_with_the_graph(options, error, words):
    with pytest.raises(error, match=words):
        warp(**{"x": da.ones((8, 8)), "matrix": np.eye(3), "size": (4, 4), **options})
