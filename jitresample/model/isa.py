"""Instruction sets, each a record of facts. Planners and kernels ask about the facts, never the name."""

import platform
import sys
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from .dtypes import DType
from .frozen import frozen
from .parsing import lookup

# Byte shuffles, interleaves and packs work within 128-bit segments on every ISA.
SEGMENT_BYTES = 16

if sys.platform == "win32":
    import sysconfig

    # Here `platform.machine()` tells the CPU, on which this Python may be emulated.
    _MACHINE = sysconfig.get_platform().removeprefix("win-")
else:
    _MACHINE = platform.machine().lower()
HOST_ARCH = {"amd64": "x86_64", "arm64": "aarch64"}.get(_MACHINE, _MACHINE)


@frozen
class Isa:
    name: str
    arch: str
    #: LLVM's names for the CPU features that the code may use.
    features: tuple[str, ...] = ()
    #: Which overrides of the hard operations apply: "x86", "neon" or "portable".
    lowering: str = "portable"
    #: The widest register for floats, and for integers.
    vector_bytes: int = SEGMENT_BYTES
    integer_bytes: int = SEGMENT_BYTES
    has_fma: bool = False
    #: Whether floor and round-to-nearest of floats are instructions.
    has_rounding: bool = False
    #: Whether conversions between f16 and f32 are instructions.
    has_f16: bool = False
    #: Whether loads and stores of any element size take a lane mask at no cost.
    has_masks: bool = False
    has_byte_shuffle: bool = False
    #: The element sizes that a permute can move across a whole register.
    permute_sizes: tuple[int, ...] = ()
    #: How many registers one permute can select from.
    permute_sources: int = 1
    #: Whether one instruction adds the products of pairs of s16 to a total.
    has_dot_product: bool = False

    def __hash__(self) -> int:
        return hash(self.name)

    def lanes(self, dtype: DType) -> int:
        """Those of the widest register for this type."""
        return (self.vector_bytes if dtype.size >= 4 and dtype.is_float else self.integer_bytes) // dtype.size


GENERIC = Isa("generic", HOST_ARCH)
SSE41 = Isa("sse41", "x86_64", ("sse3", "ssse3", "sse4.1"), "x86", has_rounding=True, has_byte_shuffle=True)
AVX = replace(SSE41, name="avx", features=(*SSE41.features, "sse4.2", "avx"), vector_bytes=32)
AVX2 = replace(
    AVX,
    name="avx2",
    features=(*AVX.features, "avx2", "fma", "f16c"),
    integer_bytes=32,
    has_fma=True,
    has_f16=True,
    permute_sizes=(4,),
)
AVX512 = replace(
    AVX2,
    name="avx512",
    features=(*AVX2.features, "avx512f", "avx512bw", "avx512dq", "avx512vl"),
    vector_bytes=64,
    integer_bytes=64,
    has_masks=True,
    permute_sizes=(2, 4, 8),
    permute_sources=2,
)
NEON = Isa(
    "neon",
    "aarch64",
    ("neon",),
    "neon",
    has_fma=True,
    has_rounding=True,
    has_f16=True,
    has_byte_shuffle=True,
    permute_sizes=(1, 2, 4, 8),
    permute_sources=4,
)

#: Within an architecture, from the least to the most capable.
ISAS = (GENERIC, SSE41, AVX, AVX2, AVX512, NEON)
_BY_NAME = {isa.name: isa for isa in ISAS} | {"sse": SSE41, "avx512_core": AVX512}

#: What some CPUs add to an ISA, which keeps its name: that name, LLVM's feature, and the facts that it changes.
EXTENSIONS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("avx512", "avx512vnni", {"has_dot_product": True}),
    ("avx512", "avx512vbmi", {"permute_sizes": (1, 2, 4, 8)}),
)


def extended(isa: Isa, features: Collection[str]) -> Isa:
    """`isa` with those of its extensions that are among `features`."""
    for name, feature, facts in EXTENSIONS:
        if name == isa.name and feature in features:
            isa = replace(isa, features=(*isa.features, feature), **facts)
    return isa


def parse_isa(name: str, given: object) -> Isa:
    return given if isinstance(given, Isa) else lookup(name, given, _BY_NAME)
