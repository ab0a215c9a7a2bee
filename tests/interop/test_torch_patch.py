import copy
import inspect
import itertools
import pickle
import threading
import warnings

import numpy as np
import pytest

import jitresample as jr

from .helpers import assert_close

pytestmark = pytest.mark.rivals


@pytest.fixture
def F(torch):
    torch.manual_seed(0)
    return torch.nn.functional


def is_ours(result):
    """The engine's results lie in NumPy's memory, which PyTorch cannot grow."""
    return not result.untyped_storage().resizable()


def network(torch):
    nn = torch.nn
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2),
        nn.Upsample(scale_factor=2),
        nn.ReLU(inplace=True),
        nn.Conv2d(8, 4, 3),
        nn.UpsamplingBilinear2d(size=(23, 31)),
        nn.Tanh(),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
    )


def outcome(call):
    try:
        return call()
    except Exception as error:
        return type(error), str(error)


def test_patches_overlap_and_the_last_restores_pytorch(torch, ours, F):
    from torch.nn.functional import interpolate as imported_earlier

    x, layer = torch.rand(1, 2, 3, 4), torch.nn.Upsample(6)
    before = F.interpolate.__code__, F.grid_sample.__code__, inspect.signature(F.interpolate)
    first = ours.patch()
    with ours.patch():
        first.undo()
        first.undo()
        assert is_ours(layer(x))
        assert is_ours(imported_earlier(x, 5))
        assert is_ours(F.interpolate(input=torch.nn.Parameter(x), size=[np.int64(4), 5]))
        assert is_ours(F.grid_sample(x, torch.rand(1, 2, 2, 2), align_corners=True))
        assert inspect.signature(F.interpolate) == before[2]
        assert pickle.loads(pickle.dumps(F.interpolate)) is F.interpolate
    with pytest.raises(KeyError), first:
        raise KeyError(is_ours(layer(x)))
    assert not is_ours(layer(x))
    assert (F.interpolate.__code__, F.grid_sample.__code__, inspect.signature(F.interpolate)) == before


def test_threads_patch_and_call_at_once(torch, ours, F):
    x, seen = torch.rand(1, 2, 3, 4), []

    def work():
        for _ in range(200):
            F.interpolate(x, 5)
            with ours.patch():
                seen.append(is_ours(F.interpolate(x, 5)))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert seen == [True] * 800
    assert not is_ours(F.interpolate(x, 5))


def test_a_function_that_was_replaced_is_refused(torch, ours, F, monkeypatch):
    monkeypatch.setattr(F, "grid_sample", lambda *arguments: None)
    with pytest.raises(jr.Unsupported, match="grid_sample has been replaced"):
        ours.patch()
    assert not is_ours(F.interpolate(torch.rand(1, 2, 3), 5))


@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_a_network_has_the_same_outputs_and_gradients(torch, ours, F, memory_format):
    model = network(torch)
    x = torch.rand(2, 3, 17, 21).contiguous(memory_format=getattr(torch, memory_format)).requires_grad_()

    def step():
        y = model(x)
        return y, *torch.autograd.grad(y.square().mean(), [x, *model.parameters()])

    theirs = step()
    with ours.patch():
        mine = step()
    assert is_ours(mine[0])
    assert mine[0].stride() == theirs[0].stride()
    for a, b in zip(mine, theirs, strict=True):
        assert_close(a.detach(), b.detach(), 1e-5 * b.abs().max().item())


def test_gradients_of_every_order(torch, ours, F):
    x = torch.rand(1, 2, 4, 5, dtype=torch.float64, requires_grad=True)

    def derivatives():
        grid = F.interpolate(x, (3, 3), mode="bilinear").movedim(1, -1) - 0.5
        y = F.grid_sample(x, grid, align_corners=False)
        (plain,) = torch.autograd.grad(y.sum(), x, retain_graph=True)
        (batched,) = torch.autograd.grad(
            y, x, torch.ones(2, *y.shape, dtype=y.dtype), retain_graph=True, is_grads_batched=True
        )
        (first,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        return plain, batched, first.detach(), *torch.autograd.grad(first.square().sum(), x)

    theirs = derivatives()
    with ours.patch():
        for a, b in zip(derivatives(), theirs, strict=True):
            assert_close(a, b, 1e-10)


def calls_of_all_kinds(torch, F):
    x, grid = torch.rand(2, 4, 5, 6) * 9, torch.rand(2, 3, 3, 2)
    for dtype in torch.int32, torch.int64, torch.bool, torch.complex64, torch.uint8, torch.float16, torch.bfloat16:
        for mode, antialias in [("nearest", False), ("area", False), ("bilinear", False), ("bicubic", True)]:
            yield F.interpolate, (x.to(dtype), 7), {"mode": mode, "antialias": antialias}
        for each, mode in itertools.product([x[0], x[None]], ["nearest", "area", "linear", "trilinear"]):
            yield F.interpolate, (each.to(dtype), 7), {"mode": mode}
        yield F.grid_sample, (x.to(dtype), grid.to(dtype)), {"align_corners": True}
    tensors = [x[:0], x[:, :0], x[..., :0], x[0, 0], x.to_sparse(), x.to("meta"), x.numpy(), None, x.transpose(2, 3)]
    last = x.contiguous(memory_format=torch.channels_last)
    for each in [*tensors, last, last[:, :1], last[..., :1, :1], last[:, :, :1], x[:, :1].expand(2, 4, 5, 6)]:
        yield F.interpolate, (each, 7), {}
        yield F.grid_sample, (each, grid), {"align_corners": False}
    for size in 0, -1, 2.0, True, (3,), (3, 2.0), "3", None, torch.tensor(3), np.array([3, 4]), 2**40:
        yield F.interpolate, (x, size), {}
    for factor in 0, -1.0, 0.01, float("nan"), True, (2,), "2", torch.tensor(2.0), np.float32(2):
        yield F.interpolate, (x, None, factor), {}
    for options in [{"mode": "cubic"}, {"mode": None}, {"align_corners": True}, {"antialias": True}, {"other": 1}]:
        yield F.interpolate, (x, 3), options
        yield F.grid_sample, (x, grid), {"align_corners": True} | options
    yield F.interpolate, (x, 3, 2), {}
    yield F.interpolate, (x, 3, None, "bilinear", 1), {}
    yield F.grid_sample, (x, grid.double()), {"align_corners": True}
    yield F.grid_sample, (x[None], torch.rand(1, 2, 2, 2, 3), "bicubic", "zeros", True), {}


@pytest.mark.slow
def test_every_call_ends_as_in_pytorch(torch, ours, F):
    for function, arguments, options in calls_of_all_kinds(torch, F):
        theirs = outcome(lambda: function(*arguments, **options))  # noqa: B023
        with ours.patch():
            mine = outcome(lambda: function(*arguments, **options))  # noqa: B023
        note = (function.__name__, getattr(arguments[0], "shape", None), arguments[1:], options)
        assert type(mine) is type(theirs), (theirs, note)
        if isinstance(theirs, tuple):
            assert mine == theirs, note
            continue
        assert (mine.shape, mine.dtype, mine.device) == (theirs.shape, theirs.dtype, theirs.device), note
        assert mine.is_contiguous() == theirs.is_contiguous(), note
        if not theirs.is_meta:
            assert_close(mine.double(), theirs.double(), 1e-4 if theirs.dtype is torch.float32 else 2, note)


def test_subclasses_and_transforms_get_pytorch(torch, ours, F):
    class Marked(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), options=None):
            seen.append(function)
            return super().__torch_function__(function, types, arguments, options)

    x, seen, function = torch.rand(1, 2, 3, 4), [], F.interpolate

    def enlarged(x):
        return F.interpolate(x, scale_factor=2, mode="bilinear")

    def transformed():
        with warnings.catch_warnings(action="ignore"), torch.autograd.forward_ad.dual_level():
            tangent = torch.autograd.forward_ad.unpack_dual(enlarged(torch.autograd.forward_ad.make_dual(x, x))).tangent
        return tangent, torch.func.grad(lambda x: enlarged(x).sum())(x), torch.vmap(enlarged)(x[None])

    theirs = transformed()
    with ours.patch():
        assert type(enlarged(x.as_subclass(Marked))) is Marked
        assert all(map(torch.equal, transformed(), theirs))
    assert function in seen


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_compilers_record_pytorchs_operators(torch, ours, F):
    class Warped(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.grid_sample(x, x[:, :2].permute(0, 2, 3, 1), align_corners=False)

    model, x = network(torch).append(Warped()).eval(), torch.rand(1, 3, 17, 21)
    expected = model(x).detach()
    with ours.patch():
        recorded = [
            torch.jit.script(copy.deepcopy(model)),
            torch.jit.trace(model, x),
            torch.fx.symbolic_trace(model),
            torch.export.export(model, (x,)).module(),
        ]
        compiled = [torch.compile(model, backend=each, fullgraph=True) for each in ("eager", "aot_eager")]
        for each in *recorded, *compiled:
            assert_close(each(x).detach(), expected, 1e-5)
    for each in *recorded, *compiled:
        assert not is_ours(each(x))
    assert not any("jitresample" in each.code for each in recorded)
