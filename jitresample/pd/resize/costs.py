"""The cost model of resizing, which only has to rank the choices.

The unit of a strategy's cost is one tap of one vector. `python -m bench.strategies` measures how much slower the chosen
strategy is than the best. Fetches are only ranked among themselves, in rough cycles.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.isa import Isa
from ...specs.resize.fetches import Shuffle, WindowFetch
from ...specs.resize.kernel import Strategy
from ..schedule import NARROW_PIXEL
from .taps import AxisTaps

_STORE = 2
#: A tap that has to be widened first.
_CONVERTED_TAP = 1.6
#: Reading a pixel's table and making its addresses.
_PIXEL = 5
#: A window fetch costs this much, and more for each tap and for each source pixel that it passes.
_WINDOW, _WINDOW_TAP, _WINDOW_PIXEL = 1.6, 1.4, 0.3
#: Copying a row from the ring, which a fetch that writes through is spared.
_COPY = 2.7
#: The ring of wide pixels outgrows the L1 cache.
_WIDE_RING_STALLS = 1.1
_POST_OP = 6
_TAPS_PER_NANOSECOND, _BYTES_PER_NANOSECOND = 5, 60
#: A permute across a whole register is slow on AMD's cores, where two loads and a byte shuffle beat it.
_SHUFFLES = {Shuffle.NONE: 0, Shuffle.BLOCK: 0.5, Shuffle.WIDE: 1.3}


class Pixel(NamedTuple):
    """The channels that are filtered side by side."""

    channels: int
    #: Those that a kernel which goes pixel by pixel computes.
    lanes: int
    #: The lanes of a register.
    register: int
    converted: bool


_PLANAR = Pixel(1, 1, 8, converted=False)


def strategy_costs(axes: Sequence[AxisTaps], pixel: Pixel = _PLANAR) -> dict[Strategy, float]:
    """Per vector of outputs."""
    (depth, height, width), (channels, lanes, register, converted) = axes, pixel
    tap, across = _CONVERTED_TAP if converted else 1, depth.taps * height.taps
    # An exact store of less than a register is one narrow step or two, and three lanes are moved in two parts.
    steps = -(-lanes // register) if lanes >= register else 1.5 if lanes == 3 else min(lanes.bit_count(), 2)
    pixels = register / channels
    if channels <= NARROW_PIXEL:
        along = _WINDOW + _WINDOW_TAP * width.taps + _WINDOW_PIXEL * width.spacing
    else:
        # A window fetch shares a pixel's table among rows.
        table = _PIXEL if channels > register else _PIXEL / 2
        along = pixels * (table + -(-channels // register) * (width.taps + _STORE))
    staging = width.spacing * (across * tap + _STORE)
    ring = (height.taps + _STORE) * (_WIDE_RING_STALLS if channels > 2 * register else 1)
    return {
        Strategy.DIRECT: pixels * (_PIXEL + steps * (across * width.taps * tap + _STORE)),
        Strategy.STAGED: staging + pixels * (_PIXEL + steps * (width.taps + _STORE)),
        Strategy.HEIGHT_FIRST: staging + along + _COPY,
        Strategy.HEIGHT_LAST: height.spacing * (width.spacing * (depth.taps * tap + _STORE) + along) + ring,
    }


def nanoseconds(cost: float, isa: Isa, dst: DType, post_ops: int) -> float:
    """Per output, from the cost of a strategy."""
    taps = (cost + _POST_OP * post_ops) / (isa.vector_bytes // 4)
    return taps / _TAPS_PER_NANOSECOND + dst.size / _BYTES_PER_NANOSECOND


def window_cost(fetch: WindowFetch, steps: int) -> float:
    """Rough cycles per output."""
    pieces = fetch.lanes // fetch.piece
    loads = 0.5 * pieces * fetch.window / fetch.piece + 0.3 * (pieces - 1)
    vector = loads / (steps if fetch.shared else 1) + _SHUFFLES[fetch.shuffle] + 0.4
    compaction = fetch.outputs < fetch.lanes
    return (fetch.fold * (steps * vector + 0.3 * pieces + 0.8) + compaction) / fetch.outputs


def channel_cost(lanes: int, channels: int, taps: int) -> float:
    """Rough cycles per output."""
    return (-(-channels // lanes) * (0.9 * taps + 0.8) + 1 + 0.5 * taps) / channels
