"""Each strategy is chosen for the problems that it is meant for, is right there, and becomes vector code."""

import itertools
import re

import numpy as np
import pytest

import jitresample as jr
from jitresample.model.precision import Precision
from jitresample.specs.resize.fetches import (
    ChannelFetch,
    CopyFetch,
    PeriodicFetch,
    Shuffle,
    TransposedFetch,
    WindowFetch,
)
from jitresample.specs.resize.kernel import Strategy
from jitresample.specs.resize.reducers import Blend
from jitresample.specs.stages import Access, Relayout, Tail
from tests.problems import Problem
from tests.running import (
    ALL_ISAS,
    BEST_ISA_THEN_SLOW,
    ISAS,
    assert_resized,
    assert_same_bits,
    random,
    run,
    spec,
)
from tests.tuning import retuned


def tensor(channels, size, layout="ncsp", dtype="f32", view=np.s_[:]):
    whole = jr.MemoryDesc((1, channels, *size), dtype, layout)
    return whole if whole.layout.block else jr.MemoryDesc.of(whole.empty()[view], layout)


def resize(channels, src_size, size, layout="ncsp", dtype="f32", **options):
    return jr.ResamplingDesc(*[tensor(channels, each, layout, dtype) for each in (src_size, size)], **options)


def between(channels, src_layout, dst_layout):
    return jr.ResamplingDesc(tensor(channels, (9, 70), src_layout), tensor(channels, (14, 97), dst_layout))


def check(desc, isa=None, **placement):
    src = random(desc.src.dims, desc.src.dtype)
    assert_resized(run(desc, src, isa=isa, **placement), src, desc.algorithm, antialias=desc.antialias)


PLANES = resize(2, (9, 70), (18, 141))
FEATURES = resize(64, (18, 20), (9, 10), "nspc")
PHOTO = resize(3, (40, 500), (14, 224), "nspc", "u8", antialias=True)

#: A problem, and what its spec must say on every ISA.
STRATEGIES = {
    "direct": (FEATURES, lambda s: s.strategy is Strategy.DIRECT and isinstance(s.fetch, ChannelFetch)),
    "direct over a sparse row": (resize(1, (2, 9000), (2, 70)), lambda s: s.strategy is Strategy.DIRECT),
    "buffered": (resize(64, (19, 20), (9, 10), "nspc", antialias=True), lambda s: s.strategy is Strategy.BUFFERED),
    "height last": (PLANES, lambda s: s.strategy is Strategy.HEIGHT_LAST),
    "height first": (resize(1, (200, 70), (10, 97), antialias=True), lambda s: s.strategy is Strategy.HEIGHT_FIRST),
    "banded channels": (
        resize(64, (9, 10), (90, 12), "nspc", algorithm="lanczos"),
        lambda s: s.strategy.is_banded and isinstance(s.fetch, ChannelFetch),
    ),
    "skipped padding": (resize(3, (70,), (97,), "blocked16", "s32"), lambda s: s.output.skips_padding),
    "one row at a time": (resize(1, (700,), (970,)), lambda s: s.fetch.rows == 1),
    "strided": (resize(2, (18, 140), (9, 70)), lambda s: isinstance(s.fetch, PeriodicFetch)),
    "copy": (resize(2, (9, 70), (18, 70)), lambda s: isinstance(s.fetch, CopyFetch)),
    "window": (PLANES, lambda s: isinstance(s.fetch, WindowFetch)),
    "depth": (resize(1, (3, 9, 70), (5, 18, 140)), lambda s: s.depth is not None),
    "planes to pixels": (between(3, "ncsp", "nspc"), lambda s: s.src_relayout == Relayout(1, to_runs=False)),
    "pixels to planes": (between(3, "nspc", "ncsp"), lambda s: s.dst_relayout == Relayout(1, to_runs=True)),
    "blocks to pixels": (between(19, "blocked8", "nspc"), lambda s: s.src_relayout == Relayout(8, False)),
    "pixels to blocks": (between(19, "nspc", "blocked8"), lambda s: s.dst_relayout == Relayout(8, True)),
    "gathered source": (
        jr.ResamplingDesc(tensor(1, (9, 2100), view=np.s_[..., ::30]), tensor(1, (14, 97))),
        lambda s: s.src_indexed,
    ),
    "source with gaps": (
        jr.ResamplingDesc(tensor(4, (9, 70), "nspc", view=np.s_[..., :3]), tensor(3, (14, 97), "nspc")),
        lambda s: not s.src_indexed,
    ),
    "scattered destination": (
        jr.ResamplingDesc(tensor(1, (9, 70)), tensor(1, (14, 200), view=np.s_[..., ::2])),
        lambda s: s.output.indexed,
    ),
    "destination with gaps": (
        jr.ResamplingDesc(tensor(32, (9, 20), "nspc"), tensor(48, (14, 30), "nspc", view=np.s_[..., 8:40])),
        lambda s: not s.output.indexed and not s.strategy.is_banded,
    ),
    "bits": (resize(2, (9, 70), (18, 140), algorithm="nearest"), lambda s: s.precision is Precision.BITS),
    "bits for 3 to 1": (resize(2, (9, 210), (3, 70)), lambda s: s.precision is Precision.BITS),
    "f32": (resize(2, (9, 70), (18, 140), dtype="u16"), lambda s: s.precision is Precision.F32),
    "f64": (resize(2, (9, 70), (18, 140), dtype="s32"), lambda s: s.precision is Precision.F64),
    "f64 for many taps": (resize(1, (9000,), (3,), antialias=True), lambda s: s.precision is Precision.F64),
    "fixed": (PHOTO, lambda s: s.precision is Precision.FIXED),
    "exact": (resize(1, (9000,), (3,), dtype="u8", antialias=True), lambda s: s.precision is Precision.EXACT),
}


@pytest.mark.parametrize(("desc", "is_chosen"), STRATEGIES.values(), ids=STRATEGIES)
def test_a_strategy_is_chosen_and_right(desc, is_chosen):
    for isa in ALL_ISAS:
        assert is_chosen(spec(desc, isa)), desc.explain(isa)
    check(desc)


@pytest.mark.parametrize(
    ("desc", "isa", "shuffle"),
    [
        (PLANES, "generic", Shuffle.NONE),
        (PLANES, "sse41", Shuffle.SEGMENT),
        (PLANES, "avx2", Shuffle.SEGMENT),
        (resize(1, (9, 70), (18, 141), algorithm="cubic"), "avx2", Shuffle.WIDE),
        (PLANES, "avx512", Shuffle.WIDE),
        (PHOTO, "avx2", Shuffle.SEGMENT),
        (resize(1, (20, 900), (20, 70), antialias=True), "avx2", Shuffle.NONE),
    ],
)
def test_a_window_uses_the_shuffle_that_the_isa_and_the_ratio_allow(desc, isa, shuffle):
    assert spec(desc, isa).fetch.shuffle is shuffle
    if isa in ISAS:
        check(desc, isa)


@pytest.mark.parametrize("isa", ["sse41", "avx2", "avx512", "neon"])
def test_a_window_enlarges_bytes_by_lerp(isa):
    assert spec(resize(1, (9, 70), (18, 140), dtype="u8"), isa).fetch.axis.blend is Blend.LERP


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
@pytest.mark.parametrize(("channels", "dtype"), [(3, "u8"), (1, "f32")])
def test_many_taps_are_transposed_given_enough_rows(channels, dtype, isa):
    cubic = {"algorithm": "cubic", "antialias": True}
    many, few = (resize(channels, (2 * rows, 400), (rows, 170), "nspc", dtype, **cubic) for rows in (47, 3))
    assert isinstance(spec(many, isa).fetch, TransposedFetch)
    assert isinstance(spec(few, isa).fetch, WindowFetch)
    check(many)


def test_a_tail_is_masked_where_masks_are_free_and_overlapped_elsewhere():
    summing = resize(2, (9, 70), (18, 141), post_ops=[jr.Sum()])
    tails = [spec(desc, isa).output.stepping.tail for desc in (PLANES, summing) for isa in ("avx2", "avx512")]
    assert tails == [Tail.OVERLAP, Tail.MASK, Tail.KEEP, Tail.MASK]


@pytest.mark.parametrize(
    ("dims", "layout", "access"),
    [
        ((1, 1, 1, 1), "ncsp", Access.SPLAT),
        ((1, 2, 1, 1), "ncsp", Access.SPLAT),
        ((1, 2, 18, 140), "ncsp", Access.DENSE),
        ((1, 2, 18, 140), "nspc", Access.BUFFERED),
    ],
)
def test_an_operand_is_read_in_place_where_it_can_be(dims, layout, access):
    desc = resize(2, (9, 70), (18, 140), post_ops=[jr.Binary("add", jr.MemoryDesc(dims, "f32", layout))])
    assert spec(desc, "avx2").output.post_ops[0].operands[0].access is access


def test_channels_last_strides_select_the_kernel_of_nspc():
    memories = [jr.MemoryDesc.of(np.moveaxis(m.empty(), -1, 1), "nchw") for m in (FEATURES.src, FEATURES.dst)]
    assert spec(jr.ResamplingDesc(*memories), "avx2") == spec(FEATURES, "avx2")


def test_only_a_large_output_that_is_not_read_is_streamed():
    large = (1, (8192, 4096), (16384, 8192))
    assert spec(resize(*large), "avx2").output.streaming
    assert "vmovnt" in resize(*large).assembly("avx2")
    assert not spec(resize(*large, post_ops=[jr.Sum()]), "avx2").output.streaming
    assert not spec(PLANES, "avx2").output.streaming


STREAMED = {
    "whole steps": resize(2, (5, 64), (9, 128)),
    "unaligned rows": resize(1, (3, 5000), (5, 9001)),
    "unaligned u8 rows": resize(3, (3, 5000), (5, 9001), "nspc", "u8"),
    "rows with gaps": jr.ResamplingDesc(tensor(1, (3, 5000)), tensor(1, (5, 9001), view=np.s_[..., 3:-5])),
    "channels": resize(64, (5, 10), (9, 20), "nspc", algorithm="nearest"),
}


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize("desc", STREAMED.values(), ids=STREAMED)
def test_streaming_stores_change_no_bit_at_any_alignment(desc, isa):
    src = random(desc.src.dims, desc.src.dtype)
    expected = run(desc, src, isa=isa)
    with retuned(streaming_bytes=0):
        assert spec(desc, isa).output.streaming
        for slack in (0, 1, 4, 16, 32, 60):
            for at_end in (False, True):
                assert_same_bits(run(desc, src, isa=isa, at_end=at_end, slack=slack), expected)


@pytest.mark.parametrize(
    ("isa", "desc", "wanted", "unwanted"),
    [
        ("sse41", PLANES, [r"\tmulps\t", r"\tpshufb\t"], r"\tv[a-z]+\t|ymm"),
        ("sse41", PHOTO, [r"\tpmaddwd\t", r"\tpshufb\t"], r"\tv[a-z]+\t|ymm"),
        ("avx", PLANES, [r"vmulps\t.*ymm"], r"vfmadd|vpermps|zmm"),
        ("avx", PHOTO, [r"vpmaddwd\t.*xmm"], r"vpmaddwd\t.*ymm"),
        ("avx2", PLANES, [r"vfmadd\d+ps\t.*ymm", r"vpshufb\t.*ymm"], "zmm"),
        ("avx2", PHOTO, [r"vpmaddwd\t.*ymm", r"vpshufb\t.*ymm"], "zmm"),
        ("avx512", PLANES, [r"vfmadd\d+ps\t.*zmm", r"vperm\w+\t.*zmm", r"vmov\w+\t.*\{%?k\d\}"], r"mulss"),
        ("avx512", PHOTO, [r"vpmaddwd\t.*zmm"], r"mulss"),
        ("neon", PLANES, [r"fmla\tv\d+\.4s", r"\ttbl\t"], "xmm"),
        ("neon", PHOTO, [r"sm(ull|lal)2?\tv\d+\.4s", r"\ttbl\t"], "xmm"),
        ("generic", PLANES, [r"mulps\t|fmul\tv\d+\.4s"], r"pshufb|ymm"),
    ],
)
def test_the_assembly_holds_the_vector_instructions_of_its_isa(isa, desc, wanted, unwanted):
    assembly = desc.assembly(isa)
    assert [pattern for pattern in wanted if not re.search(pattern, assembly)] == []
    assert not re.search(unwanted, assembly)


@pytest.mark.parametrize(("isa", "converts"), [("avx", False), ("avx2", True)])
def test_f16_uses_the_conversion_instructions_only_where_they_exist(isa, converts):
    assembly = resize(2, (9, 70), (18, 141), dtype="f16").assembly(isa)
    assert ("vcvtph2ps" in assembly, "vcvtps2ph" in assembly) == (converts, converts)
    assert "\tcall" not in assembly


@pytest.mark.parametrize("isa", jr.available_isas())
@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("width", [7, 33, 100])
def test_a_fetch_that_skips_scratch_stays_inside_both_arrays(width, rows, isa):
    src, dst = (jr.MemoryDesc((1, 3, rows, size), "f32", "nspc") for size in (2 * width + 1, width))
    desc = jr.ResamplingDesc(src, dst, "nearest")
    assert spec(desc, isa).reads_through
    assert spec(desc, isa).writes_through
    Problem(desc, {}, False, isa, 1, np.random.default_rng(width)).check()


def strided_problems(isa):
    """Both strides, with taps cut from words and found by shuffles, in rows with and without a tail."""
    kinds = [("u8", 1), ("s8", 1), ("s16", 1), ("bf16", 1), ("f32", 1), ("u8", 4), ("f16", 2), ("s32", 2)]
    for seed, ((dtype, channels), stride) in enumerate(itertools.product(kinds, (2, 4))):
        algorithm, width = ("linear", "linear", "nearest")[seed % 3], (1, 5, 64, 77, 130)[seed % 5]
        desc = resize(channels, (7, width * stride), (3, width), "nspc", dtype, algorithm=algorithm)
        assert isinstance(spec(desc, isa).fetch, PeriodicFetch)
        yield Problem(desc, {}, False, isa, 1, np.random.default_rng(seed))


def three_lane_problems(isa):
    for seed, dtype in enumerate(("f32", "f64", "f16", "bf16", "s32", "u16", "u8")):
        desc = resize(3, (5, 900), (3, 11), "nspc", dtype, post_ops=[jr.Sum()] * (seed % 2))
        assert spec(desc, isa).output.stepping.lanes == 3 or spec(desc, isa).output.stepping.tail is Tail.MASK
        yield Problem(desc, {}, False, isa, 1, np.random.default_rng(seed))


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize("problems", [strided_problems, three_lane_problems])
def test_a_direct_kernel_of_narrow_pixels_stays_inside_both_arrays(problems, isa):
    for problem in problems(isa):
        problem.check()


def test_a_strided_row_is_right_across_tiles():
    desc = resize(1, (2, 400_002), (1, 200_001))
    assert "1 tile(s)" not in desc.explain()
    check(desc)


def test_a_large_source_that_is_read_once_is_prefetched():
    """The large one is past the share of the last-level cache that any CPU is given."""
    large, small = (jr.MemoryDesc((1, 256, size, size), "f32", "nspc") for size in (192, 16))
    assert spec(jr.ResamplingDesc(large, factors=0.5), "avx2").src_lookahead
    assert not spec(jr.ResamplingDesc(small, factors=0.5), "avx2").src_lookahead
