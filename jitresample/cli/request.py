"""What `jitresample resize` is asked to do, and the options that say so."""

import argparse
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..model.errors import InvalidArgument, TooLarge
from ..model.geometry import MAX_AXIS
from ..model.options import FILTERS

_SIDE = r"(0*[1-9][0-9]{0,8})?"


class Request(NamedTuple):
    #: In array order. A side that is None follows the last one that is given.
    size: tuple[int | None, ...] | None
    scale: float | None
    algorithm: str
    layout: str | None
    quality: int

    def new_size(self, old: Sequence[int]) -> tuple[int, ...]:
        size = self.size or (None,) * len(old)
        if len(size) != len(old):
            raise InvalidArgument(f"has {len(old)} axes to resize, and --size has {len(size)}")
        sides = list(zip(size, old, strict=True))
        scale = self.scale or [new / side for new, side in sides if new][-1]
        exact = [new or side * scale for new, side in sides]
        if max(exact) > MAX_AXIS:
            raise TooLarge(f"a side of {max(exact):.3g} is too long; the limit is 2^27")
        return tuple([max(1, int(side + 0.5)) for side in exact])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="an image or a .npy file")
    add("-o", "--output", required=True, help="a file, or a folder (always, with several inputs)")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "--size", type=_size, metavar="WxH", help="800x600; 800x or x600 keeps the shape; WxHxD for a volume"
    )
    target.add_argument("--scale", type=_scale, metavar="FACTOR", help="such as 0.5")
    add("--filter", choices=[each.value for each in FILTERS], default="cubic", help="default: cubic")
    add("--format", type=_suffix, metavar="SUFFIX", help="of the files in an output folder, such as png")
    add("--quality", type=_quality, default=90, metavar="1..100", help="of JPEG, WebP and AVIF; default: 90")
    add("--layout", metavar="AXES", help="of a .npy array, such as hwc, nchw or dhw")
    add("--overwrite", action="store_true", help="replace files that exist")


def _size(text: str) -> tuple[int | None, ...]:
    if not re.fullmatch(f"{_SIDE}x{_SIDE}(x{_SIDE})?", text.lower()) or not text.strip("xX"):
        raise argparse.ArgumentTypeError(f"must be like 800x600, 800x or x600; got {text!r}")
    return tuple([int(side) if side else None for side in reversed(text.lower().split("x"))])


def _scale(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a positive number; got {text!r}")


def _quality(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 100):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 100; got {text!r}")
    return int(text)


def _suffix(text: str) -> str:
    if not re.fullmatch(r"\.?\w+", text):
        raise argparse.ArgumentTypeError(f"must be a file suffix, such as png; got {text!r}")
    return "." + text.lstrip(".").lower()
