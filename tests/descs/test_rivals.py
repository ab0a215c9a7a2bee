"""Random problems against the real oneDNN and PyTorch, and PyTorch's tensors as arguments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jitresample as jr
from bench.rivals import onednn_oracle
from tests import reference
from tests.problems import pick
from tests.running import ISAS, assert_resized, describe, random, run

pytestmark = pytest.mark.rivals


@pytest.fixture
def onednn():
    if not onednn_oracle.is_installed():
        pytest.skip("oneDNN is not installed")
    return onednn_oracle


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def draw_sizes(rng, rank):
    """Source sizes are odd: no nearest position is then a tie, which float32 may settle either way."""
    outer = (pick(rng, [1, 2]), pick(rng, [1, 3, 8, 19, 32]))
    longest = {1: 100, 2: 40, 3: 12}[rank]
    return (*outer, *(rng.integers(1, longest, rank) | 1)), tuple(rng.integers(1, longest, rank).tolist())


def draw_chain(rng, dims, per_channel):
    operand = jr.MemoryDesc(
        pick(rng, [dims, [1] * len(dims), [1, dims[1] if per_channel else 1, *[1] * 3]])[: len(dims)]
    )
    post_ops = [
        jr.Sum(0.5),
        pick(rng, [jr.Eltwise("relu", 0.1), jr.Eltwise("tanh"), jr.Eltwise("clip", -1, 50)]),
        jr.Binary(pick(rng, ["add", "sub", "min", "max"]), operand),
    ]
    chain = [post_ops[index] for index in rng.permutation(3)[: pick(rng, [0, 0, 1, 3])]]
    return chain, [random(operand.dims, seed=2)] * (post_ops[2] in chain)


@pytest.mark.parametrize("seed", range(60))
def test_forward_matches_onednn(onednn, seed):
    rng = np.random.default_rng(seed)
    dims, size = draw_sizes(rng, pick(rng, [1, 2, 2, 3]))
    algorithm, layout = pick(rng, ["nearest", "linear"]), pick(rng, reference.LAYOUTS)
    src_dtype, dst_dtype = (pick(rng, ["f32", "f32", "u8", "s8"]) for _ in range(2))
    src, old = random(dims, src_dtype, seed), random((*dims[:2], *size), dst_dtype, seed + 1)
    # oneDNN itself is wrong for a per-channel operand into 8-bit blocked16.
    chain, operands = draw_chain(rng, old.shape, per_channel=dst_dtype == "f32" or layout != "blocked16")
    desc = describe(src, size, layout, dst_dtype=dst_dtype, algorithm=algorithm, post_ops=chain)
    ours = run(desc, src, *operands, old=old, isa=pick(rng, ISAS))
    theirs = onednn.resample(src, old, algorithm, layout=layout, post_ops=chain, operands=operands)
    # oneDNN computes positions in float32.
    tolerance = 1 if dst_dtype != "f32" else 1e-4 if src_dtype == "f32" else 0.26
    assert_allclose(ours.astype(np.float64), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("seed", range(16))
def test_backward_matches_onednn(onednn, seed):
    rng = np.random.default_rng(seed)
    dims, size = draw_sizes(rng, pick(rng, [1, 2, 2, 3]))
    algorithm, layout = pick(rng, ["nearest", "linear"]), pick(rng, reference.LAYOUTS)
    diff_dst = random((*dims[:2], *size), seed=seed)
    ours = run(describe(random(dims), size, layout, algorithm=algorithm).backward(), diff_dst)
    assert_allclose(ours, onednn.resample_backward(diff_dst, dims[2:], algorithm, layout=layout), atol=2e-4)


@pytest.mark.parametrize(
    ("rank", "mode", "torch_options", "options"),
    [
        (2, "nearest-exact", {}, {"algorithm": "nearest"}),
        (1, "linear", {}, {}),
        (2, "bilinear", {}, {}),
        (3, "trilinear", {}, {}),
        (3, "trilinear", {"align_corners": True}, {"coordinates": "align_corners"}),
        (2, "bicubic", {}, {"algorithm": "cubic"}),
        (2, "bicubic", {"align_corners": True}, {"algorithm": "cubic", "coordinates": "align_corners"}),
        (2, "bilinear", {"antialias": True}, {"antialias": True}),
        (2, "bicubic", {"antialias": True}, {"algorithm": "cubic", "antialias": True}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_results_and_gradients_match_pytorch(torch, rank, mode, torch_options, options, seed):
    """PyTorch runs in float64, where its positions are accurate enough to hold f32 results to their bound."""
    rng = np.random.default_rng([seed, rank, len(mode)])
    dims, size = draw_sizes(rng, rank)
    src, diff_dst = random(dims), random((*dims[:2], *size), seed=1)
    x = torch.tensor(src, dtype=torch.float64, requires_grad=True)
    y = torch.nn.functional.interpolate(x, size, mode=mode, **torch_options)
    y.backward(torch.from_numpy(diff_dst).double())

    desc = describe(src, size, pick(rng, reference.LAYOUTS), **options)
    reference.assert_accurate(run(desc, src), y.detach().numpy(), src, wide=desc.antialias)
    assert_allclose(run(desc.backward(), diff_dst), x.grad, rtol=0, atol=1e-5 * float(x.grad.abs().max()))


def test_preprocess_matches_pytorch(torch):
    image, mean, std = random((131, 300, 3), "u8"), torch.tensor([0.485, 0.456, 0.406]), 0.225
    x = torch.from_numpy(image).permute(2, 0, 1)[None] / 255
    resized = torch.nn.functional.interpolate(x, (64, 97), mode="bilinear", antialias=True)
    out = torch.empty(1, 3, 64, 97)
    assert jr.preprocess([torch.from_numpy(image)], (64, 97), mean=mean, std=std, out=out) is out
    assert_allclose(out, (resized - mean[:, None, None]) / std, rtol=0, atol=0.25 / 255 / std)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8"])
@pytest.mark.parametrize("layout", ["ncsp", "nspc"])
def test_execute_writes_into_tensors(torch, dtype, layout):
    src = random((2, 5, 9, 70), reference.DTYPES["bf16"] if dtype == "bfloat16" else dtype)
    memory_format = torch.channels_last if layout == "nspc" else torch.contiguous_format
    x = torch.from_numpy(src.astype(np.float32)).to(getattr(torch, dtype), memory_format=memory_format)
    y = torch.empty((2, 5, 14, 97), dtype=x.dtype, memory_format=memory_format)
    described = jr.ResamplingDesc(jr.MemoryDesc.of(x, "nchw"), jr.MemoryDesc.of(y, "nchw"))
    for desc in (describe(src, (14, 97), layout), described):
        assert desc.create().execute(x, y.zero_()) is y
        assert_resized(y.float().numpy().astype(src.dtype), src)
    assert_resized(jr.resize(x, (14, 97), layout="nchw"), src)


def test_a_tensor_whose_memory_is_not_its_values_is_refused(torch):
    desc = jr.ResamplingDesc(jr.MemoryDesc((1, 1, 4)), factors=2)
    plain = torch.ones(1, 1, 4)
    for tensor in (
        plain.clone().requires_grad_(),
        plain.to("meta"),
        plain.to_sparse(),
        torch._neg_view(plain),
    ):
        with pytest.raises(jr.InvalidArgument, match="src"):
            desc.create().execute(tensor, desc.dst.empty())
