"""Lets a resize take its axes in the order that they have in memory, with the bytes of the caller's order."""

from collections.abc import Sequence

from ...model import maths
from ...model.dtypes import DType
from ...model.geometry import Axis
from ...model.precision import most_bits, precisions
from ...model.rules import Rule
from ...specs.resize.reducers import Reduction
from .request import Arithmetic
from .taps import axis_taps, identity
from .weights import choose_precision


def turn(
    rules: Sequence[Rule],
    sizes: Sequence[Axis],
    src: DType,
    dst: DType,
    arithmetic: Arithmetic,
    order: tuple[int, ...],
) -> tuple[tuple[int, ...], Arithmetic] | None:
    """An order of the axes that ends as `order` does, and its arithmetic. None if no such order keeps the bytes.

    The engine blends the height, the depth and the width, or else the depth, the width and the height. The width has to
    be the finest axis, but the other two may take either part.
    """
    rank, finest = len(sizes), order[-1]
    if finest == rank - 1:
        return tuple(range(rank)), arithmetic
    picks, averages = all(rule.picks for rule in rules), any(rule.averages for rule in rules)
    fastest = arithmetic.precision or precisions(src, dst, averages)[0]
    if picks or arithmetic.reduction is not Reduction.SUM or fastest.is_plain:
        # Output rows share the work on a source row only along the height.
        outer = sorted(order[:-1], key=lambda axis: max(sizes[axis].size_out / sizes[axis].size_in, 1))
        return (*outer, finest), arithmetic
    tables = list(map(axis_taps, rules, sizes))
    axes = [*[identity(1)] * (3 - rank), *tables]
    height_last = arithmetic.has_height_last(*axes)
    precision = arithmetic.precision or choose_precision(src, dst, axes, height_last)
    # Only the height, as the first pass, can have the finer weights of a wide filter.
    if any(most_bits(maths, axis.taps, True) != most_bits(maths, axis.taps, False) for axis in tables):
        return None
    passes = [each - (3 - rank) for each in ((0, 2, 1) if height_last else (1, 0, 2)) if each >= 3 - rank]
    others = [each for each in passes if each != finest]
    before = [each for each in passes[: passes.index(finest)] if not tables[each].picks]
    after = [each for each in passes[passes.index(finest) + 1 :] if not tables[each].picks]
    if tables[finest].picks or not after:
        return (*others[::-1], finest), arithmetic._replace(precision=precision, height_last=False)
    if len(after) > 1 or len(before) > 1 or not tables[after[0]].ascends:
        return None
    depth = [each for each in others if each != after[0]]
    return (*depth, after[0], finest), arithmetic._replace(precision=precision, height_last=True)
