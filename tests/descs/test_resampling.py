"""`ResamplingDesc`: its options, its primitive, and f32 results on each ISA, layout and rank."""

import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jitresample as jr
from tests import reference
from tests.children import python_calling
from tests.children import run as run_child
from tests.running import (
    ALL_ISAS,
    ISAS,
    assert_resized,
    assert_same_bits,
    describe,
    in_turn,
    random,
    resized,
    run,
)

# Primes, single samples, and up on one axis while down on another.
SIZES = {
    1: [((67,), (131,)), ((131,), (97,)), ((1,), (37,))],
    2: [((13, 67), (29, 131)), ((29, 67), (13, 131)), ((13, 131), (29, 97))],
    3: [((3, 7, 37), (5, 11, 67)), ((5, 7, 37), (3, 11, 67))],
}
CASES = list(itertools.product(ISAS, reference.LAYOUTS, SIZES))
SRC = jr.MemoryDesc((1, 2, 6, 40))


@pytest.mark.parametrize(
    ("isa", "layout", "rank", "algorithm"),
    [
        *[pytest.param(*case, "linear", marks=[pytest.mark.slow] * (case[2] == 1)) for case in CASES],
        *[pytest.param(*case, "nearest", marks=pytest.mark.slow) for case in CASES],
    ],
)
def test_each_isa_layout_and_rank(isa, layout, rank, algorithm):
    for src_size, dst_size in SIZES[rank]:
        src = random((2, 19, *src_size))
        assert_resized(resized(src, dst_size, layout, isa=isa, algorithm=algorithm), src, algorithm)


@pytest.mark.parametrize(("index", "layouts"), list(enumerate(itertools.permutations(reference.LAYOUTS, 2))))
def test_source_and_destination_in_different_layouts(index, layouts):
    src = random((2, 19, 5, 37))
    assert_resized(resized(src, (8, 67), layouts[0], dst_layout=layouts[1], isa=in_turn(ISAS, index)), src)


@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize("rounding", [None, "half_up", "half_down", "floor", "ceil"])
def test_nearest_settles_every_tie_by_its_rule(coordinates, rounding):
    options = {"coordinates": coordinates, "rounding": rounding}
    for size_in, size_out in itertools.product([1, 2, 6, 9, 14], [1, 2, 3, 4, 7, 12, 17, 28]):
        result = jr.resize(np.indices((size_in, 32), np.float32)[0], (size_out, 32), "nearest", **options)
        assert_array_equal(result[:, 0], reference.nearest_indices(size_in, size_out, **options))


@pytest.mark.parametrize(
    ("coordinates", "size", "positions"),
    [
        ("half_pixel", 2, [0.75, 3.25]),
        ("align_corners", 3, [0, 2, 4]),
        ("align_corners", 1, [0]),
        ("asymmetric", 4, [0, 1.25, 2.5, 3.75]),
    ],
)
def test_a_ramp_shows_where_each_output_samples(coordinates, size, positions):
    assert_array_equal(jr.resize(np.arange(5, dtype=np.float32), (size,), coordinates=coordinates), positions)


@pytest.mark.parametrize(("factors", "size"), [(2, (12, 80)), (0.34, (2, 13)), ((0.5, 1.51), (3, 60))])
def test_factors_stand_for_a_dense_destination(factors, size):
    src = jr.MemoryDesc.of(np.zeros((1, 6, 80, 3), np.uint8)[:, :, ::2], "nhwc")
    by_size = jr.ResamplingDesc(src, jr.MemoryDesc((1, 3, *size), "u8", "nspc"))
    assert jr.ResamplingDesc(src, factors=factors) == by_size


@pytest.mark.parametrize(
    ("given", "defaults"),
    [
        ({}, {"algorithm": "linear", "coordinates": "half_pixel", "rounding": "half_up", "antialias": False}),
        ({}, {"cubic_a": -0.75, "edge": "clamp", "roi": None, "post_ops": ()}),
        ({"antialias": True}, {"cubic_a": -0.5, "edge": "renormalize"}),
        ({"coordinates": "asymmetric"}, {"rounding": "floor"}),
    ],
)
def test_defaults(given, defaults):
    desc = jr.ResamplingDesc(SRC, factors=2, **given)
    assert {name: getattr(desc, name) for name in defaults} == defaults


def test_options_are_strings_of_any_case_or_members():
    members = {
        "algorithm": jr.Algorithm.CUBIC,
        "coordinates": jr.Coordinates.ALIGN_CORNERS,
        "rounding": jr.Rounding.CEIL,
        "edge": jr.Edge.RENORMALIZE,
    }
    strings = {name: member.name.title() for name, member in members.items()}
    assert len({jr.ResamplingDesc(SRC, factors=2, **options) for options in (members, strings)}) == 1


def test_a_descriptor_keeps_no_list_of_the_callers():
    roi, post_ops = [[1, 5], [0, 20]], [jr.Sum()]
    desc = jr.ResamplingDesc(SRC, factors=2, roi=roi, post_ops=post_ops)
    before = hash(desc)
    roi[0][0] = 2
    post_ops.clear()
    assert (desc.roi, desc.post_ops, hash(desc)) == (((1, 5), (0, 20)), (jr.Sum(),), before)
    with pytest.raises(AttributeError):
        desc.algorithm = "cubic"


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "area"}, {"antialias": True}, {"roi": [(0, 3), (0, 3)]}],
    ids=["area", "antialias", "roi"],
)
@pytest.mark.parametrize("coordinates", ["align_corners", "asymmetric"])
def test_options_that_need_half_pixel(options, coordinates):
    with pytest.raises(jr.InvalidArgument, match=f"coordinates.*half_pixel.*{coordinates}"):
        jr.ResamplingDesc(SRC, factors=2, coordinates=coordinates, **options)


def test_a_crop_is_resized_into_a_slice_without_a_copy():
    image, canvas = random((1, 40, 90, 3)), np.full((1, 50, 120, 3), 7, np.float32)
    crop, window = image[:, 5:25, 10:70], canvas[:, 3:43, 11:101]
    jr.ResamplingDesc(jr.MemoryDesc.of(crop, "nhwc"), jr.MemoryDesc.of(window, "nhwc")).create().execute(crop, window)
    assert_resized(np.moveaxis(window, -1, 1), np.moveaxis(crop, -1, 1))
    window[...] = 7
    assert (canvas == 7).all()


@pytest.mark.parametrize("slack", [1, 2, 3, 4, 33])
def test_arrays_need_no_alignment(slack):
    src = random((2, 19, 13, 67))
    desc = describe(src, (29, 131))
    assert_same_bits(run(desc, src, slack=slack), run(desc, src))


def test_execute_takes_buffers_and_dlpack_without_a_copy():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    src = random(SRC.dims)
    desc = jr.ResamplingDesc(SRC, factors=2)
    for wrap_src, wrap_dst in [(Foreign, memoryview), (memoryview, np.asarray)]:
        dst = np.zeros(desc.dst.shape, np.float32)
        given = wrap_dst(dst)
        assert desc.create().execute(wrap_src(src), given) is given
        assert_resized(dst, src)


@pytest.mark.parametrize("dims", [(1, 5, 6, 7), (1, 5, 5, 5)])
def test_an_nspc_descriptor_takes_logical_axes_if_the_strides_prove_the_layout(dims):
    src = random(dims)
    desc = describe(src, (5, 5), "nspc")
    channels_last = np.moveaxis(reference.to_layout(src, "nspc"), -1, 1)
    dst = np.moveaxis(desc.dst.empty(), -1, 1)
    assert_resized(desc.create().execute(channels_last, dst), src)


def test_an_nspc_descriptor_refuses_planar_memory():
    src = random((1, 5, 6, 7))
    desc = describe(src, (5, 5), "nspc")
    with pytest.raises(jr.InvalidArgument, match="src"):
        desc.create().execute(src, desc.dst.empty())


@pytest.mark.parametrize("isa", ALL_ISAS)
def test_explain_and_llvm_ir_work_for_any_isa(isa):
    desc = jr.ResamplingDesc(SRC, factors=2, post_ops=[jr.Eltwise("relu")])
    lines = desc.explain(isa).splitlines()
    assert len(lines) < 12
    for word in (isa, "-bit vectors", "strategy", "pass", "relu", "scratch"):
        assert any(word in line for line in lines)
    assert re.search(r"<\d+ x float>", desc.llvm_ir(isa))


@pytest.mark.parametrize("isa", ISAS)
def test_the_variable_forces_an_isa_and_create_wins(isa, monkeypatch):
    desc = jr.ResamplingDesc(jr.MemoryDesc((0, 1, 4)), factors=2)
    monkeypatch.setenv("JITRESAMPLE_ISA", isa.upper())
    primitive = desc.create()
    assert (primitive.isa, type(primitive.isa), primitive.desc) == (isa, str, desc)
    assert desc.create(isa="generic").isa == "generic"
    assert f" on {isa}," in desc.explain()


@pytest.mark.parametrize(("value", "isa"), [("", ISAS[-1]), ("sse", "sse41"), ("avx512_core", "avx512")])
def test_the_variable_has_aliases_and_may_be_empty(value, isa, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", value)
    assert f" on {isa}," in jr.ResamplingDesc(SRC, factors=2).explain()


@pytest.mark.parametrize("value", ["mmx", *sorted(set(ALL_ISAS) - set(ISAS))])
def test_an_isa_that_cannot_run_is_an_error_that_lists_those_that_can(value, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", value)
    desc, image = jr.ResamplingDesc(SRC, factors=2), random((6, 40))
    for call in (desc.create, lambda: jr.resize(image, (3, 3)), lambda: jr.preprocess([image], (3, 3))):
        with pytest.raises(jr.InvalidArgument, match=f"JITRESAMPLE_ISA.*{', '.join(ISAS)}.*{value}"):
            call()
    assert desc.create(isa=ISAS[-1]).isa == ISAS[-1]


def create_twice_and_call_everything():
    desc = jr.ResamplingDesc(SRC, factors=2)
    desc.create()
    desc.create().execute(random(SRC.dims), desc.dst.empty())
    for _ in range(2):
        jr.resize(random((6, 40)), (12, 80))
    jr.preprocess([random((6, 40))], (12, 80))


def test_verbose_logs_a_line_for_each_create_and_execute():
    variables = {"JITRESAMPLE_VERBOSE": "1", "JITRESAMPLE_CACHE_DIR": "off", "JITRESAMPLE_ISA": "generic"}
    log = run_child(python_calling(create_twice_and_call_everything), env=variables)
    pattern = r"jitresample (create|execute) isa=generic cache=(\S+) time=[\d.]+ms "
    events, caches = zip(*[re.match(pattern, line).groups() for line in log.splitlines()], strict=True)
    assert " ".join(events) == "create create execute create execute execute create execute"
    assert caches[:2] == ("miss", "hit")


@pytest.mark.parametrize(("value", "lines"), [("1", 2), ("0", 0), ("", 0)])
def test_the_log_goes_to_stderr_and_only_on_request(value, lines, monkeypatch, capfd):
    monkeypatch.setenv("JITRESAMPLE_VERBOSE", value)
    resized(random(SRC.dims), (12, 80))
    out, err = capfd.readouterr()
    assert (out, len(err.splitlines())) == ("", lines)
