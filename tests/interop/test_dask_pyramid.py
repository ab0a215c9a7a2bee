from types import SimpleNamespace

import numpy as np
import pytest

import jitresample as jr

from .dask_helpers import RecordingStore, assert_same, chunked, computed, with_holes
from .helpers import noise

pytestmark = pytest.mark.rivals

da = pytest.importorskip("dask.array")
pyramid = pytest.importorskip("jitresample.interop.dask").pyramid


@pytest.mark.parametrize(
    ("shapes", "factors", "options"),
    [
        ([(5, 37), (3, 19), (2, 10), (1, 5), (1, 3)], 2, {}),
        ([(5, 9, 12), (3, 5, 6), (2, 3, 3), (1, 2, 2)], 2, {}),
        ([(21, 30, 3), (7, 10, 3), (3, 4, 3)], 3, {"layout": "hwc", "nodata": 0}),
        ([(4, 21, 33), (4, 11, 30)], (1, 2, 1.1), {"labels": True}),
        ([(2, 21, 2, 2, 30), (2, 11, 2, 2, 8)], (4, 2), {"axes": (-1, 1), "masked": True}),
    ],
)
def test_each_level_is_the_one_before_resized(rng, shapes, factors, options):
    options = dict(options)
    x = with_holes(rng, noise(rng, shapes[0], "u1") % 5, options.pop("masked", False), options.get("nodata"))
    for source in x, chunked(rng, x):
        levels, expected = pyramid(source, len(shapes), factors=factors, **options), x
        assert [level.shape for level in levels] == shapes
        assert_same(computed(levels[0]), x)
        for level in levels[1:]:
            axes = options.get("axes", range(2 if "layout" in options else x.ndim))
            expected = jr.resize(expected, [level.shape[axis] for axis in axes], "area", **options)
            assert_same(computed(level), expected)


def test_the_first_level_is_x():
    x = da.ones((20, 30), chunks=8)
    assert [level.name for level in pyramid(x, 1)] == [x.name] == [pyramid(x, 3)[0].name]


def test_chunks_are_regular_and_keep_their_size():
    x = da.ones((1001, 300), chunks=((100, 128, *[100] * 7, 73), 64))
    assert [level.chunks[0] for level in pyramid(x, 5)] == [
        (*[128] * 7, 105),
        (128, 128, 128, 117),
        (128, 123),
        (126,),
        (63,),
    ]
    assert [level.chunksize for level in pyramid(x, 3, chunks=(-1, 100))] == [(1001, 100), (501, 100), (251, 75)]


def test_all_levels_together_read_a_dask_array_once(rng):
    store = RecordingStore(noise(rng, (37, 45), "u1"), (8, 8))
    levels = pyramid(store.as_dask(), 4)
    assert store.reads == []
    da.compute(*levels, scheduler="sync")
    assert len(store.reads) == len(store.chunks_read()) == 5 * 6


def test_zarr_takes_the_levels(rng, tmp_path):
    zarr = pytest.importorskip("zarr", minversion="3")
    source = zarr.create_array(tmp_path / "source", data=noise(rng, (37, 45), "u1"), chunks=(8, 16))
    for number, level in enumerate(pyramid(source, 2)):
        level.to_zarr(tmp_path / str(number))
        stored = zarr.open_array(tmp_path / str(number))
        assert stored.chunks == source.chunks
        assert_same(stored[...], computed(level))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"levels": 0}, jr.InvalidArgument, "levels"),
        ({"levels": 10**9}, jr.InvalidArgument, "at most 64"),
        ({"factors": 0.5}, jr.InvalidArgument, "divided"),
        ({"x": np.ones((8, 8, 3))}, jr.InvalidArgument, "layout='hwc'"),
        ({"x": np.ones((4, 8, 8))}, jr.InvalidArgument, "layout='chw'"),
        ({"x": np.ones((8, 8, 8)), "factors": (2, 2)}, jr.InvalidArgument, "layout='nhw'"),
        ({"x": np.ones((8, 8, 8, 8))}, jr.InvalidArgument, "layout"),
        ({"x": SimpleNamespace(shape=(8, 8), dtype="torch.uint8", __getitem__=0)}, jr.InvalidArgument, "dtype of x"),
        ({"x": SimpleNamespace(shape=(None, 8), dtype="u1", __getitem__=0)}, jr.InvalidArgument, "shape of x"),
        ({"levels": 1, "algorithm": "none"}, jr.InvalidArgument, "algorithm"),
        ({"roi": [(0, 4), (0, 4)]}, jr.Unsupported, "roi"),
    ],
)
def test_errors(options, error, words):
    with pytest.raises(error, match=words):
        pyramid(**{"x": da.ones((8, 8)), "levels": 2, **options})
