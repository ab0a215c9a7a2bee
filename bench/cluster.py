"""A Zarr volume of 2,560 MiB on a `dask.distributed` cluster of two worker processes, each with one thread and 320 MiB.

It is uint16 noise, in uncompressed chunks of 128^3. A time covers building the graph, reading and writing. The peak is
a worker's largest resident memory, of which Python and the libraries take most. Workers keep freed memory for reuse.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import jitresample as jr

from .tables import Table

MIB = 2**20
WORKERS, WORKER_BYTES = 2, 320 * MIB
SHAPE, CHUNKS = (1280, 1024, 1024), (128, 128, 128)
LEVELS = 5
# Dask has glibc return each freed chunk to the system, and the page faults then take most of the time.
HEAP = {"MALLOC_ARENA_MAX": 1, "MALLOC_MMAP_THRESHOLD_": 32 * MIB, "MALLOC_TRIM_THRESHOLD_": 64 * MIB}


@contextmanager
def cluster(folder, worker_bytes=WORKER_BYTES):
    """Its client."""
    import dask
    from distributed import Client, LocalCluster

    limits = {"n_workers": WORKERS, "threads_per_worker": 1, "processes": True, "memory_limit": worker_bytes}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    variables = "distributed.nanny.pre-spawn-environ"
    # A worker that has nothing to spill would pause for ever. One that nears its limit is still killed.
    settings = {variables: dask.config.get(variables) | HEAP, "distributed.worker.memory.pause": False}
    with (
        # Dask sets the variables in this process.
        mock.patch.dict(os.environ),
        dask.config.set(settings),
        LocalCluster(local_directory=folder, **limits, **local) as workers,
        Client(workers) as client,
    ):
        yield client


def worker_pids(client):
    client.wait_for_workers(WORKERS, timeout=120)
    return set(client.run(os.getpid).values())


def peak_bytes(client):
    """Linux keeps this exactly, where Dask only samples it."""
    reports = [Path(f"/proc/{pid}/status").read_text() for pid in worker_pids(client)]
    return max(int(re.search(r"VmHWM:\s*(\d+) kB", report)[1]) for report in reports) * 1024


def new_store(path, shape, chunks):
    import zarr

    # Zarr would otherwise compare each chunk with its fill value.
    settings = {"compressors": None, "config": {"write_empty_chunks": True}, "overwrite": True}
    return zarr.create_array(path, shape=shape, chunks=chunks, dtype=np.uint16, **settings)


def noise_volume(path, shape=SHAPE, chunks=CHUNKS):
    """No two chunks are equal."""
    volume = new_store(path, shape, chunks)
    noise = np.random.default_rng(0).integers(0, 2**16, chunks, np.uint16)
    for number, index in enumerate(np.ndindex(volume.cdata_shape)):
        inside = tuple(slice(size - at * length) for size, at, length in zip(shape, index, chunks, strict=True))
        volume.blocks[index] = noise[inside] + np.uint16(number)
    return volume


def turn_of(shape, tilt):
    """Turns a volume about its centre, by 20 degrees in its slices and by `tilt` across them."""
    (c, d), (s, t) = np.cos(np.radians([20, tilt])), np.sin(np.radians([20, tilt]))
    turn = np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]) @ [[1, 0, 0], [0, d, -t], [0, t, d]]
    centre = (np.array(shape[::-1]) - 1) / 2
    return np.column_stack([turn, centre - turn @ centre])


def smaller_levels(volume):
    from jitresample.interop.dask import pyramid

    return pyramid(volume, LEVELS, layout="dhw")[1:]


def turned(tilt, volume):
    from jitresample.interop.dask import warp

    return [warp(volume, turn_of(volume.shape, tilt), volume.shape)]


def store(client, arrays, folder, loses_a_worker=False):
    """Returns the Zarr arrays. The lost worker is killed once a quarter of the first array is written."""
    import dask.array as da
    import psutil  # which comes with `distributed`

    targets = [new_store(folder / str(number), x.shape, x.chunksize) for number, x in enumerate(arrays)]
    pids = worker_pids(client)
    with ThreadPoolExecutor(1) as thread:
        storing = thread.submit(da.store, arrays, targets, lock=False, scheduler=client)
        if loses_a_worker:
            while not storing.done() and _share_written(folder / "0", targets[0]) < 0.25:
                time.sleep(0.02)
            psutil.Process(min(pids)).kill()
            assert _share_written(folder / "0", targets[0]) < 1, "the worker was killed too late"
        storing.result()
    assert len(pids - worker_pids(client)) == loses_a_worker, "a worker ran out of memory"
    return targets


def _share_written(path, target):
    return sum(len(files) for _, _, files in os.walk(path / "c")) / target.nchunks


def check_levels(volume, levels):
    """Each is complete, and its last corner is that of the level before, halved. The sizes have to be even."""
    for larger, level in zip([volume, *levels], levels, strict=False):
        assert level.nchunks_initialized == level.nchunks
        corner = larger[-260:, -260:, -260:]
        halved = jr.resize(corner, None, "area", factors=0.5, layout="dhw")
        assert np.array_equal(level[-130:, -130:, -130:], halved), "the results differ"


def check_turned(tilt, volume, results):
    """It is complete, and its centre, where chunks meet, is that of a crop, turned."""
    (result,) = results
    assert result.nchunks_initialized == result.nchunks
    crop = volume[tuple(slice(size // 2 - 64, size // 2 + 64) for size in volume.shape)]
    expected = jr.warp(crop, turn_of(crop.shape, tilt), crop.shape)[32:96, 32:96, 32:96]
    found = result[tuple(slice(size // 2 - 32, size // 2 + 32) for size in volume.shape)]
    # The crop's matrix rounds positions differently.
    assert np.abs(found.astype(int) - expected).max() <= 1, "the results differ"


#: Each has a name, what makes the lazy arrays, and what checks the stored ones.
PYRAMID = f"A pyramid of {LEVELS} levels", smaller_levels, check_levels
TURN = "A linear 3D warp that turns it about one axis", partial(turned, 0), partial(check_turned, 0)
TILT = "The same about two axes", partial(turned, 10), partial(check_turned, 10)


def run():
    columns = {"Job": "<46", "Workers killed": ">14", "Seconds": ">7", "Peak of a worker, MiB": ">21"}
    table = Table(columns)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        volume = noise_volume(folder / "volume")
        for (job, make, check), losses in (PYRAMID, (0, 1)), (TURN, (0, 1)), (TILT, (0,)):
            with cluster(folder) as client:
                for lost in losses:
                    start = time.perf_counter()
                    results = store(client, make(volume), folder / "results", loses_a_worker=bool(lost))
                    seconds, peak = time.perf_counter() - start, peak_bytes(client)
                    check(volume, results)
                    table.add(job, lost, f"{seconds:.1f}", peak // MIB)
    return table


def run_apart():
    """A worker imports the main module. That of the report would fill its memory with every rival."""
    done = subprocess.run([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True, check=True)
    print(table := done.stdout[done.stdout.index("| ") :])
    return table


if __name__ == "__main__":
    print(f"\n{run()}")
