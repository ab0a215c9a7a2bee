"""The post-op chain.

A post-op is one of the package's public objects, or a tuple: `("sum", scale, zero_point)`,
`("eltwise", algorithm, alpha, beta)`, `("binary", algorithm)` or `("select",)`. Constants may be left out.
"""

import numpy as np

from .activations import eltwise

BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
    "prelu": lambda x, weight: np.where(x >= 0, x, weight * x),
}

ATTRIBUTES = {
    "sum": ("scale", "zero_point"),
    "eltwise": ("algorithm", "alpha", "beta"),
    "binary": ("algorithm",),
    "select": (),
}


def as_tuple(post_op):
    if isinstance(post_op, tuple):
        return post_op
    kind = type(post_op).__name__.lower()
    values = [getattr(post_op, attribute) for attribute in ATTRIBUTES[kind]]
    # An algorithm may be an enum member.
    return (kind, *(value.name.lower() if hasattr(value, "name") else value for value in values))


def _summand(old_dst, scale=1.0, zero_point=0):
    assert old_dst is not None, "a sum needs old_dst"
    return scale * (np.asarray(old_dst, np.float64) - zero_point)


@np.errstate(all="ignore")
def apply_post_ops(values, post_ops, old_dst=None, operands=()):
    """Run the chain in float64. `old_dst` and `operands` are logical arrays, in `execute`'s order."""
    values = np.asarray(values, np.float64)
    remaining = [np.asarray(operand, np.float64) for operand in operands]
    for post_op in post_ops:
        match as_tuple(post_op):
            case ("sum", *constants):
                values = values + _summand(old_dst, *constants)
            case ("eltwise", *arguments):
                values = eltwise(values, *arguments)
            case ("binary", algorithm):
                values = BINARY[algorithm](values, remaining.pop(0)).astype(np.float64)
            case ("select",):
                condition, other = remaining.pop(0), remaining.pop(0)
                values = np.where(condition != 0, values, other)
            case unknown:
                raise ValueError(f"unknown post-op {unknown}")
    assert not remaining, f"{len(remaining)} operands are left over"
    return values
