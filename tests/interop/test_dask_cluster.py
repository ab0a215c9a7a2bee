"""Two worker processes with memory limits, on the volumes and jobs of `bench/cluster.py`."""

import sysconfig
import tempfile
from pathlib import Path

import pytest

import jitresample as jr
from bench import cluster
from tests.systems import measures_memory

from .dask_helpers import assert_same

pytestmark = [pytest.mark.rivals, pytest.mark.slow]


@pytest.fixture
def folder():
    """Unlike `tmp_path`, it does not outlast the run."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def client(folder, request):
    """The parameter is the memory of a worker."""
    pytest.importorskip("distributed"), pytest.importorskip("zarr", minversion="3")
    with cluster.cluster(folder, request.param) as client:
        yield client


@measures_memory
@pytest.mark.skipif(bool(sysconfig.get_config_var("Py_GIL_DISABLED")), reason="a free-threaded worker nears its limit")
@pytest.mark.parametrize("client", [cluster.WORKER_BYTES], indirect=True)
def test_a_volume_of_four_times_the_memory(client, folder):
    volume = cluster.noise_volume(folder / "volume")
    assert volume.nbytes >= 4 * sum(client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values())
    for _, make, check in cluster.PYRAMID, cluster.TURN:
        check(volume, cluster.store(client, make(volume), folder / "results"))
    assert cluster.peak_bytes(client) < cluster.WORKER_BYTES


# Under Wine or qemu, the libraries alone take more than the benchmark allows.
@pytest.mark.parametrize("client", [2**31], indirect=True)
def test_the_results_are_those_of_the_whole_though_a_worker_is_lost(client, folder):
    import dask.array as da

    volume = cluster.noise_volume(folder / "volume", (101, 150, 203), (26, 40, 52))
    whole = volume[...]
    expected = [whole]
    for _ in range(cluster.LEVELS - 1):
        expected.append(jr.resize(expected[-1], [-(-size // 2) for size in expected[-1].shape], "area"))
    expected[0] = jr.warp(whole, cluster.turn_of(whole.shape, 10), whole.shape)

    # The pieces of a Dask array, and the finished levels, wait in the workers and are lost with one.
    arrays = cluster.turned(10, da.from_zarr(volume)) + cluster.smaller_levels(volume)
    results = cluster.store(client, arrays, folder / "results", loses_a_worker=True)
    for result, of_whole in zip(results, expected, strict=True):
        assert_same(result[...], of_whole)
