import pytest

import jitresample as jr

from .helpers import noise, sizes

pytestmark = pytest.mark.rivals


def random_tensors(torch, rng, rank, dtype="f4"):
    x = noise(rng, (2, 3, *[side + 1 for side in sizes(rng, rank, 6)]), dtype)
    grid = 4 * noise(rng, (2, *sizes(rng, rank, 5), rank), dtype) - 2
    return torch.from_numpy(x).requires_grad_(), torch.from_numpy(grid).requires_grad_()


def assert_same_with_gradients(torch, functions, x, grid, **options):
    results = [function(x, grid, **options) for function in functions]
    torch.testing.assert_close(*results, atol=1e-5, rtol=0)
    weights, wanted = (
        torch.ones_like(results[0]).cumsum(-1),
        [each for each in (x, grid) if each.requires_grad],
    )
    gradients = [torch.autograd.grad(result, wanted, weights) for result in results]
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "rank"), [("nearest", 2), ("bilinear", 2), ("bicubic", 2), ("bilinear", 3)])
def test_values_and_gradients(torch, ours, rng, mode, rank, padding):
    functions = ours.grid_sample, torch.nn.functional.grid_sample
    for aligned in (False, True):
        options = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        assert_same_with_gradients(torch, functions, *random_tensors(torch, rng, rank), **options)


def test_views_and_single_gradients(torch, ours, rng):
    functions = ours.grid_sample, torch.nn.functional.grid_sample
    x, grid = random_tensors(torch, rng, 2)
    last = x.contiguous(memory_format=torch.channels_last)
    assert ours.grid_sample(last, grid).is_contiguous(memory_format=torch.channels_last)
    planar_grid = grid.movedim(-1, 1).contiguous().movedim(1, -1)
    for pair in [
        (last, grid.detach()),
        (x.detach(), planar_grid),
        (x[:1].expand_as(x)[..., 1:], grid[:1].expand_as(grid)),
        (x[:0], grid[:0]),
        (x, grid[:, :0]),
    ]:
        assert_same_with_gradients(torch, functions, *pair, align_corners=False)


def test_half_precision_and_autocast(torch, ours, rng):
    x, grid = (each.detach().bfloat16().requires_grad_() for each in random_tensors(torch, rng, 2))
    expected = torch.nn.functional.grid_sample(x.float(), grid.float(), align_corners=False)
    result = ours.grid_sample(x, grid)
    torch.testing.assert_close(result, expected.bfloat16())
    torch.testing.assert_close(*[torch.autograd.grad(each.sum(), (x, grid)) for each in (result, expected)])
    with torch.autocast("cpu"):
        torch.testing.assert_close(ours.grid_sample(x, grid), expected)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_gradcheck(torch, ours, rng, mode):
    assert torch.autograd.gradcheck(lambda *pair: ours.grid_sample(*pair, mode), random_tensors(torch, rng, 2, "f8"))


def test_a_meta_tensor_beside_a_real_one_is_refused(torch, ours, rng):
    x, grid = random_tensors(torch, rng, 2)
    for pair in [(x, grid.to("meta")), (x.to("meta"), grid)]:
        with pytest.raises(jr.InvalidArgument, match="one device"):
            ours.grid_sample(*pair)


def test_vmap(torch, ours):
    x, grids = torch.rand(2, 3, 4, 5), torch.rand(2, 6, 3, 3, 2)
    results = torch.vmap(ours.grid_sample, (None, 1))(x, grids)
    torch.testing.assert_close(results[4], ours.grid_sample(x, grids[:, 4]))


def test_errors(torch, ours, rng):
    x, grid = random_tensors(torch, rng, 2)
    for arguments in [
        (x, grid[:1]),
        (x[0], grid),
        (x, grid.int()),
        (x, grid, "linear"),
        (x, grid, "nearest", "wrap"),
    ]:
        with pytest.raises(jr.InvalidArgument):
            ours.grid_sample(*arguments)
    (gradient,) = torch.autograd.grad(ours.grid_sample(x, grid).sum(), grid, create_graph=True)
    with pytest.raises(jr.Unsupported, match="second derivative"):
        gradient.sum().backward()


@pytest.mark.slow
def test_opcheck(torch, ours, rng):
    x, grid = random_tensors(torch, rng, 2)
    last = x.detach().contiguous(memory_format=torch.channels_last).requires_grad_()
    for pair in [(x, grid), (last, grid.detach())]:
        torch.library.opcheck(torch.ops.jitresample.grid_sample, (*pair, "linear", "border", False))


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "dynamic"), [("aot_eager", True), ("inductor", False)])
def test_compile(torch, ours, rng, backend, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(ours.grid_sample, backend=backend, dynamic=dynamic, fullgraph=True)
    assert_same_with_gradients(torch, (compiled, ours.grid_sample), *random_tensors(torch, rng, 2))
