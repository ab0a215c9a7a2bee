"""The options of a resize that say what becomes of its samples, and the runs of the engine that they ask for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..model.dtypes import DType, working_float
from ..model.errors import Unsupported
from ..model.filters import ANTIALIAS_CUBIC_A, DEFAULT_CUBIC_A
from ..model.geometry import Axis
from ..model.holes import Holes, parse_holes
from ..model.options import FILTERS, Algorithm, Coordinates, Edge, Rounding
from ..model.parsing import flag, invalid, is_sequence, number, option, sequence
from ..model.post_ops import PostOp, has_sum
from ..model.precision import Precision, precisions
from ..model.rules import AxisRule, SplineRule
from ..pd.output import PLAIN, Ending
from ..pd.resize.request import FASTEST, Arithmetic
from ..specs.resize.holes import Holed, Nodata
from ..specs.resize.reducers import Reduction

if TYPE_CHECKING:
    from ..model.prefilter import Prefilter

# Further out, a cubic is no interpolation any more. Integer kernels count on the gain that this bounds.
_CUBIC_A_RANGE = (-3.0, 1.0)
#: These take the samples that `area` gives weight.
_REDUCTIONS = {Algorithm.MODE: Reduction.VOTE, Algorithm.MIN: Reduction.MIN, Algorithm.MAX: Reduction.MAX}
_WITH_NEGATIVE_WEIGHTS = (Algorithm.CUBIC, Algorithm.LANCZOS)
# A vote has no order of passes, and no rounding that shows.
_VOTE = Arithmetic(Precision.CARRIED, height_last=False, reduction=Reduction.VOTE)


def parse_rule(
    algorithm: object,
    coordinates: object = "half_pixel",
    rounding: object = None,
    antialias: object = False,
    cubic_a: object = None,
    edge: object = None,
) -> AxisRule:
    """The options that shape the tables of one of `FILTERS`, with their defaults filled in."""
    antialias, coordinates = flag("antialias", antialias), option("coordinates", coordinates, Coordinates)
    if rounding is None:
        rounding = Rounding.FLOOR if coordinates is Coordinates.ASYMMETRIC else Rounding.HALF_UP
    if cubic_a is None:
        cubic_a = ANTIALIAS_CUBIC_A if antialias else DEFAULT_CUBIC_A
    if edge is None:
        edge = Edge.RENORMALIZE if antialias else Edge.CLAMP
    rule = AxisRule(
        option("algorithm", algorithm, Algorithm),
        coordinates,
        option("rounding", rounding, Rounding),
        antialias,
        number("cubic_a", cubic_a),
        option("edge", edge, Edge),
    )
    if rule.algorithm not in FILTERS:
        raise Unsupported(f"algorithm must be one of {', '.join(FILTERS)} here; got {rule.algorithm}")
    if not _CUBIC_A_RANGE[0] <= rule.cubic_a <= _CUBIC_A_RANGE[1]:
        raise invalid("cubic_a", cubic_a, "between {} and {}".format(*_CUBIC_A_RANGE))
    if rule.algorithm is Algorithm.CUBIC and rule.cubic_a > 0 and rule.edge is Edge.RENORMALIZE:
        raise invalid("cubic_a", cubic_a, "at most 0 with edge='renormalize', or the weights at an edge can sum to 0")
    widens = rule.algorithm is Algorithm.AREA or (antialias and rule.algorithm is not Algorithm.NEAREST)
    if widens and coordinates is not Coordinates.HALF_PIXEL:
        raise invalid("coordinates", coordinates.value, "half_pixel with area, mode, min, max or antialias")
    return rule


def parse_algorithms(given: object, rank: int) -> tuple[Algorithm, ...]:
    """One for each axis."""
    if not is_sequence(given):
        return (option("algorithm", given, Algorithm),) * rank
    allowed = f"one name, or one per resampled axis ({rank})"
    if len(names := sequence("algorithm", given, allowed, rank)) != rank:
        raise invalid("algorithm", given, allowed)
    return tuple([option("each of algorithm", name, Algorithm) for name in names])


def _rule_of(algorithm: Algorithm, **options: object) -> AxisRule:
    if algorithm is not Algorithm.BSPLINE:
        return parse_rule(Algorithm.AREA if algorithm in _REDUCTIONS else algorithm, **options)
    rule = parse_rule(Algorithm.LINEAR, **options)
    if rule.antialias or rule.edge is Edge.RENORMALIZE:
        raise Unsupported("bspline interpolates and reflects at the edges, so it takes no antialias and no renormalize")
    return SplineRule(**vars(replace(rule, algorithm=algorithm)))


def _reduction_of(algorithms: Sequence[Algorithm], labels: bool) -> Reduction:
    """Reductions of different kinds would depend on the order of the axes."""
    filtering = set(algorithms) - {Algorithm.NEAREST}
    if labels or Algorithm.MODE in filtering:
        if others := filtering - {Algorithm.LINEAR, Algorithm.AREA, Algorithm.MODE}:
            raise Unsupported(f"labels take nearest, linear, area and mode; got algorithm {min(others)}")
        return Reduction.VOTE
    reductions = {_REDUCTIONS.get(each, Reduction.SUM) for each in filtering}
    if len(reductions) > 1:
        raise Unsupported(f"min and max go only with nearest on the other axes; got algorithm {tuple(algorithms)}")
    return reductions.pop() if reductions else Reduction.SUM


class Step(NamedTuple):
    """One run of the engine."""

    rules: tuple[AxisRule, ...]
    arithmetic: Arithmetic
    ending: Ending


class Filtering(NamedTuple):
    algorithms: tuple[Algorithm, ...]
    #: One for each axis.
    rules: tuple[AxisRule, ...]
    reduction: Reduction
    holes: Holes | None
    #: That of the source, and that to which the results are rounded.
    src: DType
    dst: DType
    post_ops: tuple[PostOp, ...]
    ending: Ending

    @staticmethod
    def parse(
        algorithm: object,
        rank: int,
        src: DType,
        dst: DType,
        post_ops: tuple[PostOp, ...],
        ending: Ending,
        names: tuple[str, str] = ("src", "dst"),
        *,
        labels: object = False,
        nodata: object = None,
        min_valid: object = None,
        masked: bool = False,
        **options: object,
    ) -> "Filtering":
        """`names` is what errors call the two arrays, and `options` are those of `parse_rule`."""
        algorithms, dst = parse_algorithms(algorithm, rank), ending.sink.dtype or dst
        reduction = _reduction_of(algorithms, flag("labels", labels))
        holes = parse_holes(nodata, min_valid, src, dst, masked)
        rules = tuple([_rule_of(each, **options) for each in algorithms])
        filtering = Filtering(algorithms, rules, reduction, holes, src, dst, post_ops, ending)
        filtering._check_types(names)
        if holes:
            filtering._check_holes(names[0])
        return filtering

    def _check_types(self, names: tuple[str, str]) -> None:
        if self.reduction is Reduction.VOTE and self.src.is_float:
            raise Unsupported(
                f"labels and mode need an integer or bool type; {names[0]} has dtype {self.src}, so convert it"
            )
        if self.reduction is Reduction.VOTE and self.ending != PLAIN:
            raise Unsupported("labels and mode cannot go with reduce or threshold")
        for name, dtype in zip(names, (self.src, self.dst), strict=True):
            if dtype.is_label and self.reduction is Reduction.SUM and not self._picks:
                got = ", ".join(dict.fromkeys(self.algorithms))
                raise Unsupported(
                    f"{name} has dtype {dtype}, which only nearest, min, max, mode and labels=True take; "
                    f"got algorithm {got}"
                )

    def _check_holes(self, name: str) -> None:
        obstacles = {
            "bspline, whose prefilter would spread them": Algorithm.BSPLINE in self.algorithms,
            "reduce or threshold": self.ending != PLAIN,
            "a Sum post-op": has_sum(self.post_ops),
            f"min or max of {self.src}": self.src.is_wider_than_f64 and self._is_extreme,
        }
        if obstacle := next((what for what, is_there in obstacles.items() if is_there), None):
            raise Unsupported(f"nodata, or a mask on {name}, cannot go with {obstacle}")

    @property
    def _picks(self) -> bool:
        return all(rule.picks for rule in self.rules)

    @property
    def _is_extreme(self) -> bool:
        return self.reduction in (Reduction.MIN, Reduction.MAX)

    @property
    def _makes_bytes_of_bytes(self) -> bool:
        """Such results are the same on every ISA."""
        return self.src.is_byte and not self.dst.is_float

    @property
    def coefficient_dtype(self) -> DType | None:
        """For a B-spline, which weighs coefficients in place of the source."""
        return working_float(self.src, self.dst) if Algorithm.BSPLINE in self.algorithms else None

    @property
    def prefilter(self) -> "Prefilter":
        # Other resizes need not import it.
        from ..model.prefilter import of_resize

        return of_resize(self.coefficient_dtype)

    def prefiltered(self, axes: Sequence[Axis]) -> tuple[int, ...]:
        """The numbers of the axes along which the coefficients differ from the samples."""
        pairs = enumerate(zip(self.algorithms, axes, strict=True))
        return tuple([at for at, (each, axis) in pairs if each is Algorithm.BSPLINE and not axis.is_unchanged])

    def steps(self) -> list[Step]:
        """Each reads the source, or its coefficients, and writes the destination."""
        holes = self.holes
        if holes and (holes.masked or self.post_ops or not self._picks):
            return self._steps_with_holes(holes)
        return [Step(self.rules, self._arithmetic(), self.ending)]

    def _arithmetic(self) -> Arithmetic:
        if self._picks:
            return FASTEST
        if self.reduction is Reduction.VOTE:
            return _VOTE
        if self._is_extreme:
            exact = Precision.CARRIED if self.src.is_wider_than_f64 else _precision_of(self.src)
            return Arithmetic(exact, reduction=self.reduction, masks_zeros=True)
        precision = Precision.SETTLED if self.coefficient_dtype and self._makes_bytes_of_bytes else None
        if len({rule.averages for rule in self.rules}) == 1:
            return Arithmetic(precision)
        # Nothing may depend on whether the axes that average happen to keep their size.
        fast, _ = precisions(self.coefficient_dtype or self.src, self.dst, averages=True)
        return FASTEST if fast is Precision.FIXED else Arithmetic(precision or fast, masks_zeros=True)

    def _steps_with_holes(self, holes: Holes) -> list[Step]:
        nodata = Nodata.NONE if holes.nodata is None else Nodata.NAN if math.isnan(holes.nodata) else Nodata.EQUAL
        votes = self.reduction is Reduction.VOTE or (self._picks and self.src.is_wider_than_f64)
        # Float32 would miss a hole of little weight where none is allowed.
        is_precise = votes or (not self._picks and (self._makes_bytes_of_bytes or holes.min_valid == 1))
        precision = Precision.F64 if is_precise else _precision_of(self.src, self.dst)
        ending = Ending(constants=(holes.filling, holes.least_share(precision.row_dtype(self.src))))
        arithmetic = _VOTE if votes else Arithmetic(precision, reduction=self.reduction)
        arithmetic = arithmetic._replace(source_stage=Holed(nodata, holes.masked))
        linear = [
            replace(rule, algorithm=Algorithm.LINEAR) if rule.algorithm in _WITH_NEGATIVE_WEIGHTS else rule
            for rule in self.rules
        ]
        # A sample without weight must reach no mean, as without holes.
        masks_zeros = self._is_extreme or (self.src.is_float and any(rule.averages for rule in linear))
        first = Step(tuple(linear), arithmetic._replace(masks_zeros=masks_zeros), ending)
        if first.rules == self.rules:
            return [first]
        refining = arithmetic._replace(source_stage=Holed(nodata, holes.masked, refines=True), masks_zeros=True)
        return [first, Step(self.rules, refining, ending)]


def _precision_of(*dtypes: DType) -> Precision:
    return Precision.F64 if working_float(*dtypes) is DType.F64 else Precision.F32
