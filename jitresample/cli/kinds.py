"""The kinds of file, which their suffixes tell apart, and the modules that resize them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

from ..model.errors import InvalidArgument
from . import arrays
from .outputs import Result
from .request import Request


class Kind(Enum):
    """A result is of its source's kind. The values say so to the user."""

    ARRAY = "an array stays .npy"
    NIFTI = "NIfTI stays .nii or .nii.gz"
    IMAGE = "an image stays an image"


_KINDS = {".npy": Kind.ARRAY, ".nii": Kind.NIFTI, ".nii.gz": Kind.NIFTI}


def suffix_of(path: Path) -> str:
    """In the letter case that it has."""
    return path.name[-len(".nii.gz") :] if path.name.lower().endswith(".nii.gz") else path.suffix


def kind_of(path: Path) -> Kind:
    return _KINDS.get(suffix_of(path).lower(), Kind.IMAGE)


def is_image(path: Path) -> bool:
    """Whether its name is that of a picture, a raster or a scan."""
    if kind_of(path) is not Kind.IMAGE:
        return kind_of(path) is Kind.NIFTI
    with _needing_the_extra():
        from .images import formats
    return formats.is_read(path.suffix)


def resizer_of(kind: Kind) -> Callable[[Path, Path, Request], Result]:
    if kind is Kind.ARRAY:
        return arrays.resized
    with _needing_the_extra():
        if kind is Kind.NIFTI:
            from . import nifti

            return nifti.resized
        from . import images

        return images.resized


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InvalidArgument(f"images need {error.name}: in a clone of jitresample, pip install '.[cli]'") from None
