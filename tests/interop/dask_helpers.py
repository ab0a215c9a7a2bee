import itertools
import math
import pickle

import numpy as np


class RecordingStore:
    def __init__(self, array, chunks=None):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
        self.chunks, self.reads = chunks, []

    def __getitem__(self, region):
        self.reads.append(region)
        return self.array[region]

    def as_dask(self):
        import dask.array as da

        return da.from_array(self, self.chunks, meta=self.array, name=False)

    def chunks_read(self):
        """Their indices. It forgets the reads."""
        found, (reads, self.reads) = set(), (self.reads, [])
        for region in reads:
            spans = zip(region, self.chunks, strict=True)
            found |= set(itertools.product(*[range(at.start // n, (at.stop - 1) // n + 1) for at, n in spans]))
        return found

    def largest_read(self):
        return max(math.prod(span.stop - span.start for span in region) for region in self.reads)


def chunked(rng, x):
    import dask.array as da

    return da.from_array(x, [rng.integers(n // 4, n // 2 + 1) + 1 for n in x.shape])


def computed(lazy):
    result = lazy.compute(scheduler="sync")
    assert (result.shape, result.dtype, type(result)) == (lazy.shape, lazy.dtype, type(lazy._meta))
    return result


def with_holes(rng, x, masked=False, nodata=None):
    """Scattered ones, and a large one."""
    holes = rng.random(x.shape) < 0.05
    holes[tuple(slice(n // 2 + 1) for n in x.shape)] = True
    if masked:
        return np.ma.MaskedArray(x, holes, fill_value=99)
    return x if nodata is None else np.where(holes, x.dtype.type(nodata), x)


def sent(lazy):
    """As a worker in another process gets it."""
    return pickle.loads(pickle.dumps(lazy))


def assert_same(ours, whole, tolerance=0, note=""):
    assert (ours.shape, ours.dtype, type(ours)) == (whole.shape, whole.dtype, type(whole)), note
    if np.ma.isMaskedArray(whole):
        np.testing.assert_array_equal(np.ma.getmaskarray(ours), whole.mask, str(note))
        ours, whole = ours.filled(), whole.filled()
    if tolerance:
        np.testing.assert_allclose(ours, whole, 0, tolerance, err_msg=str(note))
    else:
        np.testing.assert_array_equal(ours, whole, str(note))
