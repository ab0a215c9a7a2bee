"""Resizes in Halide, given all that a descriptor knows: exact sizes and strides, no asserts, no bounds queries.

Every layout is `(c, x, y, z, n)`: `c` counts the channels that lie side by side in memory, and `n` the planes.
"""

import math

import halide as hl
import numpy as np

from tests.reference.layouts import BLOCKS
from tests.reference.resampling import axis_taps

from ..cases import MEAN, STD

TYPES = {
    **{f"f{bits}": hl.Float(bits) for bits in (16, 32, 64)},
    **{f"s{bits}": hl.Int(bits) for bits in (8, 16, 32)},
    **{f"u{bits}": hl.UInt(bits) for bits in (8, 16)},
    "bf16": hl.UInt(16),  # converted by shifts
}
FEATURES = {"sse41": "sse41", "avx2": "sse41-avx-avx2-fma-f16c"}
WIDE = 8  # channels that are worth a vector of their own
MAX_UNROLL = 8
TASKS_PER_THREAD = 4
c, x, y, z, n, u = map(hl.Var, "cxyznu")
lane, phase, strip, task = map(hl.Var, ["lane", "phase", "strip", "task"])


def target(isa):
    host = hl.get_host_target()
    chosen = hl.Target(f"{'-'.join(str(host).split('-')[:3])}-{FEATURES[isa]}") if isa in FEATURES else host
    return chosen.with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)


def compile_runtime(path):
    """An object file with the allocator and the thread pool, which all the kernels share."""
    nothing = hl.Func("nothing")
    nothing[x] = 0
    nothing.compile_to_object(str(path), [], "nothing", target(None))


def _func(name, arguments, value):
    func = hl.Func(name)
    func[arguments] = value
    return func


def _fix(buffer, extents, order=None):
    """Dense, with the axes in `order` from the innermost."""
    stride = 1
    for axis in order or range(len(extents)):
        buffer.dim(axis).set_bounds(0, extents[axis]).set_stride(stride)
        stride *= extents[axis]
    buffer.set_host_alignment(64)


def _tanh(value):
    """Halide's own is a scalar call."""
    return 1 - 2 / (hl.fast_exp(2 * hl.clamp(value, -10.0, 10.0)) + 1)


class Resize:
    """One problem under one of the schedules `along`, `across` and `direct`."""

    def __init__(self, problem, schedule, threads, isa):
        self.problem, self.target = problem, target(isa).with_feature(hl.TargetFeature.NoRuntime)
        self.side_by_side = {"ncsp": 1, "nspc": problem.channels, **BLOCKS}[problem.layout]
        self.planes = problem.src[0] * math.ceil(problem.channels / self.side_by_side)
        self.size_in, self.size_out = ((*size[::-1], 1, 1)[:3] for size in (problem.src[2:], problem.dst))
        self.is_wide = self.side_by_side >= WIDE
        factor, rest = divmod(self.size_out[0], self.size_in[0])
        self.phases = factor if not rest and factor <= MAX_UNROLL else 1

        stored = TYPES[problem.dtype]
        self.result_type = hl.Float(32) if problem.op == "preprocess" else stored
        is_plain_copy = problem.algorithm == "nearest" and not problem.post_ops
        stays = problem.op == "resample" and (is_plain_copy or problem.dtype in ("u8", "f64"))
        self.work_type = stored if stays else hl.Float(32)
        self.src, self.old = hl.ImageParam(stored, 4, "src"), hl.ImageParam(self.result_type, 5, "old")
        _fix(self.src, (self.side_by_side * self.size_in[0], *self.size_in[1:], self.planes))
        self.row, self.out = hl.Func("row"), hl.Func("out")
        getattr(self, f"_{schedule}")(threads)

    def compile(self, path):
        """An object file or assembly, by the suffix, with `resize(src, old, out)`."""
        kind = hl.OutputFileType.assembly if path.suffix == ".s" else hl.OutputFileType.object
        self.out.compile_to({kind: str(path)}, [self.src, self.old], "resize", self.target)

    def _blend(self, first, second, weight):
        if self.work_type != hl.UInt(8):
            return first + (second - first) * weight
        return hl.u8((hl.u16(first) * (256 - weight) + hl.u16(second) * weight + 128) >> 8)

    def _weight(self, numerator, denominator):
        if self.work_type == hl.UInt(8):
            return hl.u16((256 * numerator + denominator // 2) // denominator)
        return hl.cast(self.work_type, numerator) * hl.cast(self.work_type, hl.f32(1 / denominator))

    def _by_arithmetic(self, read, at, axis):
        """`read` resampled at `at`. It must accept one index beyond each end."""
        common = math.gcd(self.size_in[axis], self.size_out[axis])
        size_in, size_out = self.size_in[axis] // common, self.size_out[axis] // common
        if size_in == size_out:
            return read(at)
        if self.problem.algorithm == "nearest":
            return read(at // size_out if size_in == 1 else (2 * at + 1) * size_in // (2 * size_out))
        position = (2 * at + 1) * size_in - size_out
        first = position // (2 * size_out)
        return self._blend(read(first), read(first + 1), self._weight(position % (2 * size_out), 2 * size_out))

    def _along_row(self, read, is_padded=False):
        size_in, size_out = self.size_in[0], self.size_out[0]
        is_nearest = self.problem.algorithm == "nearest"
        if size_in % size_out == 0 or (self.phases > 1 and (is_padded or is_nearest)):
            return self._by_arithmetic(read, x, 0)
        if self.phases > 1:
            return self._by_arithmetic(lambda at: read(hl.clamp(hl.likely(at), 0, size_in - 1)), x, 0)

        # Windows are moved inside the row, so that one index serves both taps and needs no clamp.
        indices, weights = axis_taps(size_in, size_out, self.problem.algorithm)
        last = size_in - indices.shape[1]
        starts = np.minimum(indices[:, 0], last)
        first = hl.unsafe_promise_clamped(hl.Buffer(starts.astype(np.int32), "starts").copy()[x], 0, last)
        if is_nearest:
            return read(first)
        shares = (weights * (indices > starts[:, None])).sum(axis=1)
        if self.work_type == hl.UInt(8):
            shares = np.rint(256 * shares).astype(np.uint16)
        else:
            shares = shares.astype(f"float{self.work_type.bits()}")
        return self._blend(read(first), read(first + 1), hl.Buffer(shares, "shares").copy()[x])

    def _source(self, column, row, slab):
        row, slab = (hl.clamp(at, 0, size - 1) for at, size in zip((row, slab), self.size_in[1:], strict=True))
        value = self.src[column, row, slab, n]
        if self.problem.dtype == "bf16" and self.work_type.is_float():
            return hl.reinterpret(self.work_type, hl.u32(value) << 16)
        return hl.cast(self.work_type, value)

    def _across_rows(self, read):
        return self._by_arithmetic(lambda slab: self._by_arithmetic(lambda row: read(row, slab), y, 1), z, 2)

    def _lanes(self, extent):
        return min(self.target.natural_vector_size(self.work_type), 1 << extent.bit_length() - 1)

    def _vectorise(self, func, phases, tail=hl.TailStrategy.ShiftInwards):
        func.bound(c, 0, self.side_by_side).bound(x, 0, self.size_out[0])
        if phases > 1:
            func.split(x, x, phase, phases).unroll(phase)
        if self.is_wide:
            func.split(c, c, lane, self._lanes(self.side_by_side), tail).vectorize(lane)
            return func.unroll(c) if self.side_by_side <= 4 * self._lanes(self.side_by_side) else func
        func.split(x, x, lane, self._lanes(self.size_out[0] // phases), tail).vectorize(lane).unroll(c)
        return func.reorder(lane, c, *[phase] * (phases > 1), x)

    def _through_scratch(self, value_at):
        """Fills the scratch `row`, and resamples it."""
        step, size = self.side_by_side, self.size_in[0]
        row, is_padded = self.row, self.phases > 1 and self.problem.algorithm == "linear"
        if is_padded:
            inside, pixel = hl.RDom([(0, step * size)]), hl.RDom([(0, step)])
            row[u, y, z, n] = hl.undef(self.work_type)
            row[inside.x, y, z, n] = value_at(inside.x)
            row[pixel.x - step, y, z, n] = value_at(pixel.x)
            row[pixel.x + step * size, y, z, n] = value_at(pixel.x + step * (size - 1))
            for update, (variable, extent) in enumerate([(inside.x, step * size), (pixel.x, step), (pixel.x, step)]):
                stage = row.update(update)
                stage.vectorize(variable, self._lanes(extent)) if extent > 1 else stage.unscheduled()
        else:
            row[u, y, z, n] = value_at(u)
            row.vectorize(u, self._lanes(step * size))
        return self._along_row(lambda at: row[at * step + c, y, z, n], is_padded)

    def _finish(self, value, phases, threads):
        """Defines and schedules the output, whose outermost loop is `task`."""
        problem, out, tail = self.problem, self.out, hl.TailStrategy.ShiftInwards
        for kind, *rest in problem.chain:
            if kind == "sum":
                # `old` is the output itself, so no element may be computed twice.
                value, tail = value + self.old[c, x, y, z, n], hl.TailStrategy.GuardWithIf
            else:
                value = {"relu": lambda value: hl.max(value, 0), "tanh": _tanh}[rest[0]](value)
        if problem.op == "preprocess":
            scale, shift = (hl.mux(c, [hl.f32(float(item)) for item in items]) for items in (1 / STD, -MEAN / STD))
            value = value * scale + shift
        if self.work_type.is_float() and problem.dtype == "bf16":
            value = (hl.reinterpret(hl.UInt(32), value) + 0x8000) >> 16
        elif self.work_type.is_float() and not self.result_type.is_float():
            value = hl.round(value)
        out[c, x, y, z, n] = hl.cast(self.result_type, value)

        extents = (self.side_by_side, *self.size_out, self.planes)
        _fix(out.output_buffer(), extents, (1, 2, 3, 0, 4) if problem.op == "preprocess" else None)
        _fix(self.old, extents)
        self._vectorise(out, phases, tail)
        outer, size = (z, self.size_out[2]) if problem.rank == 3 else (y, self.size_out[1])
        strips = math.ceil(TASKS_PER_THREAD * threads / self.planes) if threads > 1 else 1
        out.split(outer, strip, outer, math.ceil(size / strips), hl.TailStrategy.GuardWithIf).fuse(strip, n, task)
        if threads > 1:
            out.parallel(task, max(1, self.planes // (TASKS_PER_THREAD * threads)), hl.TailStrategy.GuardWithIf)
        return out

    def _direct(self, threads):
        def read(at):
            return self._across_rows(lambda row, slab: self._source(at * self.side_by_side + c, row, slab))

        self._finish(self._along_row(read), self.phases, threads)

    def _across(self, threads):
        value = self._through_scratch(lambda at: self._across_rows(lambda row, slab: self._source(at, row, slab)))
        self.row.compute_at(self._finish(value, self.phases, threads), y)

    def _slide(self, func, consumer, axis, outer):
        """Computes `func` for each step along `axis`, and keeps what the next step shares with it."""
        step, taps = (x, y, z)[axis], 1 if self.problem.algorithm == "nearest" else 2
        func.compute_at(consumer, step)
        if self.size_in[axis] < taps * self.size_out[axis]:
            func.store_at(consumer, outer).fold_storage(step, 2)

    def _along(self, threads):
        """Each axis keeps a sliding window of what the one before has made."""
        everywhere = (c, x, y, z, n)
        if self.phases > 1 and self.problem.algorithm == "linear" and not self.is_wide:
            value = self._through_scratch(lambda at: self._source(at, y, z))
        else:
            value = self._along_row(lambda at: self._source(at * self.side_by_side + c, y, z))
        along = self._vectorise(_func("along", everywhere, value), self.phases)
        value = self._by_arithmetic(lambda row: along[c, x, row, z, n], y, 1)
        if self.problem.rank == 3:
            plane = self._vectorise(_func("plane", everywhere, value), 1)
            out = self._finish(self._by_arithmetic(lambda slab: plane[c, x, y, slab, n], z, 2), 1, threads)
            self._slide(plane, out, 2, task)
            self._slide(along, plane, 1, z)
        else:
            self._slide(along, self._finish(value, 1, threads), 1, task)
        if not self.is_wide:
            along.reorder_storage(x, c, y, z, n)
        if self.row.defined():
            self.row.compute_at(along, y)
