"""`MemoryDesc` and `reorder`."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jitresample as jr
from tests import reference
from tests.running import assert_same_bits, laid_out, random


@pytest.mark.parametrize(
    ("dims", "layout", "tag", "shape"),
    [
        ((2, 9, 5), "ncsp", "ncw", (2, 9, 5)),
        ((2, 9, 5), "nspc", "nwc", (2, 5, 9)),
        ((2, 9, 5), "blocked8", "nCw8c", (2, 2, 5, 8)),
        ((2, 9, 4, 5), "ncsp", "nchw", (2, 9, 4, 5)),
        ((2, 9, 4, 5), "nspc", "NHWC", (2, 4, 5, 9)),
        ((2, 16, 4, 5), "blocked16", "nChw16c", (2, 1, 4, 5, 16)),
        ((2, 9, 3, 4, 5), "nspc", "ndhwc", (2, 3, 4, 5, 9)),
        ((2, 17, 3, 4, 5), "blocked16", "nCdhw16c", (2, 2, 3, 4, 5, 16)),
        ((0, 0, 5), "blocked8", "nCw8c", (0, 0, 5, 8)),
    ],
)
def test_each_spelling_of_a_layout_gives_its_shape(dims, layout, tag, shape):
    memory = jr.MemoryDesc(dims, "f32", layout)
    assert (memory.dims, memory.shape, memory.empty().shape) == (dims, shape, shape)
    assert memory == jr.MemoryDesc(dims, layout=tag) == jr.MemoryDesc(dims, layout=jr.Layout(layout))


@pytest.mark.parametrize(
    ("name", "scalar"),
    [
        *[(name, dtype.type) for name, dtype in reference.DTYPES.items()],
        *{"bool": np.bool_, "u32": np.uint32, "s64": np.int64, "u64": np.uint64}.items(),
    ],
)
def test_each_spelling_of_a_dtype(name, scalar):
    spellings = [name, name.upper(), jr.DType(name), scalar, np.dtype(scalar)]
    (memory,) = {jr.MemoryDesc((1, 2, 3), each) for each in spellings}
    assert memory.dtype == name
    assert memory.empty().dtype == scalar


def test_the_default_is_dense_planar_f32():
    memory = jr.MemoryDesc((1, 2, 3))
    assert (memory.dtype, memory.layout, memory.strides) == ("f32", "ncsp", None)
    assert memory == jr.MemoryDesc((1, 2, 3), strides=(6, 3, 1))


@pytest.mark.parametrize("dims", [[1, 2, 3], range(1, 4), np.arange(1, 4), (np.uint8(1), np.int32(2), 3)])
def test_dims_are_any_sequence_of_integers(dims):
    assert jr.MemoryDesc(dims).dims == (1, 2, 3)
    assert {type(size) for size in jr.MemoryDesc(dims).dims} == {int}


def test_a_descriptor_cannot_be_changed():
    dims = [1, 2, 3]
    memory = jr.MemoryDesc(dims)
    dims[0] = 5
    assert memory.dims == (1, 2, 3)
    with pytest.raises(AttributeError):
        memory.dims = (5, 2, 3)


@pytest.mark.parametrize("dtype", ["u8", "bf16", "f64"])
def test_empty_is_aligned_to_64_bytes(dtype):
    arrays = [jr.MemoryDesc((1, 3, width), dtype).empty() for width in range(1, 40)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
    assert all(array.flags.writeable and array.flags.c_contiguous for array in arrays)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[:, 1:3, 2:, :4], np.s_[:, ::2, ::-1], np.s_[..., ::-2]])
def test_of_describes_a_view_where_it_lies(view, layout):
    array = np.zeros((2, 5, 6, 7), ml_dtypes.bfloat16)[view]
    memory = jr.MemoryDesc.of(array, layout)
    assert memory.dims == (array if layout == "nchw" else np.moveaxis(array, -1, 1)).shape
    made = memory.empty()
    assert (made.shape, made.strides, made.dtype) == (array.shape, array.strides, array.dtype)


@pytest.mark.parametrize(
    ("make", "argument"),
    [
        (lambda: jr.MemoryDesc((4, 4)), "dims"),
        (lambda: jr.MemoryDesc((1, 1, 0, 4)), "dims"),
        (lambda: jr.MemoryDesc((1, 1, 4, 4), layout="ncdhw"), "layout.*nchw.*ncdhw"),
        (lambda: jr.MemoryDesc((1, 1, 4, 4), layout="blocked8", strides=(16, 16, 4, 1)), "strides"),
        (lambda: jr.MemoryDesc.of(np.zeros((1, 1, 4, 8)), "nCw8c"), "layout"),
    ],
)
def test_a_description_that_fits_no_tensor_is_refused(make, argument):
    with pytest.raises(jr.InvalidArgument, match=argument):
        make()


@pytest.mark.parametrize(("source", "target"), list(itertools.product(reference.LAYOUTS, repeat=2)))
def test_reorder_moves_each_element_and_zeroes_the_padding(source, target):
    for dims in [(2, 19, 70), (1, 19, 3, 23), (1, 19, 2, 3, 11)]:
        logical = random(dims)
        src, dst = jr.MemoryDesc(dims, "f32", source), jr.MemoryDesc(dims, "f32", target)
        assert_same_bits(jr.reorder(laid_out(logical, src), src, dst), reference.to_layout(logical, target))


def test_reorder_rounds_and_saturates():
    values = np.array([[[-3, 0.5, 1.5, 2.5, 254.6, 1e9, np.nan]]], np.float32)
    result = jr.reorder(values, jr.MemoryDesc(values.shape), jr.MemoryDesc(values.shape, "u8", "nspc"))
    assert_array_equal(result, np.array([0, 0, 2, 2, 255, 255, 0], np.uint8)[None, :, None], strict=True)


def test_reorder_to_the_same_description_is_a_copy():
    array = random((1, 2, 40))
    result = jr.reorder(array, *[jr.MemoryDesc(array.shape)] * 2)
    assert_same_bits(result, array)
    assert not np.shares_memory(result, array)


def test_reorder_does_not_resize():
    with pytest.raises(jr.InvalidArgument, match="dims"):
        jr.reorder(random((1, 2, 4)), jr.MemoryDesc((1, 2, 4)), jr.MemoryDesc((1, 2, 5)))


@pytest.mark.parametrize(
    ("array", "dst_dims", "message"),
    [
        (np.zeros((1, 2, 3), np.uint8), (1, 2, 3), "^array must have dtype float32"),
        (np.zeros((1, 2, 4), np.float32), (1, 2, 3), r"^array must have shape \(1, 2, 3\)"),
        (None, (1, 2, 3), "^array must be a NumPy array"),
        (np.zeros((1, 2, 3), np.float32), (1, 2, 4), "dims of dst_desc must be those of src_desc"),
    ],
)
def test_the_errors_of_reorder_name_its_arguments(array, dst_dims, message):
    with pytest.raises(jr.InvalidArgument, match=message):
        jr.reorder(array, jr.MemoryDesc((1, 2, 3)), jr.MemoryDesc(dst_dims))
