"""Makes a pyramid of a Zarr volume, and turns it, on two workers with little memory.

What a worker needs depends on CHUNKS, and not on SHAPE. Needs `jitresample[dask]`, `distributed` and `zarr`.
"""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

from jitresample.interop.dask import pyramid, warp

WORKERS, WORKER_BYTES = 2, 384 * 2**20
SHAPE, CHUNKS = (256, 384, 512), (128, 128, 128)


def ramp(shape):
    """A linear function of the position in the volume, at the voxel centres of any resolution."""
    z, y, x = (
        ((2 * da.arange(new, chunks=chunk) + 1) * old // new).astype(np.uint16)
        for new, old, chunk in zip(shape, SHAPE, CHUNKS, strict=True)
    )
    return z[:, None, None] + y[:, None] + x


def stored(folder, arrays):
    """One call for all, so that a level is computed once for itself and for those after it."""
    targets = [
        zarr.create_array(folder / str(number), shape=x.shape, chunks=x.chunksize, dtype=x.dtype)
        for number, x in enumerate(arrays)
    ]
    da.store(arrays, targets, lock=False)
    return targets


def main(folder):
    (volume,) = stored(folder / "volume", [ramp(SHAPE)])
    levels = stored(folder / "levels", pyramid(volume, 4, layout="dhw")[1:])

    depth, height, width = SHAPE
    # From an output's (x, y, z, 1) to its place in the volume.
    quarter_turn = [[0, -1, 0, width - 1], [1, 0, 0, 0], [0, 0, 1, 0]]
    (turned,) = stored(folder / "turned", [warp(volume, quarter_turn, (depth, width, height))])
    print("made", *[each.shape for each in (*levels, turned)])

    # The mean of a ramp over a voxel is its value at the centre, so any seam would show.
    pairs = [(level, ramp(level.shape)) for level in levels] + [(turned, da.rot90(ramp(SHAPE), axes=(1, 2)))]
    wrong = sum((da.from_zarr(result) != expected).sum() for result, expected in pairs).compute()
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
        Client(cluster),
    ):
        main(Path(folder))
