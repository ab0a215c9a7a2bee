import numpy as np
import pytest

import jitresample as jr

from .helpers import assert_close, noise, sizes

pytestmark = pytest.mark.rivals

MODES = [
    *[(mode, rank, False) for mode in ("nearest", "nearest-exact", "area") for rank in (1, 2, 3)],
    ("linear", 1, False),
    ("trilinear", 3, False),
    *[(mode, 2, antialias) for mode in ("bilinear", "bicubic") for antialias in (False, True)],
    ("lanczos", 2, True),
]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def random_case(torch, rng, mode, rank, antialias, dtype):
    most = 12 if rank == 3 else 40
    shape = (rng.integers(1, 3), rng.choice([1, 3, 8]), *[side + 4 for side in sizes(rng, rank, most)])
    x = torch.from_numpy(noise(rng, shape, dtype))
    options = {"mode": mode, "antialias": antialias}
    if mode.endswith(("linear", "cubic")):
        options["align_corners"] = bool(rng.integers(2))
    if rng.integers(2):
        options["size"] = tuple(side + antialias for side in sizes(rng, rank, most))
    else:
        # These keep clear of an unchanged or doubled size, where PyTorch's kernels disagree.
        options["scale_factor"] = rng.choice([0.4, 0.5, 0.77, 1, 1.6, 2, 2.7], rank).tolist()
        options["recompute_scale_factor"] = bool(rng.integers(2))
    return channels_last(x) if rng.integers(2) else x, options


@pytest.mark.parametrize(("mode", "rank", "antialias"), MODES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-12)])
def test_values_and_gradients(torch, ours, rng, dtype, tolerance, mode, rank, antialias):
    for _ in range(4 if dtype == "f4" else 1):
        x, options = random_case(torch, rng, mode, rank, antialias, dtype)
        note = (x.shape, x.stride(), options)
        plain = ours.interpolate(x, **options)
        x.requires_grad_()
        results = ours.interpolate(x, **options), torch.nn.functional.interpolate(x, **options)
        assert torch.equal(plain, results[0])
        assert_close(plain, results[1].detach(), tolerance, note)
        weights = torch.from_numpy(noise(rng, plain.shape, dtype))
        gradients = [torch.autograd.grad(result, x, weights)[0] for result in results]
        assert_close(*gradients, tolerance * max(1, gradients[1].abs().max()), note)


@pytest.mark.parametrize(("mode", "rank", "antialias"), [m for m in MODES if m[1] == 2 and m[0] != "area"])
def test_uint8(torch, ours, rng, mode, rank, antialias):
    tolerance = {"bilinear": 1, "bicubic": 2, "lanczos": 2}.get(mode, 0)
    for _ in range(6):
        x, options = random_case(torch, rng, mode, rank, antialias, "u1")
        theirs = torch.nn.functional.interpolate(x, **options)
        assert_close(ours.interpolate(x, **options), theirs, tolerance, (x.shape, x.stride(), options))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_picks_the_same_pixels(torch, ours, mode):
    for old in range(1, 49):
        x = torch.arange(float(old))[None, None]
        for new in range(1, 49):
            theirs = torch.nn.functional.interpolate(x, new, mode=mode)
            assert torch.equal(ours.interpolate(x, new, mode=mode), theirs), (old, new)


def test_float32_positions(torch, ours, rng):
    assert ours.interpolate(torch.arange(500.0)[None, None], 480)[0, 0, 120] == 124
    assert ours.interpolate(torch.zeros(1, 1, 88), scale_factor=120 / 88).shape[-1] == 119
    x = torch.from_numpy(noise(rng, (1, 1, 3, 4000), "f4"))
    for mode in ("bilinear", "bicubic"):
        theirs = torch.nn.functional.interpolate(x, (5, 5003), mode=mode)
        assert_close(ours.interpolate(x, (5, 5003), mode=mode), theirs, 1e-3)


def test_antialias_to_one_column(torch, ours):
    """PyTorch repeats the first row here, so the transposed problem is the oracle."""
    x = torch.rand(1, 2, 11, 3)
    theirs = torch.nn.functional.interpolate(x.mT, (1, 17), mode="bicubic", antialias=True).mT
    torch.testing.assert_close(ours.interpolate(x, (17, 1), mode="bicubic", antialias=True), theirs)


def test_a_factor_places_the_samples_at_any_size(torch, ours):
    for height in (2, 100):
        x = torch.arange(4.0).expand(1, 1, height, 4)
        assert ours.interpolate(x, scale_factor=2.2)[0, 0, 0].tolist() == [0, 0, 0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_precision_is_rounded_once(torch, ours, rng, name):
    x = torch.from_numpy(noise(rng, (2, 3, 9, 11), "f4")).to(getattr(torch, name)).requires_grad_()
    result = ours.interpolate(x, (20, 7), mode="bilinear")
    expected = torch.nn.functional.interpolate(x.float(), (20, 7), mode="bilinear").to(x.dtype)
    torch.testing.assert_close(result, expected)
    result.relu_().sum().backward()
    assert x.grad.dtype == x.dtype


def test_memory_format_is_kept(torch, ours):
    for shape, memory_format in [
        ((2, 3, 8, 8), torch.channels_last),
        ((2, 3, 4, 4, 4), torch.channels_last_3d),
    ]:
        x = torch.rand(shape)
        assert ours.interpolate(x, 6).is_contiguous()
        assert ours.interpolate(channels_last(x), 6).is_contiguous(memory_format=memory_format)
        assert ours.interpolate(channels_last(x)[..., 1:], 6).is_contiguous(memory_format=memory_format)


def test_views_give_the_memory_format_that_pytorch_gives(torch, ours):
    planar = torch.rand(2, 3, 8, 10)
    interleaved = channels_last(planar)
    views = [interleaved[..., :1], interleaved[:, :, :1], interleaved[..., :1, :1], interleaved[:, :, ::2, ::2]]
    views += [interleaved.transpose(2, 3), planar.transpose(0, 1), planar.permute(0, 3, 2, 1), planar[..., :1]]
    for view in views:
        assert ours.interpolate(view, 4).stride() == torch.nn.functional.interpolate(view, 4).stride(), view.stride()


def test_odd_tensors(torch, ours):
    x = torch.rand(2, 3, 8, 8)
    negated = torch.complex(x, x).conj().imag
    for view in (x[:0], x.transpose(2, 3), x[:1, :, :1].expand(2, 3, 8, 8), negated, torch.nn.Parameter(x)):
        theirs = torch.nn.functional.interpolate(view, (5, 11), mode="bilinear")
        torch.testing.assert_close(ours.interpolate(view, (np.int64(5), torch.tensor(11)), mode="bilinear"), theirs)
    assert ours.interpolate(x.to("meta"), 5).shape == (2, 3, 5, 5)
    assert torch.equal(ours.interpolate((x * 9).long(), 5), ours.interpolate(x * 9, 5).long())


def test_vmap_and_tracing(torch, ours):
    def double(x):
        return ours.interpolate(x, (8, 8), mode="bilinear")

    x = torch.rand(2, 5, 3, 4, 4)
    torch.testing.assert_close(torch.vmap(double, 1)(x)[3], double(x[:, 3]))
    traced = torch.fx.experimental.proxy_tensor.make_fx(double)(x[0])
    assert torch.equal(traced(x[1]), double(x[1]))


def test_a_tangent_is_refused_and_not_dropped(torch, ours):
    x = torch.rand(1, 1, 4, 4)
    with pytest.raises(jr.Unsupported, match="forward-mode"):
        torch.func.jvp(lambda x: ours.interpolate(x, 8), (x,), (x,))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"size": None}, jr.InvalidArgument, "neither"),
        ({"scale_factor": 2}, jr.InvalidArgument, "both"),
        ({"size": (3,)}, jr.InvalidArgument, "size"),
        ({"size": 2.5}, jr.InvalidArgument, "size"),
        ({"size": 0}, jr.InvalidArgument, "at least 1"),
        ({"size": 2**40}, jr.InvalidArgument, "size"),
        ({"size": None, "scale_factor": float("nan")}, jr.InvalidArgument, "scale_factor"),
        ({"size": None, "scale_factor": 1e12}, jr.InvalidArgument, "scale_factor"),
        ({"recompute_scale_factor": True}, jr.InvalidArgument, "recompute_scale_factor"),
        ({"align_corners": False}, jr.InvalidArgument, "align_corners"),
        ({"antialias": True}, jr.InvalidArgument, "antialias"),
        ({"mode": "lanczos"}, jr.InvalidArgument, "antialias"),
        ({"mode": "trilinear"}, jr.Unsupported, "5 axes"),
        ({"mode": "cubic"}, jr.Unsupported, "cubic"),
        ({"input": np.zeros((1, 1, 4, 4))}, jr.InvalidArgument, "Tensor"),
    ],
)
def test_errors(torch, ours, options, error, words):
    with pytest.raises(error, match=words):
        ours.interpolate(**{"input": torch.zeros(1, 1, 4, 4), "size": 3, **options})


@pytest.mark.parametrize(("mode", "antialias"), [("nearest", False), ("area", False), ("bicubic", True)])
def test_gradcheck(torch, ours, mode, antialias):
    def function(x):
        return ours.interpolate(x, scale_factor=(1.7, 0.6), mode=mode, antialias=antialias)

    x = torch.rand(1, 2, 3, 7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(function, x)
    assert torch.autograd.gradgradcheck(function, x)


@pytest.mark.slow
@pytest.mark.parametrize("transpose", [False, True])
def test_opcheck(torch, ours, transpose):
    x = torch.rand(2, 3, 5, 6)
    for each in (x, channels_last(x), x.bfloat16()):
        arguments = (each.requires_grad_(), [7, 4], [0.0, 0.0], "bilinear", False, False, transpose)
        torch.library.opcheck(torch.ops.jitresample.interpolate, arguments)


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "dynamic"), [("aot_eager", True), ("inductor", False)])
def test_compile(torch, ours, backend, dynamic):
    def function(x):
        large = ours.interpolate(x, scale_factor=1.5, mode="bilinear")
        return ours.interpolate(large, x.shape[2:], mode="bicubic", antialias=True)

    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, dynamic=dynamic, fullgraph=True)
    for x in (torch.rand(2, 3, 8, 9), channels_last(torch.rand(2, 3, 12, 7))):
        results = compiled(x.requires_grad_()), function(x)
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*[torch.autograd.grad(result, x, x.detach()) for result in results])


def shrink(images):
    from jitresample.interop.torch import interpolate

    return interpolate(images[0], (100, 120), mode="bilinear", antialias=True), jr.get_num_threads()


@pytest.mark.slow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(torch, ours, monkeypatch, start):
    monkeypatch.delenv("JITRESAMPLE_NUM_THREADS", raising=False)
    images = [torch.rand(1, 3, 600 + index, 700) for index in range(4)]
    expected = [shrink([image])[0] for image in images]
    loader = torch.utils.data.DataLoader(
        images, num_workers=2, collate_fn=shrink, multiprocessing_context=start, timeout=120
    )
    for (result, threads), wanted in zip(loader, expected, strict=True):
        assert torch.equal(result, wanted)
        assert threads == 1


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_autocast_gives_the_dtype_that_pytorch_does(torch, ours, dtype):
    modes = [(mode, rank) for mode in ("nearest", "nearest-exact", "area") for rank in (1, 2, 3)]
    for mode, rank in [*modes, ("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)]:
        x = torch.ones(1, 2, *[4] * rank, dtype=getattr(torch, dtype))
        with torch.autocast("cpu"):
            expected = torch.nn.functional.interpolate(x, 3, mode=mode)
            torch.testing.assert_close(ours.interpolate(x, 3, mode=mode), expected)
