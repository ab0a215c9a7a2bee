"""The tables that generated code makes equal those of NumPy to the bit, and stay inside their memory."""

import itertools
import pickle
import random
from importlib.util import find_spec

import numpy as np
import pytest

import jitresample as jr
from jitresample.descs.filtering import parse_rule
from jitresample.interop.onnx import tables as onnx
from jitresample.kernels.lang import Pointer
from jitresample.kernels.resize import tables
from jitresample.kernels.resize.maths import Maths
from jitresample.model import maths
from jitresample.model import opencv_rules as opencv
from jitresample.model import pillow_rules as pillow
from jitresample.model.dtypes import DType
from jitresample.model.geometry import MAX_AXIS, Axis
from jitresample.model.isa import parse_isa
from jitresample.model.precision import AxisFacts, Precision, most_bits
from jitresample.model.rules import AxisRule
from jitresample.pd.resize.taps import axis_taps
from jitresample.pd.resize.weights import fixed_weights, weights_in
from tests.guards import guarded_bytes
from tests.kernels.lang.running import compiled


def rules_of_torch():
    if not find_spec("torch"):
        return []
    from jitresample.interop.torch.tables import TorchArea, TorchRule

    return [
        TorchArea(),
        *(TorchRule(mode, False, False, wide) for mode in ("nearest", "nearest-exact") for wide in (False, True)),
        *(TorchRule("bilinear", *flags) for flags in itertools.product((False, True), repeat=3)),
        TorchRule("bicubic", False, False, False),
        TorchRule("bicubic", False, True, True),
        TorchRule("lanczos", False, True, False),
    ]


ISAS = [parse_isa("isa", name) for name in jr.available_isas()]
FILTERS, EDGES = ("linear", "cubic", "lanczos"), ("clamp", "renormalize")
COORDINATES, ROUNDINGS = ("half_pixel", "align_corners", "asymmetric"), ("half_up", "half_down", "floor", "ceil")
QUICK = [
    parse_rule("linear", antialias=True),
    parse_rule("cubic"),
    opencv.NEAREST_EXACT,
    opencv.SHRINKING_AREA,
    pillow.PillowFilter(pillow.LANCZOS),
]
RULES = [
    *(parse_rule("nearest", *each) for each in itertools.product(COORDINATES, ROUNDINGS)),
    *(parse_rule(name, at, edge=edge) for name, at, edge in itertools.product(FILTERS, COORDINATES, EDGES)),
    *(parse_rule(name, antialias=True, edge=edge) for name, edge in itertools.product(FILTERS, EDGES)),
    parse_rule("area"),
    *(opencv.NEAREST, opencv.LINEAR, opencv.CUBIC, opencv.LANCZOS4, opencv.SHRINKING_AREA, opencv.ENLARGING_AREA),
    *map(pillow.PillowNearest, (False, True)),
    *map(pillow.PillowFilter, pillow.FILTERS),
    *rules_of_torch(),
    *(onnx.OnnxRule("linear", each, "floor", -0.75, False, False) for each in onnx.TRANSFORMS),
    *(
        onnx.OnnxRule("nearest", at, to, -0.75, False, False)
        for at, to in zip(onnx.TRANSFORMS[2:], onnx.ROUNDINGS, strict=True)
    ),
    *(
        onnx.OnnxRule("cubic", at, "floor", -0.5, drops, True)
        for at in ("half_pixel", onnx.CROP)
        for drops in (False, True)
    ),
]
NUMBERS = ("pitch", "taps", "low", "high", "peak", "none_negative", "declined")


class Native:
    """All that `tables` emits for a rule, as functions."""

    def __init__(self, rule, isa):
        def emit(k, sizes, memory, numbers, fixed, of_pillow):
            sizes, out = Pointer.at(sizes, DType.F64), Pointer.at(numbers, DType.F64)
            axis = Axis(*[sizes[index] for index in range(len(Axis._fields))])
            out[0] = tables.table_bytes(k, rule, axis).cast(DType.F64)
            with k.when(memory != 0):
                taps = tables.tabulate(k, rule, axis, Pointer.at(memory, DType.U8))
                places = [each.address - memory for each in (taps.starts, taps.weights)]
                found = [*places, *[getattr(taps, name) for name in NUMBERS], *taps.facts]
                for index, value in enumerate(found, 1):
                    out[index] = value.cast(DType.F64)
                with k.when(fixed != 0):
                    most = most_bits(Maths(k), taps.facts.taps, True)
                    for index, value in enumerate(tables.quantise(k, taps, most, Pointer.at(fixed, DType.S32)), 15):
                        out[index] = value.cast(DType.F64)
                    tables.quantise_pillow(k, taps, Pointer.at(of_pillow, DType.S32))

        self.rule, self._function = rule, compiled(isa, 5, emit)
        self._memories = [[guarded_bytes(2**23, at_end=end) for _ in range(3)] for end in (False, True)]

    def _memory(self, index, nbytes, at_end):
        whole = self._memories[at_end][index]
        assert nbytes <= len(whole)
        part = whole[len(whole) - nbytes :] if at_end else whole[:nbytes]
        part[:] = 0xFF
        return part

    def tabulate(self, axis, at_end=True, outs=(0, 0)):
        """The memory, and the numbers after `table_bytes`."""
        sizes, numbers = np.array(axis, np.float64), np.zeros(18)
        self._function(sizes, 0, numbers, 0, 0)
        # An empty slice has the address of its base.
        memory, whole = self._memory(0, int(numbers[0]), at_end), self._memories[at_end][0]
        self._function(sizes, whole.ctypes.data + at_end * (len(whole) - len(memory)), numbers, *outs)
        return memory, numbers[1:].tolist()

    def declines(self, axis):
        return bool(self.tabulate(axis)[1][8])

    def check(self, axis, at_end=True):
        """Compares everything with NumPy's, and tells whether the axis was accepted."""
        pitch, taps, *_, declined = map(int, self.tabulate(axis, at_end)[1][2:9])
        if declined:
            return False
        outs = [self._memory(index, taps * pitch * 4, at_end).view(np.int32) for index in (1, 2)]
        memory, numbers = self.tabulate(axis, at_end, outs)
        table, count = axis_taps(self.rule, axis), axis.size_out
        fixed = fixed_weights(table, most_bits(maths, table.taps, True))

        def rows(flat):
            return flat[: taps * pitch].reshape(taps, pitch)[:, :count].T

        peak, least = abs(table.weights).max(), table.weights.min()
        assert numbers[3:8] == [table.taps, *table.extent, peak, least >= 0], axis
        assert AxisFacts(*numbers[9:14]) == table.facts, axis
        assert numbers[14:] == [fixed.bits, fixed.gain, fixed.error], axis
        starts, weights = memory[int(numbers[0]) :].view(np.int64), memory[int(numbers[1]) :].view(np.float64)
        assert np.array_equal(starts[:count], table.starts), axis
        assert (starts[count:pitch] == starts[count - 1]).all(), axis
        assert rows(weights).tobytes() == table.weights.tobytes(), axis
        assert not fixed.bits or np.array_equal(rows(outs[0]), fixed.weights), axis
        assert peak > 500 or np.array_equal(rows(outs[1]), weights_in(Precision.PILLOW8, table)[0]), axis
        return True


def random_axis(rng, rule):
    """With a region or a scale for half of them, if the rule's front has one."""
    size_in, size_out = (rng.randint(1, rng.choice([4, 40, 300, 900])) for _ in range(2))
    if rng.random() < 0.2:
        size_in, size_out = (min(size_out, 200) * rng.randint(1, 5) for _ in range(2))
    if getattr(rule, "transform", None) == onnx.CROP:
        region = rng.choice([onnx.WHOLE, (size_in - 1, -1), (rng.uniform(-2, size_in), rng.uniform(-1, 1))])
        return Axis.of(size_in, size_out, region)
    if rng.random() < 0.5 or getattr(rule, "coordinates", "half_pixel") != "half_pixel":
        return Axis.of(size_in, size_out)
    if not isinstance(rule, AxisRule | pillow.PillowFilter | pillow.PillowNearest):
        return Axis.of(size_in, size_out, scale=(size_out + rng.uniform(0, 0.5)) / size_in)
    parts = rng.choice([1, 4, 4096, *[rng.randint(1, 900)] * isinstance(rule, AxisRule)])
    start, stop = sorted(rng.sample(range(size_in * parts + 1), 2))
    if parts.bit_count() > 1:
        return Axis(size_in, size_out, start, stop, denominator=parts)
    return Axis.of(size_in, size_out, (start / parts, stop / parts))


def check_random_axes(rule, isa, count):
    native, rng = Native(rule, isa), random.Random(f"{rule} {isa.name}")
    accepted = sum(native.check(random_axis(rng, rule), at_end=index % 4 > 0) for index in range(count))
    assert accepted >= 0.99 * count


@pytest.mark.parametrize("rule", QUICK, ids=repr)
def test_common_tables_equal_those_of_numpy(rule):
    check_random_axes(rule, ISAS[-1], 200)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_tables_of_each_rule_equal_those_of_numpy(rule):
    check_random_axes(rule, ISAS[RULES.index(rule) % len(ISAS)], 500)


@pytest.mark.slow
@pytest.mark.parametrize("isa", ISAS, ids=lambda isa: isa.name)
@pytest.mark.parametrize("rule", QUICK, ids=repr)
def test_common_tables_equal_those_of_numpy_on_each_isa(rule, isa):
    check_random_axes(rule, isa, 400)


@pytest.mark.parametrize(
    "rule", [QUICK[0], *(pytest.param(rule, marks=pytest.mark.slow) for rule in (*QUICK[1:], RULES[-2]))], ids=repr
)
def test_absurd_axes_write_nothing_outside_their_memory(rule):
    native = Native(rule, ISAS[-1])
    for sizes in (0, 5), (5, 0), (-3, -3), (MAX_AXIS + 1, 5), (5, 2**31), (2**63, 2**63), (5, 2**61 + 5):
        assert native.declines(Axis.of(*sizes))
    odd = (np.nan, np.inf, -np.inf, -1e300, 1e300, -7.0, 1e-320, 0.0, 90.0)
    for start, stop, scale in itertools.product(odd, repeat=3):
        memory, numbers = native.tabulate(Axis(9, 20, start, stop, scale))
        if not numbers[8]:
            starts = memory[int(numbers[0]) :].view(np.int64)[:20]
            assert 0 <= starts.min() <= starts.max() <= 9 - numbers[3]


def test_a_region_is_declined_only_if_float64_would_round_its_positions():
    native, rng = Native(parse_rule("area"), ISAS[-1]), random.Random(0)
    assert native.declines(Axis.of(500, 224, (0.1, 400.3)))
    assert native.check(Axis.of(1, 2, (0.5, 0.5 + 2.0**-42)))
    for _ in range(100):
        region = sorted(float(np.float32(rng.uniform(1, 2000))) for _ in range(2))
        assert native.check(Axis.of(2000, 224, tuple(region)))


def test_a_rule_is_plain_data_that_its_repr_tells_from_all_others():
    assert len({repr(rule) for rule in RULES}) == len(set(RULES)) == len(RULES)
    assert pickle.loads(pickle.dumps(RULES)) == RULES
    assert "0x" not in repr(RULES)
