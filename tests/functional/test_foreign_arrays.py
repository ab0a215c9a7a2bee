"""Other libraries' arrays at every entry point, and results that cannot exist."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import jitresample as jr
from jitresample.interop import onnx, opencv, pillow
from tests.children import in_child
from tests.systems import cap_memory, measures_memory, peak_memory

SHAPE, IDENTITY = (1, 1, 4, 4), np.eye(3)[:2]
MEMORY, POINTS = jr.MemoryDesc(SHAPE), np.zeros((1, 4, 4, 2), np.float32)
ONES = np.ones(SHAPE, np.float32)

#: Each fills an array of SHAPE with ones.
WRITERS = {
    "execute": lambda out: jr.ResamplingDesc(MEMORY, MEMORY).create().execute(ONES, out),
    "execute by name": lambda out: jr.RemapDesc(MEMORY, MEMORY).create().execute(ONES, POINTS, dst=out),
    "gradient": lambda out: jr.EltwiseDesc(MEMORY, "relu").backward().create().execute(None, ONES, out),
    "resize": lambda out: jr.resize(ONES, layout="nchw", out=out),
    "warp": lambda out: jr.warp(ONES, IDENTITY, (4, 4), layout="nchw", out=out),
    "remap": lambda out: jr.remap(ONES, POINTS, layout="nchw", out=out),
    "grid_sample": lambda out: jr.grid_sample(ONES, POINTS, layout="nchw", out=out),
    "preprocess": lambda out: jr.preprocess([ONES[0, 0]], (4, 4), out=out),
}
#: Each takes one plane to a size.
READERS = {
    "resize": jr.resize,
    "warp": lambda x, size: jr.warp(x, IDENTITY, size),
    "preprocess": lambda x, size: jr.preprocess([x], size),
    "opencv.resize": opencv.resize,
    "opencv.warpAffine": lambda x, size: opencv.warpAffine(x, IDENTITY, size),
    "pillow": pillow.resize,
    "onnx": lambda x, size: onnx.resize(x, sizes=size, mode="linear"),
}
writers = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
readers = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


class Producer:
    """Hands over a copy wherever DLPack lets it."""

    def __init__(self, shares=True):
        self.array, self.shares = np.zeros(SHAPE, np.float32), shares
        self.__dlpack_device__ = self.array.__dlpack_device__

    def __dlpack__(self, *, copy=None, **options):
        if copy is False and not self.shares:
            raise BufferError("cannot share")
        return (self.array if copy is False else self.array.copy()).__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.copy().__dlpack__()


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="NumPy imports DLPack read-only")
@writers
def test_a_dlpack_destination_is_never_a_copy(write):
    write(out := Producer())
    assert (out.array == 1).all()
    for out in (Producer(shares=False), OldProducer()):
        with pytest.raises(jr.InvalidArgument, match=r"without a copy|read-only"):
            write(out)


def test_a_dlpack_source_may_be_a_copy():
    for source in (Producer(shares=False), OldProducer()):
        source.array += 3
        assert (jr.resize(source, (4, 4), layout="nchw") == 3).all()


@pytest.mark.rivals
@writers
def test_autograd_notices_a_write_to_what_it_saved(write):
    torch = pytest.importorskip("torch")
    saved = torch.zeros(SHAPE)
    loss = (torch.ones(SHAPE, requires_grad=True) * saved).sum()
    with pytest.raises(jr.InvalidArgument):
        write(saved[0])
    loss.backward(retain_graph=True)
    write(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert (write(torch.zeros(SHAPE)) == 1).all()


@pytest.fixture
def subclass():
    return type("Scan", (pytest.importorskip("torch").Tensor,), {"__module__": "elsewhere"})


@pytest.mark.rivals
def test_a_lazily_negated_subclass_is_refused(subclass):
    torch = pytest.importorskip("torch")
    negated = torch.full(SHAPE, 2j).conj().imag
    for tensor in (negated.as_subclass(subclass), torch.nn.Parameter(negated, requires_grad=False)):
        reads = [partial(read, tensor[0, 0], (4, 4)) for read in READERS.values()]
        for call in (*reads, *[partial(write, tensor) for write in WRITERS.values()]):
            with pytest.raises(jr.InvalidArgument, match="negative bit"):
                call()


@pytest.mark.rivals
def test_a_bf16_subclass_is_read_and_written(subclass):
    torch = pytest.importorskip("torch")
    x, out = (torch.full((4, 4), value, dtype=torch.bfloat16).as_subclass(subclass) for value in (1.5, 0))
    assert (jr.resize(x, (4, 4), out=out) == 1.5).all()


@pytest.mark.rivals
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_parameter_is_read_only_where_no_gradient_is_recorded(dtype):
    torch = pytest.importorskip("torch")
    x = torch.nn.Parameter(torch.full((4, 4), 1.5, dtype=getattr(torch, dtype)))
    with pytest.raises(jr.InvalidArgument, match="requires grad"):
        jr.resize(x, (4, 4))
    with torch.no_grad():
        assert (jr.resize(x, (4, 4)) == 1.5).all()


MASKED = np.ma.masked_equal(np.eye(4, dtype=np.float32), 1)


@readers
def test_what_converts_to_a_masked_array_is_refused(read):
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return MASKED

    with pytest.raises(jr.InvalidArgument, match="masked"):
        read(Variable(), (4, 4))


@pytest.mark.rivals
@readers
def test_a_masked_dask_array_is_refused(read):
    da = pytest.importorskip("dask.array")
    plain = da.from_array(MASKED.data, chunks=2)
    undeclared = plain.map_blocks(np.ma.masked_equal, 1, meta=ONES[0, 0])
    for x in (da.from_array(MASKED, chunks=2), undeclared):
        with pytest.raises(jr.InvalidArgument, match="masked"):
            read(x, (4, 4))
    assert np.array_equal(read(plain, (4, 4)), read(MASKED.data, (4, 4)))


@pytest.mark.parametrize(
    "call",
    [
        lambda: opencv.resize(MASKED.data, (4, 4), MASKED.copy()),
        lambda: opencv.warpAffine(MASKED.data, MASKED[:2, :3], (4, 4)),
        lambda: jr.warp(MASKED.data, list(MASKED[:2, :3]), (4, 4)),
    ],
)
def test_a_masked_matrix_or_destination_is_refused(call):
    with pytest.raises(jr.InvalidArgument, match="masked"):
        call()


@pytest.mark.parametrize("mode", ["LAB", "P"])
@pytest.mark.parametrize("name", ["resize", "warp", "opencv.resize", "opencv.warpAffine", "onnx"])
def test_the_codes_of_a_pillow_image_are_never_blended(name, mode):
    with pytest.raises(jr.Unsupported, match="only nearest"):
        READERS[name](Image.new(mode, (4, 4)), (2, 2))


@pytest.mark.rivals
def test_dask_chunks_must_fit_the_declared_dtype():
    da, lazy = pytest.importorskip("dask.array"), pytest.importorskip("jitresample.interop.dask")
    ramp = np.arange(16, dtype=np.uint8).reshape(4, 4)
    x = da.from_array(ramp, chunks=2)
    for wrong in (lambda block: block / 4, lambda block: block.astype(np.int16) - 9):
        with pytest.raises(jr.InvalidArgument, match="declares uint8"):
            lazy.resize(x.map_blocks(wrong, dtype=np.uint8), (3, 3)).compute()
    widened = lazy.resize(x.map_blocks(np.copy, dtype=np.float32), (3, 3)).compute()
    assert np.allclose(widened, jr.resize(ramp.astype(np.float32), (3, 3)), rtol=0, atol=1e-4)


@pytest.mark.slow
@pytest.mark.rivals
@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
@measures_memory
@in_child
def test_a_result_that_cannot_exist_fails_before_its_tables_are_built():
    import torch

    from jitresample.interop import dask
    from jitresample.interop.torch import interpolate

    calls = [
        *READERS.values(),
        lambda x, size: interpolate(torch.from_numpy(x)[None, None], size, mode="bicubic"),
        lambda x, size: opencv.resize(x, None, fx=size[0] / 4, fy=size[1] / 4),
        lambda x, size: pillow.resize(Image.fromarray(x), size),
        *[partial(dask.resize, chunks=chunks) for chunks in (None, -1, "auto", 16)],
    ]
    cap_memory(8 * 2**30)
    peak_before = peak_memory()
    for call in calls:
        for side in (2**26, 2**27):
            with pytest.raises(MemoryError, match="no memory for"):
                call(ONES[0, 0], (side, side))
    # A table of 2^26 outputs has at least 256 MiB.
    assert peak_memory() - peak_before < 100 * 2**20
