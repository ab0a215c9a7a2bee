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
from ..model.options import Algorithm

_SIDE = r"(0*[1-9][0-9]{0,8})?"
FOR_LABELS = ("nearest", "linear", "area")
_LEAST_SIDE = 0.5  # which rounds to one sample
_EXAMPLES = """examples:
  jitresample resize photo.jpg -o small.png --size 800x600
  jitresample resize photos/ -o thumbnails/ --size 320x --format webp
  jitresample resize ct.nii.gz -o ct_1mm.nii.gz --spacing 1 --filter bspline
  jitresample resize organs.nii.gz -o organs_1mm.nii.gz --spacing 1 --labels
  jitresample resize dem.tif -o dem_90m.tif --spacing 90 --filter area"""


class Request(NamedTuple):
    #: In array order. A side that is None follows the last one that is given.
    size: tuple[int | None, ...] | None
    scale: float | None
    #: In array order, or one number for every axis.
    spacing: tuple[float, ...] | None
    #: None where the user names none.
    filter: str | None
    labels: bool
    nodata: float | None
    layout: str | None
    quality: int

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> "Request":
        request = cls(*[getattr(arguments, name) for name in cls._fields])
        if request.labels and request.filter not in (None, "mode", *FOR_LABELS):
            raise InvalidArgument(f"--labels takes --filter linear, area, mode or nearest; got {request.filter}")
        return request._replace(filter="area", labels=True) if request.filter == "mode" else request

    @property
    def algorithm(self) -> str:
        return self.filter or ("linear" if self.labels else "cubic")

    @property
    def votes(self) -> bool:
        return self.labels and self.algorithm != "nearest"

    @property
    def blends(self) -> bool:
        """Whether samples are taken as amounts, which codes such as a palette's indices are not."""
        return not self.labels and self.algorithm != "nearest"

    @property
    def makes_new_values(self) -> bool:
        return self.blends and self.algorithm not in ("min", "max")

    @property
    def rank(self) -> int | None:
        """How many axes are to be resized, if the options say."""
        count = len(self.size or self.spacing or ())
        return count if count > 1 else None

    def new_size(self, old: Sequence[int], spacing: Sequence[float | None] = ()) -> tuple[int, ...]:
        """`spacing` is what the file states along each of the axes."""
        if self.rank not in (None, len(old)):
            option = "--size" if self.size else "--spacing"
            raise InvalidArgument(f"has {len(old)} axes to resize, and {option} has {self.rank}")
        exact = self._by_spacing(old, spacing) if self.spacing else self._by_size(old)
        if max(exact) > MAX_AXIS:
            raise TooLarge(f"a side of {max(exact):.3g} is too long; the limit is 2^27")
        return tuple([max(1, int(side + 0.5)) for side in exact])

    def _by_size(self, old: Sequence[int]) -> list[float]:
        sides = list(zip(self.size or (None,) * len(old), old, strict=True))
        scale = self.scale or [new / side for new, side in sides if new][-1]
        return [new or side * scale for new, side in sides]

    def _by_spacing(self, old: Sequence[int], spacing: Sequence[float | None]) -> list[float]:
        assert self.spacing
        stated = [step for step in spacing if step is not None and 0 < step < math.inf]
        if len(stated) == 2 and len(old) == 3 and stated == list(spacing[1:]):
            raise InvalidArgument("states no spacing along its depth; --spacing XxY leaves that axis as it is")
        if len(stated) != len(old):
            raise InvalidArgument("does not state its spacing; give --size or --scale")
        wanted = self.spacing if self.rank else self.spacing * len(old)
        sides = [side * step / new for side, step, new in zip(old, stated, wanted, strict=True)]
        # As when metres are given for a raster in degrees.
        if max(sides) < _LEAST_SIDE:
            steps = "x".join(f"{step:.4g}" for step in reversed(stated))
            raise InvalidArgument(f"is smaller than one step of --spacing, which is in the units of its own, {steps}")
        return sides


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.epilog = _EXAMPLES
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, a TIFF stack, .nii, .nii.gz, .npy or a folder")
    add("-o", "--output", required=True, help="a file, or a folder (always, for a folder or several inputs)")
    target = parser.add_mutually_exclusive_group(required=True).add_argument
    target("--size", type=_size, metavar="WxH", help="800x600; 800x or x600 keeps the shape; WxHxD for a volume")
    target("--scale", type=_scale, metavar="FACTOR", help="such as 0.5; a TIFF stack keeps its number of pages")
    target("--spacing", type=_spacing, metavar="S", help="of the new samples, in the file's units: S, XxY or XxYxZ")
    add("--filter", choices=[each.value for each in Algorithm], help="default: cubic, or linear with --labels")
    add("--labels", action="store_true", help="samples are labels, which are chosen and never blended")
    add("--nodata", type=_nodata, metavar="V", help="samples of this value, or nan, are holes; default: as declared")
    add("--format", type=_suffix, metavar="SUFFIX", help="of the files in an output folder, such as png or nii.gz")
    add("--quality", type=_quality, default=90, metavar="1..100", help="of JPEG, WebP and AVIF; default: 90")
    add("--layout", metavar="AXES", help="of a .npy array, such as hwc, nchw or dhw")
    add("--overwrite", action="store_true", help="replace files that exist")


def with_nodata_joined(words: Sequence[str]) -> list[str]:
    """argparse would take a value such as -3.4e38 or -inf for an option."""
    joined: list[str] = []
    for word in words:
        if joined[:1] == ["resize"] and joined[-1] == "--nodata" and re.match(r"-(\d|\.|inf|nan)", word.lower()):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _size(text: str) -> tuple[int | None, ...]:
    if not re.fullmatch(f"{_SIDE}x{_SIDE}(x{_SIDE})?", text.lower()) or not text.strip("xX"):
        raise argparse.ArgumentTypeError(f"must be like 800x600, 800x or x600; got {text!r}")
    return tuple([int(side) if side else None for side in reversed(text.lower().split("x"))])


def _scale(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a positive number; got {text!r}")


def _spacing(text: str) -> tuple[float, ...]:
    with suppress(argparse.ArgumentTypeError):
        if len(steps := text.lower().split("x")) <= 3:
            return tuple(map(_scale, reversed(steps)))
    raise argparse.ArgumentTypeError(f"must be positive numbers, like 1, 30x30 or 0.5x0.5x2; got {text!r}")


def _nodata(text: str) -> float:
    # A float cannot hold every 64-bit integer.
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise argparse.ArgumentTypeError(f"must be a number, or nan; got {text!r}")


def _quality(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 100):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 100; got {text!r}")
    return int(text)


def _suffix(text: str) -> str:
    if not re.fullmatch(r"\.?(\w+|nii\.gz)", text.lower()):
        raise argparse.ArgumentTypeError(f"must be a file suffix, such as png; got {text!r}")
    return "." + text.lstrip(".").lower()
