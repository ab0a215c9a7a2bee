import os

import numpy as np
import pytest

import jitresample as jr

from .helpers import assert_close, noise, sizes

pytestmark = pytest.mark.rivals


@pytest.fixture
def da():
    return pytest.importorskip("dask.array")


@pytest.fixture
def resize(da):
    return pytest.importorskip("jitresample.interop.dask").resize


class RecordingStore:
    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
        self.reads = []

    def __getitem__(self, region):
        self.reads.append(region)
        return self.array[region]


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
def test_no_seams(da, resize, rng, layout, dtype, algorithm, tolerance):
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
def test_chunks_of_one_slice_keep_the_order_of_the_passes(resize, rng, size):
    x = noise(rng, (9, 3, 20), "u1")
    for chunks in [(1, -1, -1), (-1, 1, -1), (-1, -1, 1)]:
        assert_close(resize(x, size, "cubic", chunks=chunks).compute(), jr.resize(x, size, "cubic"), note=chunks)


def test_chunks_with_gaps_keep_the_order_of_the_passes(resize, rng):
    x, options = noise(rng, (39, 17, 16, 3), "u1"), {"layout": "dhwc", "antialias": True}
    lazy = resize(x, (32, 23, 16), chunks=(16, 22, 8, 2), **options)
    assert_close(lazy.compute(), jr.resize(x, (32, 23, 16), **options))


def test_options(da, resize, rng):
    x = noise(rng, (2, 20, 30), "u2")
    options = {"layout": "chw", "factors": 1.5, "out_dtype": "f32", "coordinates": "align_corners"}
    options["post_ops"] = [jr.Eltwise("linear", 1 / 65535, 0)]
    lazy = resize(da.from_array(x.astype(">u2"), (1, (7, 0, 13), 11)), chunks=(2, 8, 9), **options)
    assert lazy.chunksize == (2, 8, 9)
    assert_close(lazy.compute(), jr.resize(x, **options), 1e-6)
    assert resize(da.zeros((0, 4, 4)), (2, 3), layout="nhw").compute().shape == (0, 2, 3)


def test_a_plane_needs_no_layout_beside_one_factor(da, resize, rng):
    x = noise(rng, (20, 30), np.uint8)
    assert_close(resize(da.from_array(x, 7), factors=2).compute(), jr.resize(x, factors=2))


def test_a_chunk_that_belies_its_shape_is_refused(da, resize):
    x = da.ones((20, 30), chunks=10).map_blocks(lambda block: block[1:], dtype=float)
    with pytest.raises(jr.InvalidArgument, match="a part of x"):
        resize(x, (9, 9)).compute()


def test_a_chunk_reads_only_what_it_needs(da, resize):
    store = RecordingStore(np.zeros((100, 100), np.float32))
    lazy = resize(store, (50, 50), "cubic", chunks=10)
    assert store.reads == []
    lazy.blocks[1, 2].compute(scheduler="sync")
    assert store.reads == [(slice(19, 41), slice(39, 61))]

    chunked = da.from_array(store, 25, meta=store.array)
    store.reads.clear()
    resize(chunked, (50, 50), "cubic", chunks=10).blocks[0, 1].compute(scheduler="sync")
    assert sorted((rows.start, columns.start) for rows, columns in store.reads) == [(0, 0), (0, 25)]


def test_a_huge_array_stays_lazy(da, resize):
    lazy = resize(da.ones((2**20, 2**20), chunks=2**16, dtype=np.uint8), factors=0.25, layout="hw")
    assert (lazy.shape, lazy.chunksize) == ((2**18, 2**18), (2**14, 2**14))


def test_names_tell_requests_apart(da, resize):
    x = da.ones((8, 8))
    assert resize(x, (4, 4)).name == resize(x, (4, 4)).name != resize(x, (4, 4), "cubic").name


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"size": None}, jr.InvalidArgument, "neither"),
        ({"size": (4,)}, jr.InvalidArgument, "layout"),
        ({"chunks": ((1, 1), (4,))}, jr.InvalidArgument, "chunks"),
        ({"out": np.zeros((4, 4))}, jr.Unsupported, "out"),
        ({"post_ops": [jr.Sum()]}, jr.Unsupported, "post_ops"),
        ({"x": [[1, 2]]}, jr.InvalidArgument, "x must be"),
    ],
)
def test_errors(da, resize, options, error, words):
    with pytest.raises(error, match=words):
        resize(**{"x": da.ones((8, 8)), "size": (4, 4), **options})


@pytest.mark.slow
def test_zarr_to_zarr_on_a_cluster(da, resize, rng, tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr", minversion="3")
    volume, size = noise(rng, (70, 90, 110), "u1"), (45, 131, 64)
    source = zarr.create_array(tmp_path / "source", data=volume, chunks=(32, 32, 32))
    expected = jr.resize(volume, size, "cubic", antialias=True)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        for name, x in {"direct": source, "chunked": da.from_zarr(source)}.items():
            result = zarr.create_array(tmp_path / name, shape=size, dtype="u1", chunks=(20, 50, 32))
            resize(x, size, "cubic", antialias=True, chunks=result.chunks).store(result, lock=False)
            assert_close(result[...], expected)
