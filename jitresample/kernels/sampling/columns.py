"""The fetch along the taps. It sums each output's rows as they lie in memory, and then the columns of all outputs."""

from collections.abc import Callable, Sequence

from ...specs.sampling.fetches import AlongTaps
from ...specs.sampling.kernel import Extension
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import where
from ..lang.shuffles import from_scalars, resized
from .blend import add_term
from .footprints import Footprint, Zone
from .pixels import load_columns

#: Loads a row of taps, given where it starts.
_Load = Callable[[Pointer], Value]


def sum_along_taps(footprint: Footprint, fetch: AlongTaps, plane: Pointer, fill: Value) -> Value:
    """One channel of a vector of outputs. `fill` is a scalar."""
    k, spec, piece = footprint.k, footprint.spec, fetch.piece
    sums = k.stack_array(spec.tap_dtype, spec.lanes * piece)
    for lane, output in footprint.outputs():
        if footprint.zone is Zone.INTERIOR:
            (first,) = output.addresses(plane, [0] * spec.rank)
            sums[Span(lane * piece, piece)] = _rows(output, spec.rank - 1, first, lambda row: row.load(piece), fill)
            continue
        offsets = [k.index(output.along(0, tap)[0]) for tap in range(spec.taps)]
        for are_adjacent in k.either(offsets[-1] - offsets[0] == spec.taps - 1):
            load = _loader(offsets, are_adjacent, piece)
            sums[Span(lane * piece, piece)] = _rows(output, spec.rank - 1, plane + offsets[0], load, fill)
    # Given the array's size, LLVM would load two outputs at once, and so wait for their stores to finish.
    stored = sums.opaque()
    columns = load_columns([stored + lane * piece for lane in range(spec.lanes)], spec.taps + spec.taps % 2)
    if footprint.meets_fill:
        columns = [_unless_outside(footprint.along(0, tap)[1], columns[tap], fill) for tap in range(spec.taps)]
    return _weighed(footprint, 0, columns[: spec.taps])


def _loader(offsets: Sequence[Value], are_adjacent: bool, piece: int) -> _Load:
    """It reads nothing but the taps."""
    if are_adjacent:
        return lambda row: resized(row.load(len(offsets)), piece)
    return lambda row: resized(from_scalars([row[offset - offsets[0]] for offset in offsets]), piece)


def _rows(output: Footprint, axis: int, first: Pointer, load: _Load, fill: Value) -> Value:
    """The weighted sum over the axes from y to `axis`."""
    spec, terms = output.spec, []
    if not axis:
        return convert(load(first), spec.tap_dtype)
    # Or LLVM would keep the address of every row, in more registers than there are.
    first = first.opaque()
    for tap in range(spec.taps):
        is_interior = output.zone is Zone.INTERIOR
        offset, is_inside = (output.strides[axis] * tap, None) if is_interior else output.along(axis, tap)
        term = _rows(output, axis - 1, first + offset, load, fill)
        # A fold drops a whole footprint, which the flags along x already tell.
        terms.append(_unless_outside(is_inside if spec.extension is Extension.FILL else None, term, fill))
    return _weighed(output, axis, terms)


def _unless_outside(is_inside: Value | None, value: Value, fill: Value) -> Value:
    return value if is_inside is None else where(is_inside, value, fill)


def _weighed(footprint: Footprint, axis: int, terms: Sequence[Value]) -> Value:
    # Adding to minus zero changes nothing, so LLVM drops it.
    total = footprint.k.constant(-0.0, terms[0].dtype, terms[0].lanes)
    for tap, term in enumerate(terms):
        total = add_term(footprint.spec, total, term, footprint.weight(axis, tap), footprint.may_vanish(tap))
    return total
