"""Resize image files and .npy arrays."""

import argparse
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..functional.frames import parse_axes, spatial_axes
from ..functional.resizing import resize
from ..model.dtypes import parse_dtype
from ..model.errors import InvalidArgument
from ..model.options import Algorithm
from ..runtime.cpu import choose_isa
from ..runtime.threads import get_num_threads
from .request import Request

_ARRAY_SUFFIX = ".npy"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="an image or a .npy file")
    add("-o", "--output", required=True, help="a file, or a folder (always, with several inputs)")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "--size", type=_size, metavar="WxH", help="800x600; 800x or x600 keeps the shape; WxHxD for a volume"
    )
    target.add_argument("--scale", type=_scale, metavar="FACTOR", help="such as 0.5")
    add("--filter", choices=[each.value for each in Algorithm], default="cubic", help="default: cubic")
    add("--format", type=_suffix, metavar="SUFFIX", help="of the files in an output folder, such as png")
    add("--quality", type=_quality, default=90, metavar="1..100", help="of JPEG, WebP and AVIF; default: 90")
    add("--layout", metavar="AXES", help="of a .npy array, such as hwc, nchw or dhw")
    add("--overwrite", action="store_true", help="replace files that exist")


def _size(text: str) -> tuple[int | None, ...]:
    if not re.fullmatch(r"(0*[1-9][0-9]{0,8})?(x(0*[1-9][0-9]{0,8})?){1,2}", text.lower()) or not text.strip("xX"):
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


def run(arguments: argparse.Namespace) -> int:
    # A bad setting in the environment is one error, and not one for each file.
    choose_isa(None)
    get_num_threads()
    request = Request(arguments.size, arguments.scale, arguments.filter, arguments.layout, arguments.quality)
    targets = _targets(arguments.inputs, arguments.output, arguments.format)
    inputs = {os.path.realpath(source) for source in arguments.inputs}
    written: dict[Path, Path] = {}
    with _progress(len(targets)) as (advance, say):
        for source, target in zip(arguments.inputs, targets, strict=True):
            try:
                if target in written:
                    raise FileExistsError(f"{target} is already the result of {written[target]}")
                if os.path.realpath(target) in inputs - {os.path.realpath(source)}:
                    raise FileExistsError(f"{target} is another input")
                for note in _convert(source, target, request, arguments.overwrite):
                    say(f"jitresample: {source}: note: {note}")
                written[target] = source
            # Decoders raise almost any type on a broken file, and none may stop the other files.
            except Exception as error:
                say(f"jitresample: {source}: {_reason(error, source, target)}")
            advance()
    return 0 if len(written) == len(targets) else 1


def _targets(inputs: list[Path], output: str, suffix: str | None) -> list[Path]:
    path = Path(output)
    if len(inputs) == 1 and not os.path.isdir(path) and not output.endswith(("/", os.sep)):
        if suffix not in (None, path.suffix.lower()):
            raise InvalidArgument(f"--format is for an output folder; end {output!r} with / to make it one")
        return [path]
    if not os.path.isdir(path) and (os.path.lexists(path) or (path.suffix and not output.endswith(("/", os.sep)))):
        raise InvalidArgument(f"--output must be a folder here, such as 'out/'; got {output!r}")
    return [path / (source.stem + (suffix or source.suffix)) for source in inputs]


@contextmanager
def _progress(total: int) -> Iterator[tuple[Callable[[], object], Callable[[str], None]]]:
    """Functions that count a file and print a line. The bar needs several files and a terminal."""
    try:
        from tqdm import tqdm
    except ImportError:
        yield lambda: None, lambda line: print(line, file=sys.stderr)
        return
    with tqdm(total=total, unit="file", disable=True if total == 1 else None) as bar:
        yield bar.update, lambda line: bar.write(line, sys.stderr)


def _reason(error: Exception, source: Path, target: Path) -> str:
    if isinstance(error, OSError) and error.strerror:
        reading = error.filename is not None and Path(error.filename) == source
        return error.strerror if reading else f"cannot write {target}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return " ".join(str(error).split()) or type(error).__name__


def _convert(source: Path, target: Path, request: Request, overwrite: bool) -> list[str]:
    """Writes one result, and returns what the user should know about it."""
    source.stat()
    if not source.is_file():
        raise InvalidArgument("is a folder; name the files in it" if source.is_dir() else "is not a file")
    if os.path.lexists(target) and not (overwrite and target.is_file()):
        raise FileExistsError(f"{target} exists" + ("; --overwrite replaces it" if target.is_file() else ""))
    is_array = source.suffix.lower() == _ARRAY_SUFFIX
    if is_array != (target.suffix.lower() == _ARRAY_SUFFIX):
        raise InvalidArgument(f"an array stays .npy and an image stays an image; got the output {target}")
    if is_array:
        array = _resized_array(source, request)
        with _whole_or_nothing(target, overwrite) as file:
            np.save(file, array)
        return []
    try:
        from . import images
    except ImportError:
        raise InvalidArgument("images need Pillow: pip install 'jitresample[cli]'") from None
    picture = images.resized(source, target.suffix, request)
    with _whole_or_nothing(target, overwrite) as file:
        picture.image.save(file, picture.format, **picture.options)
    return picture.notes


def _resized_array(source: Path, request: Request) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(source, mode="r")
    except ValueError as error:
        raise InvalidArgument(f"is not a whole .npy file of numbers ({error})") from None
    if parse_dtype("its dtype", array.dtype.newbyteorder("=")).is_label and request.algorithm != "nearest":
        raise InvalidArgument(f"has the dtype {array.dtype}, which needs --filter nearest")
    rank = len(request.size) if request.size else None
    if request.layout is None and array.ndim > 2 and array.ndim != rank:
        raise InvalidArgument(f"has the shape {array.shape}; name its axes, as in --layout hwc, dhw or nchw")
    if array.ndim == 0 or array.size == 0:
        raise InvalidArgument(f"has nothing to resize: its shape is {array.shape}")
    axes = parse_axes("--layout", request.layout, array.shape, rank or (None if request.layout else array.ndim))
    size = request.new_size([array.shape[axes.index(axis)] for axis in spatial_axes(axes)])
    result: np.ndarray = resize(array, size, request.algorithm, layout=axes, out_layout=axes, antialias=True)
    return result


@contextmanager
def _whole_or_nothing(target: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A file that gets the name `target` only once it is complete."""
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".jitresample-{os.urandom(8).hex()}{target.suffix}")
    try:
        with open(draft, "x+b") as file:
            yield file
        if not overwrite:
            # This claims the name, or fails if another program has taken it meanwhile.
            target.touch(exist_ok=False)
        elif target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
