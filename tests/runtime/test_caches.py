"""New sizes reuse kernels, caches are bounded, and no call makes a large temporary."""

import numpy as np
import pytest

import jitresample as jr
from jitresample.model.isa import AVX512, EXTENSIONS, extended
from jitresample.pd import memo
from jitresample.runtime import cache, disk
from tests.children import in_child
from tests.running import ALL_ISAS, plan, random, spec
from tests.systems import measures_memory, peak_memory

MIB = 2**20


def doubling(dims, dtype="f32", layout="ncsp", **options):
    return jr.ResamplingDesc(jr.MemoryDesc(dims, dtype, layout), factors=2, **options)


@pytest.mark.parametrize("isa", ALL_ISAS)
@pytest.mark.parametrize(("dtype", "channels", "layout"), [("f32", 8, "ncsp"), ("f32", 64, "nspc"), ("u8", 3, "nspc")])
def test_sizes_are_not_part_of_the_kernel(dtype, channels, layout, isa):
    sizes = [(1, 20, 68), (2, 21, 69), (3, 17, 101), (1, 33, 250)]
    assert len({spec(doubling((n, channels, h, w), dtype, layout), isa) for n, h, w in sizes}) == 1


def test_an_extension_keeps_the_name_of_its_isa_but_not_its_kernels():
    isas = [AVX512, *[extended(AVX512, {feature}) for _, feature, _ in EXTENSIONS]]
    assert {isa.name for isa in isas} == {"avx512"}
    assert len({disk.key_of(None, isa) for isa in isas}) == len(set(isas)) == len(isas)


def test_a_new_size_or_constant_compiles_nothing():
    doubling((1, 8, 20, 68), post_ops=[jr.Sum(0.5)]).create()
    before = cache.origins()
    doubling((2, 3, 23, 150), post_ops=[jr.Sum(3)]).create()
    assert cache.origins() == before


def test_a_repeated_call_plans_nothing(monkeypatch):
    jr.resize(random((9, 70)), (14, 97), roi=[[0, 8], [1, 70]])
    monkeypatch.delattr(jr.ResamplingDesc, "_plan")
    assert jr.resize(random((9, 70), seed=1), [14, 97], roi=[[0, 8], [1, 70]]).shape == (14, 97)


def test_shapes_that_share_an_axis_share_its_table():
    first, second = doubling((1, 1, 20, 68))._axes(), doubling((2, 3, 68, 31))._axes()
    assert first[1] is second[0]


def test_the_table_cache_is_bounded_and_keeps_what_is_in_use(monkeypatch):
    monkeypatch.setattr(memo, "GENERATION_BYTES", MIB)
    made = []

    @memo.memoised
    def table(key):
        made.append(key)
        return np.empty(MIB // 10, np.uint8)

    for key in range(100):
        table(key)
        table("in use")
    table(0)
    assert (made.count("in use"), made.count(0)) == (1, 2)


@pytest.mark.parametrize("isa", ALL_ISAS)
def test_scratch_does_not_grow_with_the_tensor(isa):
    chain = [jr.Sum(), jr.Binary("add", jr.MemoryDesc((1, 3, 1, 1))), jr.Eltwise("tanh")]
    large = [doubling((1, 1, 256, 256, 256)), doubling((8, 3, 4000, 60_000), "u8", "nspc", post_ops=chain)]
    for desc in [*large, large[0].backward()]:
        assert max(task.scratch_bytes for task in plan(desc, isa).tasks) < 8 * MIB


def test_a_cached_reorder_counts_its_tables():
    memo.clear()
    sparse = np.zeros(80_000, np.uint8)[None, None, ::8]
    jr.reorder(sparse, jr.MemoryDesc.of(sparse, "ncw"), jr.MemoryDesc(sparse.shape, "u8"))
    assert memo._young_bytes > 8 * sparse.size


def test_new_constants_need_no_new_batch_plan(monkeypatch):
    images = [np.zeros((20, 30, 3), np.uint8)]
    jr.preprocess(images, (8, 8), fit="letterbox", mean=0.5)
    monkeypatch.setattr("jitresample.pd.resize.variants.Scratch", None)
    assert jr.preprocess(images, (8, 8), fit="letterbox", mean=0.25, std=0.5).max() == -0.5


def growth_during(desc, *operands):
    """How much the peak grows beyond the arrays, while a primitive is created and run."""
    doubling((1, 1, 2, 2, 2)).create()
    doubling((1, 1, 2, 2, 2)).assembly()  # loads the compiler, whatever the disk cache holds
    arrays = [np.ones(memory.shape, np.float32) for memory in (desc.src, desc.dst, *operands)]
    before = peak_memory()
    result = desc.create().execute(*arrays)
    return peak_memory() - before, result


@pytest.mark.slow
@measures_memory
@in_child
def test_doubling_a_volume_needs_little_beyond_its_arrays():
    growth, result = growth_during(doubling((1, 1, 256, 256, 256)))
    assert growth < 32 * MIB
    assert result.min() == result.max() == 1


@pytest.mark.slow
@measures_memory
@in_child
def test_a_fused_chain_makes_no_temporary():
    full = jr.MemoryDesc((2, 64, 512, 512), "f32", "nspc")
    chain = [jr.Sum(), jr.Binary("add", full), jr.Eltwise("square")]
    growth, result = growth_during(doubling((2, 64, 256, 256), post_ops=chain), full)
    assert growth < result.nbytes / 4
    assert result.min() == result.max() == 9


@pytest.mark.slow
@measures_memory
@in_child
def test_a_hundred_thousand_shapes_need_few_kernels_and_level_memory():
    rng, image = np.random.default_rng(0), random((400, 400, 3), "u8")
    sides = 64 + np.column_stack(np.divmod(rng.choice(337**2, 100_000, replace=False), 337))
    for index, (height, width) in enumerate(sides.tolist()):
        if index == 1000:
            before = peak_memory()
        jr.preprocess([image[:height, :width]], (64, 64), flips=[index % 2], mean=0.45, std=0.22, threads=1)
        jr.resize(image[:height, :width], (width // 4, height // 4), layout="hwc", threads=1)
    growth, kernels = peak_memory() - before, cache.origins().total()
    assert growth < 32 * MIB
    assert kernels <= 45
