"""Runs a sampling of any size on a kernel that is ready, with no planning."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import parse_destination
from ..descs.positions import WithPositions, matrix_memory
from ..descs.sampling import GridSampleDesc, RemapDesc, WarpDesc
from ..descs.sampling_options import PUBLIC, Setting
from ..model.arrays import aligned_empty, as_array
from ..model.dtypes import Array, DType, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.geometry import check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc, may_overlap_itself
from ..model.post_ops import planned_post_ops
from ..pd.memo import memoised
from ..pd.output import output_parameters
from ..pd.sampling.family import Arrays
from ..runtime.launch import Job
from ..specs.launch import Parameter, Plan
from ..specs.sampling.family import FIRST_TENSOR, Axes, Form
from .calls import NO_OPERANDS, Options, checked_operands, out_frame, refuse_sum, result_memory, writable
from .frames import (
    ALIGNED_FROM_BYTES,
    Frame,
    NewArray,
    frame_of,
    has_channels_last,
    parse_axes,
    parse_out_axes,
    spatial_axes,
)

Kind = type[GridSampleDesc] | type[RemapDesc] | type[WarpDesc]
#: The dtype of an array, and its number of axes.
Typed = tuple[np.dtype[Any], int]

_FLOATS = [dtype.numpy_name for dtype in DType if dtype.is_float]
_WORD = np.dtype(np.int64)
_MOST_MEMBERS = 256


class Request(NamedTuple):
    """The arguments of a call that are not arrays or sizes."""

    kind: Kind
    algorithm: Any
    layout: Hashable
    options: Options
    machine: Machine
    threads: int | None
    setting: Setting = PUBLIC

    def describe(
        self, x: Frame, positions: Frame, size: Sequence[int], out: Frame | None
    ) -> tuple[Any, MemoryDesc, NewArray]:
        """The descriptor, the form of its positions and the result. Only a matrix has a `size`."""
        name, options = self.kind._POSITIONS, dict(self.options)
        axes = parse_axes("layout", self.layout, x.shape, len(size) or positions.shape[-1])
        src = x.memory("x", axes, spatial_axes(axes))
        batch = src.dims[0]
        if size:
            more_rows = self.setting.widening.rows(len(size)) + self.setting.placement_rows
            form = matrix_memory(positions.shape, batch, len(size), more_rows)
        else:
            form = _grid_memory(name, positions, axes, batch)
        size = tuple(size) or form.spatial
        check_axis_limit("size", size)
        dst, new = result_memory(src, axes, size, out, options.pop("out_dtype", None), options.pop("out_layout", None))
        return self.kind._within(self.setting, src, parse_destination("out", dst), self.algorithm, **options), form, new


def _grid_memory(name: str, grid: Frame, axes: str, batch: int) -> MemoryDesc:
    """The kernel converts any float type and follows any strides, so no grid is copied."""
    if grid.dtype.kind != "f" and grid.dtype.name not in _FLOATS:
        raise InvalidArgument(f"{name} must have a float dtype, such as float32; got {grid.dtype}")
    spatial, has_batch = spatial_axes(axes), "n" in axes
    if len(grid.shape) != has_batch + len(spatial) + 1 or (has_batch and grid.shape[0] not in (1, batch)):
        wanted = [f"{batch} or 1"] * has_batch + [*spatial, str(len(spatial))]
        raise InvalidArgument(f"{name} must have shape ({', '.join(wanted)}) for layout {axes!r}; got {grid.shape}")
    return grid.memory(name, "n" * has_batch + spatial + "c", spatial)


class _Call(NamedTuple):
    """A plan that is ready to run on arrays with the frames that it was made for."""

    job: Job
    result: NewArray

    @property
    def nbytes(self) -> int:
        return self.job.nbytes

    def run(self, src: Array, positions: Array, out: Any, operands: object, masks: Sequence[Array]) -> Any:
        wanted = self.job.plan.parameters[3:]
        extra = checked_operands(wanted, operands) if wanted or operands is not NO_OPERANDS else ()
        dst = self.result.make() if out is None else writable(out, (src, positions, *extra), "an input")
        self.job.run(src, positions, dst, *extra, *masks)
        return dst if out is None else out


@memoised
def _call_for_one_shape(request: Request, x: Frame, positions: Frame, size: Sequence[int], out: Frame | None) -> _Call:
    desc, form, result = request.describe(x, positions, size, out)
    if out is None:
        refuse_sum(desc)
    positioned = WithPositions(desc, form)
    return _Call(Job(positioned._plan, request.machine, request.threads, positioned), result)


# Either answer takes a microsecond, which a shape that returns is spared.
_may_overlap_itself = lru_cache(maxsize=64)(may_overlap_itself)


@lru_cache(maxsize=64)
def _has_channels_last(in_order: Callable[..., Any], shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    steps = [abs(stride) if size > 1 else 1 for size, stride in zip(shape, strides, strict=True)]
    return has_channels_last(in_order((*shape, 1)), in_order((*steps, 1)))


class _Member(NamedTuple):
    job: Job
    #: Those of the memory that a call needs.
    words: int
    #: None for the probe, which looks at none.
    operands: tuple[Parameter, ...] | None


class Family:
    """The calls of one request on arrays of the same types and ranks. Any number of threads may use it.

    It has a member for each `Form`, which is checked and planned for the first call that needs it. Arrays that have no
    form get a plan, or an error, of their own.
    """

    #: Roughly, with a few members.
    nbytes = 30_000

    def __init__(
        self, request: Request, rank: int, src: Typed, positions: Typed, out_dtype: np.dtype[Any] | None
    ) -> None:
        self._request = request
        self._members: dict[Form[int], _Member | None] = {}
        self._latest: _Member | None = None
        # Each call then raises the error, in its usual order among the others.
        with suppress(InvalidArgument, Unsupported):
            self._open(rank, src, positions, out_dtype)

    def _open(self, rank: int, src: Typed, positions: Typed, out_dtype: np.dtype[Any] | None) -> None:
        request, options, spatial = self._request, dict(self._request.options), "dhw"[-rank:]
        letters = parse_axes("layout", request.layout, (1,) * src[1], rank)
        # The planner takes the sampled axes in the array's order, whatever their letters.
        renamed = str.maketrans(spatial_axes(letters), spatial)
        out_axes = parse_out_axes(options.get("out_layout"), letters).translate(renamed)
        axes, has_matrix = letters.translate(renamed), request.kind is WarpDesc
        # A matrix has a channel for each row.
        points = ("cw" if positions[1] == 2 else "ncw") if has_matrix else "n" * ("n" in axes) + spatial + "c"
        wanted = next(each for each in (options.get("out_dtype"), out_dtype, src[0]) if each is not None)
        dtypes = [parse_dtype("dtype", each) for each in (src[0], positions[0], wanted)]
        if len(points) != positions[1] or not (out_dtype is None or out_dtype == dtypes[2].numpy):
            return
        src_axes, grid_axes, dst_axes = (
            Axes(*[*map(each.find, "ncdhw"), dtype.size.bit_length() - 1])
            for each, dtype in zip((axes, points, out_axes), dtypes, strict=True)
        )
        self._arrays, self._dtype = Arrays((src_axes, grid_axes, dst_axes), has_matrix), dtypes[2].numpy

        # A result's shape is picked from those of the source and of the positions, and from `size`.
        lengths = axes.translate(str.maketrans("dhw", "...")) + ("." * len(points) + spatial if has_matrix else points)
        places = {axis: lengths.index(axis) for axis in out_axes}
        recipes = [NewArray.of(places, out_axes, self._dtype, channels_last) for channels_last in (False, True)]
        self._results = [(itemgetter(*each.dense_shape), each.transpose) for each in recipes]
        self._follows_source = options.get("out_layout") is None and "c" in axes[:-1]
        self._in_order = itemgetter(*src_axes[:5])
        probe = Job(lambda machine: Plan((), self._arrays.probe(machine)), request.machine, request.threads, "a probe")
        self._latest = _Member(probe, len(Form._fields), None)

    def run(
        self,
        src: Array,
        positions: Array,
        size: tuple[int, ...],
        out: Any = None,
        operands: Any = NO_OPERANDS,
        masks: Sequence[Array] = (),
    ) -> Any:
        """Returns the result. Only a matrix, which is dense float64, has a `size`. `masks` need an `out`."""
        member, lengths = self._latest, src.shape + positions.shape + size
        dst = member and (self._new_result(src, lengths) if out is None else self._fitting(out, lengths))
        while member and dst is not None:
            job, words, wanted = member
            extra: Sequence[Array] = ()
            if wanted or (operands is not NO_OPERANDS and wanted is not None):
                extra = checked_operands(wanted, operands)
            if out is not None:
                writable(out, (src, positions, *extra), "an input")
            memory = np.empty(words, _WORD)
            if job.run(memory, src, positions, dst, *extra, *masks):
                self._latest = member
                return dst if out is None else out
            member = self._member(Form(*memory[: len(Form._fields)].tolist()), src, positions, size, out)
        call = _call_for_one_shape(self._request, frame_of(src), frame_of(positions), size, out_frame(out))
        return call.run(src, positions, out, operands, masks)

    def new_result(self, src: Array, positions: Array, size: tuple[int, ...]) -> Array:
        """What `run` would make and write."""
        dst = self._new_result(src, src.shape + positions.shape + size) if self._latest else None
        return self._request.describe(frame_of(src), frame_of(positions), size, None)[2].make() if dst is None else dst

    def _new_result(self, src: Array, lengths: tuple[int, ...]) -> Array | None:
        """As `result_memory` has it."""
        channels_last = self._follows_source and _has_channels_last(self._in_order, src.shape, src.strides)
        (shape_of, transpose), dtype = self._results[channels_last], self._dtype
        shape = shape_of(lengths)
        try:
            dst = (np.empty if math.prod(shape) * dtype.itemsize < ALIGNED_FROM_BYTES else aligned_empty)(shape, dtype)
        except (MemoryError, ValueError):
            return None
        return dst.transpose(transpose) if transpose else dst

    def _fitting(self, out: object, lengths: tuple[int, ...]) -> Array | None:
        dst = as_array("out", out, written=True)
        flags = dst.flags
        is_plain = flags.aligned and (flags.forc or not _may_overlap_itself(dst.shape, dst.strides))
        return dst if is_plain and dst.shape == self._results[False][0](lengths) else None

    def _member(
        self, form: Form[int], src: Array, positions: Array, size: Sequence[int], out: object
    ) -> _Member | None:
        if not form.channels:
            return None
        with suppress(KeyError):
            return self._members[form]
        request, member = self._request, None
        desc, memory, _ = request.describe(frame_of(src), frame_of(positions), size, out_frame(out))
        if out is None:
            refuse_sum(desc)
        _, *operands = output_parameters(desc.dst, planned_post_ops(desc.post_ops))
        # An operand that varies over the outputs ties a call to its sizes.
        if all(math.prod(each.memory.dims) == each.memory.dims[1] for each in operands):
            sampling, tensor, dst = desc._request(FIRST_TENSOR, memory)
            stages = partial(self._arrays.plan, form, sampling, tensor, dst)
            job = Job(lambda each: Plan((), stages(each)), request.machine, request.threads, f"any size of {desc}")
            arguments: Any = job.plan.stages[0][0].arguments
            member = _Member(job, len(form) + arguments.stage_words, tuple(operands))
        if len(self._members) >= _MOST_MEMBERS:
            self._members.clear()
        self._members[form] = member
        return member


@memoised
def family_of(request: tuple[Any, ...], rank: int, src: Typed, positions: Typed, out_dtype: Any) -> Family:
    """`request` has the fields of a `Request`, as a plain tuple takes less time to make."""
    return Family(Request(*request), rank, src, positions, out_dtype)
