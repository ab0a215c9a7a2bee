"""Element types."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .errors import Unsupported
from .options import Option
from .parsing import invalid

Array = npt.NDArray[Any]


class DType(Option):
    """An element type. Each member equals its name, such as `"f32"`."""

    F32 = "f32", "float32", 4
    F16 = "f16", "float16", 2
    BF16 = "bf16", "bfloat16", 2
    F64 = "f64", "float64", 8
    S32 = "s32", "int32", 4
    S16 = "s16", "int16", 2
    U16 = "u16", "uint16", 2
    S8 = "s8", "int8", 1
    U8 = "u8", "uint8", 1
    BOOL = "bool", "bool", 1
    U32 = "u32", "uint32", 4
    S64 = "s64", "int64", 8
    U64 = "u64", "uint64", 8

    numpy_name: str
    size: int
    is_float: bool
    is_signed: bool
    #: Whether float32 cannot hold every value of this type.
    needs_f64: bool
    #: Whether only nearest takes this type.
    is_label: bool
    #: Whether this is an 8-bit integer, which may be filtered in fixed point.
    is_byte: bool

    def __new__(cls, name: str, numpy_name: str, size: int) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.numpy_name = numpy_name
        member.size = size
        member.is_float = "float" in numpy_name
        member.is_signed = member.is_float or name.startswith("s")
        member.needs_f64 = member.size >= 4 and name != "f32"
        member.is_label = name in ("bool", "u32", "s64", "u64")
        member.is_byte = name in ("s8", "u8")
        return member

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if hasattr(np, self.numpy_name):
            return np.dtype(self.numpy_name)
        # Importing ml_dtypes can take a second, so only those who use its types wait for it.
        import ml_dtypes

        extension: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.numpy_name))
        return extension

    @property
    def stored(self) -> "DType":
        """The type of an element in memory, where a bool is a byte."""
        return DType.U8 if self is DType.BOOL else self

    @property
    def is_wider_than_f64(self) -> bool:
        return self.size == 8 and not self.is_float

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest value of an integer type."""
        if self is DType.BOOL:
            return 0, 1
        info = np.iinfo(self.numpy)
        return info.min, info.max

    @property
    def bounds(self) -> tuple[float, float]:
        """As `limits`, for any type."""
        return (-math.inf, math.inf) if self.is_float else self.limits

    @staticmethod
    def integer(size: int, signed: bool) -> "DType":
        return _BY_NAME[f"{'s' if signed else 'u'}{8 * size}"]


_BY_NAME = {member.value: member for member in DType}
_BY_NUMPY_NAME = {member.numpy_name: member for member in DType}
_BY_NUMPY = {member.numpy: member for member in DType if hasattr(np, member.numpy_name)}


def parse_dtype(name: str, given: Any) -> DType:
    """The type that one of our names, a NumPy or PyTorch dtype or a NumPy scalar type stands for."""
    if isinstance(given, np.dtype) and given in _BY_NUMPY:
        return _BY_NUMPY[given]
    if isinstance(given, str):
        # NumPy's short codes count bytes where ours count bits ("u8" is its uint64), so they are refused.
        found = _BY_NAME.get(given.lower()) or _BY_NUMPY_NAME.get(given.lower())
    elif isinstance(given, np.dtype) or (isinstance(given, type) and issubclass(given, np.generic | int | float)):
        try:
            dtype = np.dtype(given)
        except TypeError:  # an abstract type such as np.floating
            raise invalid(name, given, _ALLOWED) from None
        found = _BY_NUMPY_NAME.get(dtype.name) if dtype.isnative else None
        if found is None and dtype.kind in "cf" and dtype.isnative:
            raise Unsupported(f"{name} {dtype} is not offered; use {_ALLOWED}")
    else:
        found = _BY_NUMPY_NAME.get(str(given).removeprefix("torch.")) if type(given).__module__ == "torch" else None
    if found is None:
        raise invalid(name, given, _ALLOWED)
    return found


_ALLOWED = f"one of {', '.join(_BY_NAME)}, or its NumPy dtype in native byte order"


def working_float(*dtypes: DType) -> DType:
    """The float type in which values of these types are computed."""
    return DType.F64 if any(dtype.needs_f64 for dtype in dtypes) else DType.F32
