"""The spec of the sampling kernel, and that of the footprints of taps, which its gradients share."""

from enum import Enum, auto

from ...model.borders import Fold
from ...model.dtypes import DType
from ...model.frozen import frozen
from ...model.isa import Isa
from ...model.options import Algorithm
from ..launch import Spec
from ..stages import OutputSpec, Relayout
from .fetches import Fetch
from .positions import Positions, Widening
from .reducers import Reduction
from .stencils import Stencil

#: The length of each row of the tables of footprints. It is compiled in, so that one register addresses them
#: all. It holds the longest stretch, and is an odd number of cache lines to spread over the cache's sets.
TABLE_PITCH = 1072
#: Tiles are multiples of this wide, which is whole vectors on every ISA. The last takes in a shorter rest.
COLUMN_STEP = 32
#: The rows of a widened filter are loaded as a series of this one's.
WIDENED_PIECE = Stencil(Algorithm.LINEAR)


class Extension(Enum):
    """What a tap outside the source reads."""

    FILL = auto()
    CLAMP = auto()
    REPEAT = auto()


@frozen
class FootprintSpec:
    """From positions to the offsets and weights of their taps."""

    positions: Positions
    rank: int
    stencil: Stencil
    extension: Extension
    #: What first happens to a position outside. The taps round it then repeat.
    fold: Fold | None
    #: The samples by which the source was padded at each end. Position 0 is the first after those.
    margin: int
    #: The positions in a vector.
    lanes: int
    position_dtype: DType
    offset_dtype: DType
    #: The type in which taps are combined: a float, s32 for fixed point, or any for nearest.
    tap_dtype: DType
    #: The type that samples are loaded as. It is another only where they are compared and never summed.
    value_dtype: DType
    #: Whether an output may turn out to need linear weights in place of its own.
    keeps_fractions: bool
    #: Whether the derivatives by the position are wanted too.
    slopes: bool
    #: Whether linear loads both taps of a row as one piece at the border too: the nearest two pixels inside.
    loads_pairs: bool
    #: Whether to look for vectors whose taps two windows hold.
    finds_windows: bool
    #: Whether nothing that is weighed can be NaN or infinite, so that a weight of zero needs no care.
    is_finite: bool
    #: Whether a multiply-add rounds once on the ISAs that can. If not, all ISAs give the same bits.
    may_fuse: bool

    @property
    def axes(self) -> range:
        return range(self.rank)

    @property
    def algorithm(self) -> Algorithm:
        return self.stencil.algorithm

    @property
    def taps(self) -> int:
        """Along each axis."""
        return self.stencil.taps

    @property
    def taps_per_piece(self) -> int:
        """Those of a row that are loaded together."""
        return WIDENED_PIECE.taps if self.is_widened else self.taps

    @property
    def taps_before(self) -> int:
        """Those before the one that the filter is centred on."""
        return (self.taps - 1) // 2

    def in_whole_vectors(self, count: int) -> int:
        """The elements that a loop over `count` touches: its last vector passes the end."""
        return count + -count % self.lanes

    @property
    def is_widened(self) -> bool:
        """If so, the taps are found where they are loaded, and have no tables."""
        return self.positions.widening is not Widening.NONE

    @property
    def has_fill(self) -> bool:
        return self.extension is Extension.FILL or self.fold is not None

    @property
    def skips_fill(self) -> bool:
        """Whether the outputs of a row that are nothing but fill are known without their positions."""
        ends_at_edges = self.extension is Extension.FILL or self.fold is Fold.DROP
        return self.positions.is_affine and ends_at_edges and not self.is_widened

    @property
    def is_fixed_point(self) -> bool:
        return self.taps > 1 and not self.tap_dtype.is_float

    @property
    def tabulates_corners(self) -> bool:
        """Whether each tap of a footprint at the border has its own entry, rather than each tap of each axis."""
        return self.taps <= 2

    @property
    def border_entries(self) -> int:
        return int(self.taps**self.rank) if self.tabulates_corners else self.taps * self.rank

    @property
    def integer_bytes(self) -> int:
        """Of the tables for a footprint's zone and first offset, each entry's offset and flag, and a pair's flags."""
        return (2 + 2 * self.border_entries + 2 * self.loads_pairs) * TABLE_PITCH * self.offset_dtype.size

    @property
    def weight_bytes(self) -> int:
        """Of the tables for each axis: the taps' weights; then the fraction, or their slopes and the position's."""
        tables = 2 * self.taps + 1 if self.slopes else self.taps + self.keeps_fractions
        return self.rank * tables * TABLE_PITCH * self.tap_dtype.size


@frozen
class SampleSpec(Spec):
    footprints: FootprintSpec
    src_dtype: DType
    fetch: Fetch
    reduction: Reduction | None
    #: The type of the interpolated values on their way to the output.
    sample_dtype: DType
    #: The channels of a group if they are few, else 0.
    channels: int
    #: The vectors by which locating runs ahead of fetching in one loop, or 0 if each has a loop of its own.
    lead: int
    #: The outputs in a step over the ends of a row that are only fill.
    fill_step: int
    #: Whether samples go straight to the output. A stretch that ends within a vector may still go by scratch.
    stores_in_place: bool
    src_relayout: Relayout | None
    dst_relayout: Relayout | None
    output: OutputSpec

    def sample_pixels(self, pixels: int, isa: Isa) -> int:
        """The pixels of a scratch row that the kernel touches, for stretches of up to `pixels`.

        The steps across channels and those of the output stage are exact, however wide they are.
        """
        reaches = [max(pixels, self.fill_step)]
        if not self.fetch.is_exact:
            reaches.append(self.footprints.in_whole_vectors(pixels))
        for change in filter(None, (self.src_relayout, self.dst_relayout)):
            reaches.append(pixels + change.overrun(self.channels, self.sample_dtype, isa))
        return max(reaches)

    @property
    def skips_scratch(self) -> bool:
        return self.stores_in_place and self.fetch.is_exact
