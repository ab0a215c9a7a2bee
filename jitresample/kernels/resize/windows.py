"""The window fetch: pieces of a row, whose taps a table shuffles into lanes."""

from collections.abc import Iterator, Sequence
from functools import partial

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.precision import FRACTION_BITS
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import ByteWindowFetch, Shuffle, WindowFetch
from ..lang import Kernel, Pointer, Value
from ..lang.ops import maximum, minimum, where
from ..lang.shuffles import concat, from_scalars, resized, segment_lanes, shuffle, split
from ..rows import SpacedRows
from .axes import Axis, Blended, Term
from .fetcher import Band, Columns, Fetcher
from .reducers import Totals


class Windows(Fetcher[WindowFetch]):
    def filter_band(self, band: Band) -> None:
        """Makes each bundle of outputs in all rows of the band, so that the bundle's tables are read once."""
        k, fetch, columns = self.k, self.fetch, self.columns
        width = Axis(k, columns.tables.width, fetch.axis, self.arithmetic)
        first_bundle = columns.first * columns.channels // fetch.outputs
        rows = _rows_of(band, fetch)
        sources = [(band.src.at(row) - columns.fetch_offset).opaque() for row in rows]
        for begin, end, dst in self._ranges(band):
            targets = [dst.at(row).opaque() for row in rows]
            for number in k.loop(begin, end):
                band.prefetch()
                bundle, x = _Bundle(width, fetch, columns, first_bundle + number), (number * fetch.outputs).opaque()
                for first in range(0, fetch.rows, fetch.together):
                    some = slice(first, first + fetch.together)
                    for outputs, target in zip(bundle.outputs(sources[some]), targets[some], strict=True):
                        _store_live_lanes(fetch, outputs, target + x)

    def written_through(self) -> Value | int:
        """Whole bundles. A store may overrun, so the end of the row is left to the output."""
        spec, outputs = self.arithmetic.spec, self.fetch.outputs
        if not spec.writes_through:
            return 0
        end = -(-max(self.fetch.lanes, spec.output.stepping.lanes) // spec.channels)
        return maximum(self.columns.pixels - end, 0) // outputs * outputs

    def _ranges(self, band: Band) -> Iterator[tuple[Value | int, Value, SpacedRows]]:
        """Ranges of bundles, and the rows that take each. A loop yields the two, so that the body is emitted once."""
        k, outputs, channels, through = self.k, self.fetch.outputs, self.columns.channels, band.through
        bundles = (self.columns.pixels * channels + outputs - 1) // outputs
        if not through:
            yield 0, bundles, band.dst
            return
        edge = k.index(self.written_through() * channels) // outputs
        for part in k.nonempty_loop(0, 2):
            is_through = part == 0
            first = Pointer.at(where(is_through, through.first.address, band.dst.first.address), through.first.dtype)
            rows = SpacedRows(first, where(is_through, through.pitch, band.dst.pitch))
            yield part * edge, where(is_through, edge, bundles), rows


class ByteWindows(Fetcher[ByteWindowFetch]):
    def filter_band(self, band: Band) -> None:
        k, fetch, columns, dtype = self.k, self.fetch, self.columns, self.arithmetic.spec.src_dtype
        width = Axis(k, columns.tables.width, fetch.axis, self.arithmetic)
        first_bundle = columns.first * columns.channels // fetch.outputs
        rows = _rows_of(band, fetch)
        sources, targets = [band.blended(row) for row in rows], [band.dst.at(row).opaque() for row in rows]
        upcoming = self._source_rows([band.blended(row + fetch.rows) for row in rows])
        for number in k.nonempty_loop(0, (columns.pixels * columns.channels + fetch.outputs - 1) // fetch.outputs):
            vector = _Vector(k, fetch, columns.tables, dtype, first_bundle + number)
            for row in upcoming:
                vector.prefetch(row)
            # All loads come before the stores, so that the rows can overlap.
            blends = [source.height.reduce(partial(self._taps, vector, source)) for source in sources]
            if not fetch.axis.picks:
                weights = k.table(width.arguments.weights, DType.S16) + (first_bundle + number) * fetch.lanes
                blends = [
                    width.reducer.add(None, split(each, fetch.lanes), weights.load(fetch.lanes)) for each in blends
                ]
            for outputs, target in zip(blends, targets, strict=True):
                _store_live_lanes(fetch, outputs, target + (number * fetch.outputs).opaque())

    def _source_rows(self, blends: Sequence[Blended]) -> list[Pointer]:
        spec = self.arithmetic.spec
        taps = range(1 if spec.height_last or spec.height.picks else 2)
        return [_row(each, each.height.start + tap * each.source.view.strides.h) for each in blends for tap in taps]

    def _taps(self, vector: "_Vector", src: Blended, offset: Value) -> Value:
        """In one source row: the first tap of each lane, and then any second."""
        pairs = vector.taps(vector.load(_row(src, offset)))
        return concat([self.k.target.scale_bytes(pairs, tap, FRACTION_BITS) for tap in range(1 + self.fetch.shared)])


def _rows_of(band: Band, fetch: WindowFetch) -> list[Value]:
    """The numbers of the rows that are made at once. A short band repeats its last row."""
    return [minimum(band.rows - 1, row) if row else band.rows.k.index(0) for row in range(fetch.rows)]


def _row(src: Blended, offset: Value) -> Pointer:
    return (src.source.first + (src.depth.start + offset)).opaque()


class _Bundle:
    """The tables of the outputs that a window fetch makes at once. Its lists of vectors go row by row, `fold` each."""

    def __init__(self, width: Axis, fetch: WindowFetch, columns: Columns, number: Value) -> None:
        k, dtype, lanes, fold = width.k, width.arithmetic.row_dtype, fetch.lanes, fetch.fold
        self._width, self._fetch = width, fetch
        self._vectors = [_Vector(k, fetch, columns.tables, dtype, number * fold + each) for each in range(fold)]
        if not fetch.axis.picks:
            table = k.table(width.arguments.weights, dtype) + number * width.terms * (fold * lanes)
            self._weights = width.per_term(partial(self._load_weights, table))
            self._advance = fold * columns.pitch

    def outputs(self, rows: Sequence[Pointer]) -> list[Value]:
        if self._fetch.axis.picks:
            return [vector.taps(vector.load(row)) for row in rows for vector in self._vectors]
        reducer, fold = self._width.reducer, self._fetch.fold
        shared = self._windows(rows, 0) if self._fetch.shared else []
        # Two taps that are not paired within a vector are a lerp's, whose only term takes a vector for each.
        later = range(1, 1 if reducer.pairs_taps else reducer.taps_per_term)

        def add(totals: Totals | None, term: Term) -> Totals:
            so_far: Sequence[Value | None] = totals or [None] * (fold * len(rows))
            taps = zip(*[self._taps(rows, shared, each) for each in (term, *later)], strict=True)
            return list(map(reducer.add, so_far, taps, self._weights(term) * len(rows)))

        totals = self._width.accumulate(add)
        return [reducer.finish(totals[first : first + fold]) for first in range(0, len(totals), fold)]

    def _load_weights(self, table: Pointer, term: Term) -> list[Value]:
        fold, lanes = self._fetch.fold, self._fetch.lanes
        return [(table + (term * fold + each) * lanes).load(lanes) for each in range(fold)]

    def _windows(self, rows: Sequence[Pointer], term: Term) -> list[Value]:
        moved = [row + term * self._advance for row in rows]
        moved = [row.opaque() for row in moved] if isinstance(term, Value) else moved
        return [vector.load(row) for row in moved for vector in self._vectors]

    def _taps(self, rows: Sequence[Pointer], shared: list[Value], term: Term) -> list[Value]:
        pairs = zip(self._vectors * len(rows), shared or self._windows(rows, term), strict=True)
        return [vector.taps(window, term * self._advance if shared else 0) for vector, window in pairs]


class _Vector:
    """The offsets and the shuffle of one vector of a bundle."""

    def __init__(self, k: Kernel, fetch: WindowFetch, tables: RowArguments[Value], dtype: DType, number: Value) -> None:
        self._k, self._fetch, self._dtype = k, fetch, dtype
        pieces, unsigned = fetch.lanes // fetch.piece, DType.integer(dtype.size, signed=False)
        entries = fetch.lanes * (2 if isinstance(fetch, ByteWindowFetch) else 1)
        self._offsets = [k.table(tables.offsets, DType.S64)[number * pieces + piece] for piece in range(pieces)]
        if fetch.shuffle is not Shuffle.NONE:
            self._picks = (k.table(tables.picks, unsigned) + number * entries).load(entries)
        if isinstance(fetch, ByteWindowFetch):
            self._picks = k.target.order_byte_pairs(self._picks)

    def prefetch(self, row: Pointer) -> None:
        """About the lines that `load` would read. Those between far pieces are left to the hardware."""
        for line in range(0, self._fetch.window * self._dtype.size, CACHE_LINE):
            ((row + self._offsets[0]).cast(DType.U8) + line).prefetch()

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
