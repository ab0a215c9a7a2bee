"""Pickles of descriptors and primitives.

`pickles/format1` holds what the first format wrote. Those files must load in every later release: add to
them with `python -m tests.model.test_pickling`, and never change one.
"""

import copy
import pickle
import pickletools
from pathlib import Path

import pytest

import jitresample as jr
from jitresample.model import stored
from tests.running import ISAS, assert_resized, random

FOLDER = Path(__file__).parents[1] / "pickles"
SRC, DST = jr.MemoryDesc((1, 2, 6, 40)), jr.MemoryDesc((1, 2, 12, 80))
BIAS = jr.MemoryDesc((1, 2, 1, 1), "bf16", "blocked8")
CHAIN = [jr.Sum(0.5, 3), jr.Eltwise("clip", -1, 6), jr.Binary("add", BIAS), jr.Select(BIAS, BIAS)]
PLAIN = jr.ResamplingDesc(SRC, DST)
DESCRIPTORS = {
    "memory": jr.MemoryDesc((1, 3, 4, 5), "u8", "nspc", (200, 40, -4, 1)),
    "resampling": jr.ResamplingDesc(
        SRC, DST, "cubic", antialias=True, cubic_a=-0.6, edge="clamp", roi=[(0.5, 6), (1, 30)], post_ops=CHAIN
    ),
    "resampling_backward": jr.ResamplingDesc(
        SRC, factors=2, algorithm="nearest", coordinates="asymmetric", rounding="ceil"
    ).backward(),
    "eltwise": jr.EltwiseDesc(SRC, "hardswish", 0.25, 0.4),
    "eltwise_backward": jr.EltwiseDesc(SRC, "tanh").backward(use_dst=True),
    "grid_sample": jr.GridSampleDesc(SRC, DST, "cubic", padding="reflection", align_corners=True),
    "remap": jr.RemapDesc(SRC, DST, border="constant", fill=(1, 2), post_ops=CHAIN[:1]),
    "warp": jr.WarpDesc(SRC, DST, "nearest", border="wrap"),
    "sampling_backward": jr.RemapDesc(SRC, DST, border="reflect_101").backward(),
}
ENUMS = [jr.Algorithm, jr.Border, jr.Coordinates, jr.DType, jr.Edge, jr.Fit, jr.Layout, jr.Padding, jr.Rounding]
VALUES = [jr.placement((100, 200), (64, 64), "letterbox"), *[next(iter(each)) for each in ENUMS]]


def test_every_public_descriptor_and_post_op_has_a_fixture():
    kept = b"".join(path.read_bytes() for path in (FOLDER / "format1").iterdir())
    classes = [each for each in map(vars(jr).get, jr.__all__) if isinstance(each, type)]
    assert [c for c in classes if issubclass(c, stored.Stored) and c.__name__.encode() not in kept] == []


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_descriptor_of_format_1_loads(name):
    assert pickle.loads((FOLDER / "format1" / f"{name}.pickle").read_bytes()) == DESCRIPTORS[name]


def test_a_placement_and_the_options_of_format_1_load():
    loaded = pickle.loads((FOLDER / "format1" / "values.pickle").read_bytes())
    assert [(type(each), each) for each in loaded] == [(type(each), each) for each in VALUES]


def test_a_primitive_of_format_1_loads_and_runs():
    primitive, src = pickle.loads((FOLDER / "format1" / "primitive.pickle").read_bytes()), random(SRC.dims)
    assert primitive.desc == PLAIN
    assert_resized(primitive.execute(src, DST.empty()), src)


@pytest.mark.parametrize("desc", DESCRIPTORS.values(), ids=DESCRIPTORS)
def test_a_copy_is_equal_and_hashes_alike(desc):
    pickled = [pickle.loads(pickle.dumps(desc, each)) for each in range(pickle.HIGHEST_PROTOCOL + 1)]
    assert {*pickled, copy.copy(desc), copy.deepcopy(desc)} == {desc}


def test_a_pickle_names_nothing_private_but_the_loader():
    data = pickle.dumps([*DESCRIPTORS.values(), *VALUES, PLAIN.create()])
    strings = {argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)}
    assert {each for each in strings if each.startswith("jitresample.")} == {"jitresample.model.stored"}


def test_loading_a_primitive_detects_the_isa_afresh(monkeypatch):
    monkeypatch.delenv("JITRESAMPLE_ISA", raising=False)
    data = pickle.dumps(PLAIN.create(isa="generic"))
    assert pickle.loads(data).isa == ISAS[-1]
    monkeypatch.setenv("JITRESAMPLE_ISA", "generic")
    assert pickle.loads(data).isa == "generic"


def test_a_later_format_asks_for_an_upgrade():
    for value in (PLAIN, PLAIN.create()):
        load, (version, *rest) = value.__reduce__()
        with pytest.raises(jr.Unsupported, match="upgrade"):
            load(version + 1, *rest)


if __name__ == "__main__":
    folder = FOLDER / f"format{stored.FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in (DESCRIPTORS | {"primitive": PLAIN.create(threads=2), "values": VALUES}).items():
        if not (path := folder / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(value, protocol=4))


@pytest.mark.parametrize("kind", [jr.ResamplingDesc, jr.RemapDesc, jr.WarpDesc])
def test_a_descriptor_whose_nodata_is_nan_equals_its_copy(kind):
    memory = jr.MemoryDesc((1, 1, 8, 8))
    desc = kind(memory, memory, nodata=float("nan"))
    assert {pickle.loads(pickle.dumps(desc)), kind(memory, memory, nodata=float("nan"))} == {desc}
    assert desc not in (kind(memory, memory), kind(memory, memory, nodata=0), memory)
