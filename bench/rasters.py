"""Label maps, extremes and rasters with holes, on one thread. Every result is first compared with the rival's.

A label map is the cells around random seeds. The loop over the labels resizes each one's indicator image with
`jr.resize`, and keeps the largest. The two-resize recipe resizes the valid samples and their mask, and divides.
"""

from functools import partial

import numpy as np

import jitresample as jr

from .process import settle_heap
from .tables import Table, times
from .timing import race

NODATA = -9999


def label_map(shape, labels):
    from scipy.spatial import KDTree

    seeds = np.random.default_rng(0).random((labels, len(shape))) * shape
    return KDTree(seeds).query(np.indices(shape).reshape(len(shape), -1).T)[1].reshape(shape).astype(np.int16)


def loop_over_labels(x, size, algorithm, count):
    chosen, most = np.zeros(size, x.dtype), np.zeros(size, np.float32)
    for label in range(count):
        weight = jr.resize((x == label).view(np.uint8), size, algorithm, out_dtype="f32", threads=1)
        np.copyto(chosen, label, where=weight > most)
        np.maximum(most, weight, out=most)
    return chosen


def labels(shape, size, algorithm):
    few, many = label_map(shape, 40), label_map(shape, 4000)
    ours = partial(jr.resize, size=size, algorithm=algorithm, labels=True, threads=1)
    rival = partial(loop_over_labels, few, size, algorithm, 40)
    # The loop's float32 decides near ties otherwise.
    assert np.mean(ours(few) != rival()) < 2e-3, "the results differ"
    return {"ours": partial(ours, few), "loop over the labels": rival, "ours with 4,000 labels": partial(ours, many)}


def maximum(shape, factor, dtype):
    import torch

    x = (np.random.default_rng(0).random(shape, np.float32) * 255).astype(dtype)
    ours = partial(jr.resize, x, [size // factor for size in shape], "max", threads=1)
    rival = partial(torch.nn.functional.max_pool3d, torch.from_numpy(x)[None, None], factor)
    assert np.array_equal(ours(), rival()[0, 0].numpy()), "the results differ"
    return {"ours": ours, "max_pool3d": rival}


def elevations(shape, dtype):
    """With lakes, and with single samples that are missing."""
    rng = np.random.default_rng(0)
    x = jr.resize(rng.random((40, 40), np.float32) * 3000, shape, "cubic")
    x[(x < 400) | (rng.random(shape) < 0.01)] = NODATA
    return x.astype(dtype)


def two_resizes(x, size, interpolation):
    import cv2

    valid = cv2.compare(x, NODATA, cv2.CMP_NE)
    kept = cv2.copyTo(x, valid).astype(np.float32, copy=False)
    total, share = (
        cv2.resize(each, size[::-1], interpolation=interpolation) for each in (kept, (valid & 1).astype(np.float32))
    )
    return np.divide(total, share, out=np.full(size, NODATA, np.float32), where=share > 0)


def gdal_average(x, size):
    from rasterio import Affine
    from rasterio.warp import Resampling, reproject

    grid, coarse = (Affine(1e5 / width, 0, 0, 0, -1e5 / height, 0) for height, width in (x.shape, size))
    out, options = np.empty(size, x.dtype), {"src_crs": "EPSG:3857", "dst_crs": "EPSG:3857", "src_nodata": NODATA}
    return reproject(x, out, grid, dst_transform=coarse, resampling=Resampling.average, **options)[0]


def holes(shape, size, algorithm, dtype):
    import cv2

    x, interpolation = elevations(shape, dtype), cv2.INTER_AREA if algorithm == "area" else cv2.INTER_LINEAR
    calls = {"ours": partial(jr.resize, x, size, algorithm, nodata=NODATA, threads=1)}
    calls["two resizes in OpenCV"] = partial(two_resizes, x, size, interpolation)
    if algorithm == "area":
        calls["GDAL"] = partial(gdal_average, x, size)
    ours, *rivals = [call() for call in calls.values()]
    # OpenCV drops slivers, and so the odd output that has nothing else.
    assert all(np.mean(np.abs(ours - rival) > 1) < 1e-4 for rival in rivals), "the results differ"
    return calls


ROWS = [
    ("40 labels, s16, 60x128x128 to 150x171x171", partial(labels, (60, 128, 128), (150, 171, 171), "linear")),
    ("40 labels, s16, 128^3 to 90^3", partial(labels, (128, 128, 128), (90, 90, 90), "linear")),
    ("40 labels, s16, 1024^2 to 1500^2", partial(labels, (1024, 1024), (1500, 1500), "linear")),
    ("mode of 40 labels, s16, 128^3 halved", partial(labels, (128, 128, 128), (64, 64, 64), "area")),
    ("mode of 40 labels, s16, 2000^2 to 450^2", partial(labels, (2000, 2000), (450, 450), "area")),
    ("max, f32, 128x256x256 halved", partial(maximum, (128, 256, 256), 2, np.float32)),
    ("max, f32, 128x256x256 quartered", partial(maximum, (128, 256, 256), 4, np.float32)),
    ("max, u8, 128x256x256 halved", partial(maximum, (128, 256, 256), 2, np.uint8)),
    ("nodata, area, f32, 4000^2 to 1000^2", partial(holes, (4000, 4000), (1000, 1000), "area", np.float32)),
    ("nodata, area, s16, 3601^2 to 1200^2", partial(holes, (3601, 3601), (1200, 1200), "area", np.int16)),
    ("nodata, linear, f32, 2000^2 to 1500^2", partial(holes, (2000, 2000), (1500, 1500), "linear", np.float32)),
    ("nodata, linear, f32, 1000^2 to 2500^2", partial(holes, (1000, 1000), (2500, 2500), "linear", np.float32)),
]


def run(seconds=1.0, rows=ROWS):
    import cv2
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    settle_heap()
    table = Table({"Job": "<42", "Ours, ms": ">8", "Against": "<22", "Its ms": ">8", "Ratio": ">7"})
    for name, contestants in rows:
        results = race(contestants(), seconds)
        ours = results.pop("ours")
        for rival, its in results.items():
            table.add(name, f"{ours * 1e3:.2f}", rival, f"{its * 1e3:.2f}", times(its / ours))
    return table


if __name__ == "__main__":
    run()
