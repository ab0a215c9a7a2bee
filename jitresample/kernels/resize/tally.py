"""The weight of each label in one footprint, in a time that follows the taps however many labels there are."""

from ...model.dtypes import DType
from ...specs.resize.votes import VoteScratch
from ..lang import Kernel, Value
from ..lang.ops import maximum, minimum, where
from ..votes import least_tie

F64, S64, U64 = DType.F64, DType.S64, DType.U64
# 2^64 over the golden ratio, whose products spread any progression of labels evenly.
_SPREAD = 0x9E3779B97F4A7C15


class Tally:
    """A hash table that never has to be cleared: a place is taken if its entry exists and points back to it."""

    def __init__(self, k: Kernel, regions: VoteScratch[Value], place_bits: Value, dtype: DType) -> None:
        self._k, self._bits, self._entry_at = k, place_bits, k.scratch(regions.places.offset, S64)
        rows = [k.scratch(regions.entries.offset, S64) + each * regions.entries.pitch for each in range(3)]
        self._labels, self._totals, self._places = rows[0].cast(dtype), rows[1].cast(F64), rows[2]
        self._count, self._entry = k.variable(0), k.variable(0)
        # Neighbours mostly have one label, whose total then stays in a register.
        self._label, self._total = k.variable(k.constant(0, dtype)), k.variable(k.constant(0, F64))

    def add(self, label: Value, weight: Value) -> None:
        with self._k.when((label != self._label.get()) | (self._count.get() == 0), likely=False):
            self._find(label)
            self._label.set(label)
            self._total.set(self._totals[self._entry.get()])
        self._total.set(self._total.get() + weight)
        self._totals[self._entry.get()] = self._total.get()

    def _find(self, label: Value) -> None:
        k, count = self._k, self._count.get()
        place = k.variable(((label.cast(U64) * _SPREAD) >> (64 - self._bits).cast(U64)).cast(S64))

        def is_taken() -> Value:
            entry = self._entry_at[place.get()]
            exists = entry.cast(U64) < count.cast(U64)
            self._entry.set(where(exists, entry, 0))
            return exists & (self._places[self._entry.get()] == place.get())

        for _ in k.repeat_while(lambda: is_taken() & (self._labels[self._entry.get()] != label)):
            place.set((place.get() + 1) & ((k.index(1) << self._bits) - 1))
        with k.when(~is_taken()):
            self._entry_at[place.get()], self._places[count] = count, place.get()
            self._labels[count], self._totals[count] = label, 0
            self._entry.set(count)
            self._count.set(count + 1)

    def result(self) -> tuple[Value, Value]:
        """The winner, and the weight of all labels."""
        k, dtype = self._k, self._labels.dtype
        most, share = k.variable(k.constant(0, F64)), k.variable(k.constant(0, F64))
        for entry in k.nonempty_loop(0, self._count.get()):
            most.set(maximum(most.get(), self._totals[entry]))
            share.set(share.get() + self._totals[entry])
        enough, chosen = least_tie(most.get()), k.variable(k.constant(dtype.limits[1], dtype))
        for entry in k.nonempty_loop(0, self._count.get()):
            chosen.set(where(self._totals[entry] >= enough, minimum(chosen.get(), self._labels[entry]), chosen.get()))
        return chosen.get(), share.get()
