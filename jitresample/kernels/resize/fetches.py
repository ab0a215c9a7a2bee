"""The pass along a row: one function for each way to fetch the taps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import ChannelFetch, CopyFetch, Fetch, Shuffle, StridedFetch, WindowFetch
from ...specs.resize.reducers import Blend
from ..lang import Kernel, Pointer, Span, Value, Variable
from ..lang.ops import minimum, where
from ..lang.shuffles import concat, from_scalars, resized, segment_lanes, shuffle, split
from ..tensors import Row
from .arithmetic import Arithmetic, Fixed, Totals
from .axes import Axis

Selection = Callable[[Value], Value]


class Columns(NamedTuple):
    """The part of each row that a pass makes."""

    first: Value
    pixels: Value
    channels: Value | int
    #: The place of the first element that the source row holds, in the whole row that the tables count in.
    fetch_offset: Value
    #: From one pixel of that row to the next.
    pitch: Value
    tables: RowArguments[Value]

    def row_at(self, first: Pointer) -> Callable[[Value], Row]:
        """The source row that lies at `first`, as `pixels_by_channels` takes it."""
        whole = first - self.fetch_offset
        return lambda element: (whole + element).__getitem__


class Rows(NamedTuple):
    """Evenly spaced rows."""

    first: Pointer
    pitch: Value

    def at(self, row: Value | int) -> Pointer:
        return self.first + row * self.pitch


class Band(NamedTuple):
    """Rows to filter, and where each result goes. Both have room after them, so loads and stores may overrun."""

    rows: Value
    src: Callable[[Value], Pointer]
    dst: Rows
    #: This pass leaves the bus idle, so each step prefetches some lines of the source rows that are needed next.
    upcoming: Pointer
    prefetches: int
    step_bytes: Value
    #: For a window fetch that writes through: the output rows, and the elements, in whole bundles, that they take.
    through: tuple[Rows, Value] | None = None


def filter_band(k: Kernel, fetch: Fetch, arithmetic: Arithmetic, columns: Columns, band: Band) -> None:
    if isinstance(fetch, WindowFetch):
        _filter_windows(k, fetch, arithmetic, columns, band)
        return
    upcoming = k.variable(band.upcoming.address)
    for row in k.nonempty_loop(0, band.rows):
        src, dst = band.src(row), band.dst.at(row)
        if isinstance(fetch, ChannelFetch):
            for pixel, channels in pixels_by_channels(k, fetch, arithmetic, columns, columns.row_at(src)):
                target = (dst + pixel * columns.channels).opaque()
                for c in k.vectors(columns.channels, fetch.stepping):
                    _prefetch(upcoming, band)
                    target[c] = channels(c)
        else:
            assert isinstance(fetch, CopyFetch)
            for x in k.nonempty_loop(0, columns.pixels * columns.channels, fetch.lanes):
                dst[Span(x, fetch.lanes)] = src[Span(x, fetch.lanes)]


def _prefetch(address: Variable, band: Band) -> None:
    for line in range(band.prefetches):
        (Pointer.at(address.get(), DType.U8) + line * CACHE_LINE).prefetch()
    address.set(address.get() + band.step_bytes)


def pixels_by_channels(
    k: Kernel, fetch: ChannelFetch, arithmetic: Arithmetic, columns: Columns, src: Callable[[Value], Row]
) -> Iterator[tuple[Value, Row]]:
    """Yields each output pixel's number and its channels. `src(element)` is the source row from that element on."""
    width, pitch = Axis(k, columns.tables.width, fetch.axis, arithmetic), columns.pitch
    for pixel in k.nonempty_loop(0, columns.pixels):
        blend = width.footprint(columns.first + pixel, pitch)
        yield pixel, lambda c: blend(lambda tap: src(tap)(c))  # noqa: B023


def strided_row(
    k: Kernel, fetch: StridedFetch, arithmetic: Arithmetic, columns: Columns, src: Callable[[Selection], Row]
) -> Row:
    """`src(select)` is the blend of source rows, from each of which `select` first takes what it wants."""
    channels = columns.channels
    assert isinstance(channels, int)
    stride, blend = fetch.stride, Axis(k, columns.tables.width, fetch.axis, arithmetic).of_taps(k.index(0))

    def cut_from_words(tap: int, samples: Value) -> Value:
        word, sample = (DType.integer(samples.dtype.size * each, signed=False) for each in (stride, 1))
        return (samples.bitcast(word) >> tap * sample.bits).cast(sample).bitcast(samples.dtype)

    def taps(x: Span) -> list[Value]:
        if fetch.in_words:
            return [src(partial(cut_from_words, tap))(x * stride) for tap in fetch.taps]
        row = src(lambda samples: samples)(x * stride)
        firsts = [lane // channels * stride * channels + lane % channels for lane in range(x.lanes)]
        return [shuffle(row, [first + tap * channels for first in firsts]) for tap in fetch.taps]

    return lambda x: blend(taps(x))


def _filter_windows(k: Kernel, fetch: WindowFetch, arithmetic: Arithmetic, columns: Columns, band: Band) -> None:
    """Makes each bundle of outputs in all rows of the band, so that the bundle's tables are read once."""
    width = Axis(k, columns.tables.width, fetch.axis, arithmetic)
    first_bundle = columns.first * columns.channels // fetch.outputs
    bundles = (columns.pixels * columns.channels + fetch.outputs - 1) // fetch.outputs
    # A short band repeats its last row.
    rows = [minimum(band.rows - 1, row) if row else k.index(0) for row in range(fetch.rows)]
    sources = [(band.src(row) - columns.fetch_offset).opaque() for row in rows]
    upcoming = k.variable(band.upcoming.address)
    for begin, end, dst in _parts(k, band, bundles, fetch.outputs):
        targets = [dst.at(row).opaque() for row in rows]
        for bundle in k.loop(begin, end):
            _prefetch(upcoming, band)
            outputs_of, x = _bundle(width, fetch, columns, first_bundle + bundle), (bundle * fetch.outputs).opaque()
            for first in range(0, fetch.rows, fetch.together):
                some = slice(first, first + fetch.together)
                for outputs, target in zip(outputs_of(sources[some]), targets[some], strict=True):
                    _store_live_lanes(fetch, outputs, target + x)


def _parts(k: Kernel, band: Band, bundles: Value, outputs: int) -> Iterator[tuple[Value | int, Value, Rows]]:
    """Ranges of bundles, and the rows that take each. A loop yields the two, so that the body is emitted once."""
    if not band.through:
        yield 0, bundles, band.dst
        return
    rows, count = band.through
    for part in k.nonempty_loop(0, 2):
        is_through, edge = part == 0, count // outputs
        first = Pointer.at(where(is_through, rows.first.address, band.dst.first.address), rows.first.dtype)
        yield part * edge, where(is_through, edge, bundles), Rows(first, where(is_through, rows.pitch, band.dst.pitch))


def _bundle(width: Axis, fetch: WindowFetch, columns: Columns, bundle: Value) -> Callable[[list[Pointer]], list[Value]]:
    """Reads the tables of one bundle of outputs, and returns what computes them from each of some rows."""
    k, arithmetic, lanes, fold = width.k, width.arithmetic, fetch.lanes, fetch.fold
    vectors = [_Vector(k, fetch, columns.tables, arithmetic.row_dtype, bundle * fold + each) for each in range(fold)]
    if fetch.axis.blend is Blend.PICK:
        return lambda rows: [vectors[0].taps(vectors[0].load(row)) for row in rows]
    table = k.table(width.arguments.weights, arithmetic.row_dtype) + bundle * width.terms * (fold * lanes)
    weights = width.per_term(lambda term: [(table + (term * fold + each) * lanes).load(lanes) for each in range(fold)])
    advance = fold * columns.pitch

    def outputs(rows: list[Pointer]) -> list[Value]:
        # Lists of vectors hold the `fold` of the first row, then those of the next.
        def windows(term: Value | int) -> list[Value]:
            moved = [row + term * advance for row in rows]
            moved = [row.opaque() for row in moved] if isinstance(term, Value) else moved
            return [vector.load(row) for row in moved for vector in vectors]

        shared = windows(0) if fetch.shared else []

        def taps(term: Value | int) -> list[Value]:
            pairs = zip(vectors * len(rows), shared or windows(term), strict=True)
            return [vector.taps(window, term * advance if shared else 0) for vector, window in pairs]

        if fetch.axis.blend is Blend.LERP:
            assert isinstance(arithmetic, Fixed)
            return list(map(arithmetic.lerp, taps(0), taps(1), weights(0) * len(rows)))

        def add(totals: Totals | None, term: Value | int) -> Totals:
            so_far: Sequence[Value | None] = totals or [None] * (fold * len(rows))
            return list(map(arithmetic.add_lanes, so_far, taps(term), weights(term) * len(rows)))

        totals, bits = width.accumulate(add), width.arguments.weight_bits
        return [arithmetic.finish_lanes(totals[first : first + fold], bits) for first in range(0, len(totals), fold)]

    return outputs


class _Vector:
    """The offsets and the shuffle of one vector of a bundle."""

    def __init__(self, k: Kernel, fetch: WindowFetch, tables: RowArguments[Value], dtype: DType, number: Value) -> None:
        self._k, self._fetch, self._dtype = k, fetch, dtype
        pieces, unsigned = fetch.lanes // fetch.piece, DType.integer(dtype.size, signed=False)
        self._offsets = [k.table(tables.offsets, DType.S64)[number * pieces + piece] for piece in range(pieces)]
        if fetch.shuffle is not Shuffle.NONE:
            self._picks = (k.table(tables.picks, unsigned) + number * fetch.lanes).load(fetch.lanes)

    def load(self, row: Pointer) -> Value:
        """The pieces, side by side."""
        size = self._fetch.window * self._dtype.size
        if size >= SEGMENT_BYTES:
            return concat([(row + offset).load(self._fetch.window) for offset in self._offsets])
        whole = DType.integer(size, signed=False)
        return from_scalars([(row + offset).cast(whole).load() for offset in self._offsets]).bitcast(self._dtype)

    def taps(self, pieces: Value, further: Value | int = 0) -> Value:
        """Each lane's tap, or the one `further` elements on."""
        k, dtype = self._k, self._dtype
        if self._fetch.shuffle is Shuffle.NONE:
            return pieces
        if self._fetch.shuffle is Shuffle.WIDE:
            return k.target.permute(pieces, self._picks + k.index(further).cast(self._picks.dtype))
        picks = self._picks.bitcast(DType.U8) + k.index(further * dtype.size).cast(DType.U8)
        return k.target.shuffle_bytes(pieces.bitcast(DType.U8), picks).bitcast(dtype)


def _store_live_lanes(fetch: WindowFetch, outputs: Value, dst: Pointer) -> None:
    """Closes the gaps of dead lanes. A store for each segment beats a permute across them, unless they are many."""
    room, isa = fetch.piece // fetch.fold, outputs.k.isa
    at_once = fetch.live == room or (outputs.nbytes > 2 * SEGMENT_BYTES and outputs.dtype.size in isa.permute_sizes)
    part = fetch.lanes if at_once else max(segment_lanes(outputs), room)
    live = [lane for lane in range(part) if lane % room < fetch.live]
    padded = [*live, *range(len(live), part)]
    closed = shuffle(outputs, [first + lane for first in range(0, fetch.lanes, part) for lane in padded])
    for index, lanes in enumerate(split(closed, part)):
        (dst + index * len(live)).store(resized(lanes, 1 << (len(live) - 1).bit_length()))
