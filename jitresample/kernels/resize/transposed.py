"""The transposed fetch: a vector is one term's taps in all rows of the band, so its weights are broadcast.

    band -> transpose -> columns -> reduce -> a stretch of results -> transpose -> ring

A lane is a word: one element, or the two of a term in fixed point. These are adjacent pixels, the first of them even.
"""

from collections.abc import Iterator, Sequence

from ...model.dtypes import DType
from ...specs.resize.fetches import TransposedFetch
from ..lang import Pointer, Value
from ..lang.ops import where
from ..lang.shuffles import concat, shuffle, split, transpose_squares
from ..rows import SpacedRows
from .axes import Axis, Term
from .fetcher import Band, Fetcher
from .reducers import Totals


class Transposed(Fetcher[TransposedFetch]):
    def filter_band(self, band: Band) -> None:
        k, fetch, columns = self.k, self.fetch, self.columns
        width = Axis(k, columns.tables.width, fetch.axis, self.arithmetic)
        results, first_column = band.spare, band.spare + fetch.stretch * self._pixel
        # The columns hold the source pixels from `origin` to `end`.
        origin, end = (k.variable(self._start(width, columns.first)) for _ in range(2))
        for x in k.nonempty_loop(0, columns.pixels, fetch.stretch):
            first = columns.first + x
            # Starting afresh repeats a few columns, and keeps them all in the L1 cache.
            is_full, lowest = end.get() - origin.get() > fetch.kept_pixels, self._start(width, first)
            for bound in origin, end:
                bound.set(where(is_full, lowest, bound.get()))
            whole = first_column - origin.get() * self._pixel
            needed = self._start(width, first + (fetch.stretch - 1)) + width.terms * fetch.per_word
            for pixel in k.loop(end.get(), needed, fetch.intake):
                self._to_columns(band, pixel, whole + pixel * self._pixel)
                end.set(pixel + fetch.intake)
            for pixel in k.nonempty_loop(0, fetch.stretch, fetch.together):
                band.prefetch()
                self._reduce(width, first + pixel, whole, results + pixel * self._pixel)
            self._to_rows(band, x, results)

    @property
    def _pixel(self) -> int:
        """The elements of one pixel in all rows."""
        return len(self.fetch.places) * self.fetch.rows

    @property
    def _lanes(self) -> int:
        """The elements of a column."""
        return self.fetch.rows * self.fetch.per_word

    def _start(self, width: Axis, output: Value) -> Value:
        return width.start(output) & -self.fetch.per_word

    def _rows(self, first: Pointer, pitch: Value | int) -> Iterator[list[Pointer]]:
        """For each vector of a square, the rows that it has a part of. Stepping spares a register for each row."""
        for _ in range(self.fetch.side):
            yield [first + each * pitch for each in range(0, self.fetch.rows, self.fetch.side)]
            first = (first + pitch).opaque()

    def _transposed(self, vectors: Sequence[Value]) -> list[Value]:
        dtype = vectors[0].dtype
        word = DType.S32 if dtype.size < 4 else dtype
        return [each.bitcast(dtype) for each in transpose_squares([each.bitcast(word) for each in vectors])]

    def _to_columns(self, band: Band, pixel: Value, target: Pointer) -> None:
        fetch, per_word, lowest = self.fetch, self.fetch.per_word, min(self.fetch.places)
        src = band.src
        assert isinstance(src, SpacedRows)
        first = src.first + (pixel * fetch.pitch + lowest - self.columns.fetch_offset)
        words: list[Value] = []
        held = 4 if fetch.of_bytes else per_word

        def word(element: int) -> Value:
            """Squares are transposed as they are needed, so that few are held at once."""
            while element >= len(words) * held:
                rows = self._rows((first + len(words) * held).opaque(), src.pitch)
                words.extend(self._transposed([concat([row.load(fetch.side * held) for row in each]) for each in rows]))
            return words[element // held]

        for term in range(fetch.intake // per_word):
            for channel, place in enumerate(fetch.places):
                element = term * per_word * fetch.pitch + place - lowest
                column = word(element)
                if per_word == 2:
                    column = _paired(column, element % 2, word(element + fetch.pitch), (element + fetch.pitch) % 2)
                elif fetch.of_bytes:
                    column = (column.bitcast(target.dtype) >> element % held * 8) & 0xFF
                (target + (term * len(fetch.places) + channel) * self._lanes).store(column)

    def _reduce(self, width: Axis, first: Value, whole: Pointer, target: Pointer) -> None:
        fetch, reducer, lanes = self.fetch, width.reducer, self._lanes
        outputs = [first + each for each in range(fetch.together)]
        starts = [(whole + self._start(width, output) * self._pixel).opaque() for output in outputs]
        tables = [width.weights(output).opaque() for output in outputs]

        def add(totals: Totals | None, term: Term) -> Totals:
            so_far, sums = iter(totals or []), []
            for start, table in zip(starts, tables, strict=True):
                weight = table[term].splat(fetch.rows).bitcast(whole.dtype)
                for channel in range(len(fetch.places)):
                    taps = (start + term * (fetch.per_word * self._pixel) + channel * lanes).load(lanes)
                    sums.append(reducer.add(next(so_far, None), [taps], weight))
            return sums

        totals = width.accumulate(add)
        for each in range(0, len(totals), fetch.per_word):
            result = reducer.finish(totals[each : each + fetch.per_word])
            (target + each * fetch.rows).store(_in_words(result) if fetch.per_word == 2 else result)

    def _to_rows(self, band: Band, x: Value, results: Pointer) -> None:
        fetch, channels, lanes = self.fetch, len(self.fetch.places), self._lanes
        for first in self.k.nonempty_loop(0, fetch.stretch * channels, fetch.stretch):
            square = [(results + first * fetch.rows + each * lanes).load(lanes) for each in range(fetch.side)]
            rows = self._rows(band.dst.first + (x * channels + first), band.dst.pitch)
            for vector, its_rows in zip(self._transposed(square), rows, strict=True):
                for part, row in zip(split(vector, fetch.stretch), its_rows, strict=True):
                    row.store(part)


def _paired(a: Value, half_of_a: int, b: Value, half_of_b: int) -> Value:
    """Words of one half of each word of `a`, and one of `b`."""
    low = (a.bitcast(DType.U32) >> 16).bitcast(a.dtype) if half_of_a else a
    high = b if half_of_b else (b.bitcast(DType.U32) << 16).bitcast(b.dtype)
    return a if a is b else shuffle(low, [lane + lane % 2 * a.lanes for lane in range(a.lanes)], high)


def _in_words(packed: Value) -> Value:
    """The result of a `pack`, with each lane of its first operand beside that of its second."""
    return shuffle(packed, [lane & ~7 | lane % 8 // 2 | lane % 2 * 4 for lane in range(packed.lanes)])
