"""What is timed: a problem's description, and the table of workloads."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    """`src` is the forward source's logical dims, and `dst` the forward output's spatial size."""

    op: str
    src: tuple[int, ...]
    dst: tuple[int, ...]
    dtype: str = "f32"
    layout: str = "ncsp"
    algorithm: str = "linear"
    antialias: bool = False
    post_ops: str = ""
    random_grid: bool = False
    group: str = ""
    name: str = ""

    @property
    def rank(self):
        return len(self.dst)

    @property
    def channels(self):
        return self.src[1]

    @property
    def dst_dims(self):
        return (*self.src[:2], *self.dst)

    @property
    def is_plain(self):
        return self.layout in ("ncsp", "nspc")

    @property
    def is_enlarging(self):
        return all(size_out >= size_in for size_in, size_out in zip(self.src[2:], self.dst, strict=True))

    @property
    def chain(self):
        """The post-ops as the reference's tuples."""
        names = self.post_ops.split("+") if self.post_ops else []
        return [("sum",) if name == "sum" else ("eltwise", name) for name in names]

    def __str__(self):
        sizes = ">".join("x".join(map(str, dims)) for dims in (self.src, self.dst))
        algorithm = self.algorithm + "-aa" * self.antialias
        return " ".join(filter(None, [self.op, algorithm, self.dtype, self.layout, sizes, self.post_ops]))


def workloads(filters=()):
    """The rows whose group is, or whose name contains, one of `filters`; with none, all of them."""
    rows = json.loads(Path(__file__).with_name("workloads.json").read_text())
    problems = [Problem(**row | {"src": tuple(row["src"]), "dst": tuple(row["dst"])}) for row in rows]
    groups = {problem.group for problem in problems}

    def matches(problem, word):
        return word == problem.group if word in groups else word in problem.name

    return [problem for problem in problems if not filters or any(matches(problem, word) for word in filters)]
