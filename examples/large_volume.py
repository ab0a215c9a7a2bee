"""Resizes a Zarr volume four times the size of all its workers' memory.

Needs `jitresample[dask]`, `distributed` and `zarr`.
"""

import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

from jitresample.interop.dask import resize

WORKERS, WORKER_BYTES = 2, 384 * 2**20
SHAPE, CHUNKS = (768, 1024, 2048), (128, 128, 256)  # of uint16: 3 GiB
NEW_SHAPE, NEW_CHUNKS = (256, 512, 1024), (128, 64, 128)


def ramp(array):
    """A linear function of the position in the volume, at the voxel centres of any resolution."""
    z, y, x = (
        ((2 * da.arange(new, chunks=chunk) + 1) * old // new).astype(np.uint16)
        for new, old, chunk in zip(array.shape, SHAPE, array.chunks, strict=True)
    )
    return z[:, None, None] + y[:, None] + x


def main(folder):
    storage = {"dtype": np.uint16, "compressors": zarr.codecs.BloscCodec(cname="lz4")}
    source = zarr.create_array(folder / "source", shape=SHAPE, chunks=CHUNKS, **storage)
    result = zarr.create_array(folder / "result", shape=NEW_SHAPE, chunks=NEW_CHUNKS, **storage)
    print(f"{source.nbytes / 2**20:.0f} MiB through {WORKERS} workers of {WORKER_BYTES / 2**20:.0f} MiB")
    ramp(source).store(source, lock=False)

    start = time.perf_counter()
    resize(source, NEW_SHAPE, "area", chunks=result.chunks).store(result, lock=False)
    print(f"{SHAPE} to {NEW_SHAPE} in {time.perf_counter() - start:.1f} s")

    # The mean of a ramp over a voxel is its value at the centre, so any seam would show.
    wrong = (da.from_zarr(result) != ramp(result)).sum().compute()
    print(f"{wrong} wrong voxels")
    assert wrong == 0


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            local_directory=folder,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.nthreads())
        main(Path(folder))
        assert set(client.nthreads()) == workers, "a worker ran out of memory"
