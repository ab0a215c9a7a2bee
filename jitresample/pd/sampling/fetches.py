"""Each fetch offers itself at a cost, in nanoseconds for a tap of one channel, or declines."""

from typing import NamedTuple

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine
from ...model.options import Algorithm
from ...specs.launch import Declined, Offers
from ...specs.sampling.fetches import (
    PAIR_BYTES,
    PIXEL_LANES,
    AcrossChannels,
    AcrossPixels,
    AlongTaps,
    BytePairs,
    Fetch,
    WholePixels,
)
from ...specs.sampling.kernel import WIDENED_PIECE
from ...specs.sampling.positions import Widening
from ...specs.sampling.stencils import Stencil
from ..offers import cheapest
from ..steps import channel_lanes, exact_stepping
from ..tensors import Tensor
from .request import Sampling

_TOO_WIDE = Declined(f"a pixel has more than {PIXEL_LANES} adjacent channels")
_ONLY_SUMS = Declined("it only makes plain sums")


def adjacent_channels(tensor: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel."""
    return tensor.run(channels) if tensor.c == 1 else 1


class Loads(NamedTuple):
    """The taps of `stencil`, in `run` adjacent channels of `src`."""

    stencil: Stencil
    src: Tensor
    run: int

    def across_pixels(self) -> AcrossPixels | Declined:
        stencil, src, run = self
        if run > PIXEL_LANES:
            return _TOO_WIDE
        pitch = src.w if run <= src.w <= PIXEL_LANES else 0
        piece = (stencil.taps - 1) * pitch + run
        # What is left after whole segments is rounded up to one load, of at least a 32-bit lane.
        if src.w >= run and (rest := piece * src.dtype.size % SEGMENT_BYTES):
            one_load = max(1 << (rest - 1).bit_length(), DType.U32.size)
            piece += (one_load - rest) // src.dtype.size
        return AcrossPixels(run, pitch, piece)

    def along_taps(self, rank: int) -> AlongTaps | Declined:
        """It sums in an order of its own, which would change the bytes that the other filters give."""
        stencil, src, run = self
        if (run, src.w) != (1, 1) or rank == 1:
            return Declined("the taps are not rows of adjacent elements")
        return AlongTaps(run, pitch=1, piece=1 << (stencil.taps - 1).bit_length())

    def whole_pixels(self) -> WholePixels | BytePairs | Declined:
        algorithm, src, run = self.stencil.algorithm, self.src, self.run
        if run > PIXEL_LANES:
            return _TOO_WIDE
        if 2 * run <= PIXEL_LANES:
            return Declined("half of the lanes or more would be empty")
        if algorithm is Algorithm.LINEAR and src.dtype.is_byte:
            if run <= src.w <= PIXEL_LANES:
                return BytePairs(run, pitch=src.w, piece=PAIR_BYTES)
            return Declined("one load does not hold both taps of a row")
        if {Algorithm.LINEAR: src.dtype.is_float, Algorithm.NEAREST: src.dtype.size > 1}.get(algorithm):
            return WholePixels(run, pitch=0, piece=PIXEL_LANES if src.w > 0 else run)
        return Declined(f"transposing is faster for {algorithm} on {src.dtype}")

    def across_channels(self, machine: Machine, tap_dtype: DType) -> AcrossChannels | Declined:
        if self.run <= PIXEL_LANES:
            return Declined("a pixel has too few adjacent channels to fill a vector")
        register = machine.isa.lanes(tap_dtype)
        lanes = channel_lanes(min(2 * register, machine.max_step_lanes), self.run, register)
        # Four lanes are the fewest that every vector operation takes.
        return AcrossChannels(exact_stepping(machine, max(lanes, 4), self.run, indexed=False))


def choose_fetch(
    sampling: Sampling, src: Tensor, run: int, tap_dtype: DType, machine: Machine
) -> tuple[Fetch, float, Offers]:
    """The cheapest, its cost, and what all have answered."""
    is_widened = sampling.meaning.widening is not Widening.NONE
    tuning, loads = machine.sampling, Loads(WIDENED_PIECE if is_widened else sampling.stencil, src, run)
    ways: dict[str, tuple[Fetch | Declined, float]] = {
        "whole_pixels": (_ONLY_SUMS if sampling.reduces else loads.whole_pixels(), tuning.whole_pixels_nanoseconds),
        "across_pixels": (loads.across_pixels(), tuning.across_pixels_nanoseconds),
        "across_channels": (loads.across_channels(machine, tap_dtype), tuning.across_channels_nanoseconds),
    }
    if sampling.algorithm is Algorithm.BSPLINE:
        ways["along_taps"] = loads.along_taps(sampling.rank), tuning.along_taps_nanoseconds
    offers = {name: way if isinstance(way, Declined) else cost for name, (way, cost) in ways.items()}
    fetch, cost = ways[cheapest(offers)]
    assert not isinstance(fetch, Declined)
    return fetch, cost * (tuning.reducing_factor if sampling.reduces else 1), offers
