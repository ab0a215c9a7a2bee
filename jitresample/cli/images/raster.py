"""An image's samples and what they mean, whatever the file's format."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple
from warnings import warn

import numpy as np
from PIL import Image

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from ..samples import holes_of
from .geometry import TURNS
from .metadata import NODATA, Metadata
from .stacks import Stack
from .tags import Tag


class Model(IntEnum):
    """How the colour bands are read, by TIFF's numbers."""

    MIN_IS_WHITE = 0
    GREY = 1
    RGB = 2
    PALETTE = 3
    INKS = 5
    YCBCR = 6
    #: With a* and b* offset to be unsigned, so that they can be blended.
    LAB = 8
    ICC_LAB = 9
    ITU_LAB = 10


class Extra(IntEnum):
    """What a band after the colours is, by TIFF's numbers."""

    DATA = 0
    PREMULTIPLIED_ALPHA = 1
    ALPHA = 2


class Storage(NamedTuple):
    """How a TIFF is to store the samples, in tifffile's words."""

    compression: str | None = None
    predictor: bool = False
    tile: tuple[int, int] | None = None


@dataclass
class Raster:
    #: (height, width, bands), in native byte order. The pages of a stack lie one below the other.
    samples: Array
    model: Model
    #: Of one sample. An unsigned type may have more.
    bits: int
    format: str
    extras: tuple[Extra, ...] = ()
    #: Rows of 16-bit RGBA.
    palette: Array | None = None
    #: The one colour that is transparent.
    key: tuple[float, ...] | None = None
    nodata: float | None = None
    #: (height, width), true at the holes that a mask page states.
    mask: Array | None = None
    planar: bool = False
    storage: Storage = field(default_factory=Storage)
    #: Of the first page.
    metadata: Metadata = field(default_factory=Metadata)
    stack: Stack | None = None

    @property
    def pages(self) -> Array:
        """The samples, with the axes of a stack before their own."""
        return self.samples.reshape(*(self.stack.shape if self.stack else ()), -1, *self.samples.shape[1:])

    @pages.setter
    def pages(self, pages: Array) -> None:
        self.samples = np.ascontiguousarray(pages).reshape(-1, *pages.shape[-2:])
        if self.stack:
            self.stack.shape = pages.shape[:-3]

    @property
    def size(self) -> tuple[int, int]:
        """Of one page."""
        height, width = self.pages.shape[-3:-1]
        return height, width

    @property
    def all_metadata(self) -> list[Metadata]:
        """By page."""
        return [self.metadata, *(self.stack.later if self.stack else ())]

    @property
    def coding(self) -> tuple[object, ...]:
        """Equal for as long as a sample's value keeps its meaning."""
        return self.model, self.bits, self.extras

    @property
    def colours(self) -> int:
        return int(self.samples.shape[2]) - len(self.extras)

    @property
    def top(self) -> int:
        """The greatest unsigned sample."""
        return (1 << self.bits) - 1

    def band(self, extra: Extra) -> int | None:
        return self.colours + self.extras.index(extra) if extra in self.extras else None

    def holds_nodata(self) -> bool:
        return holes_of(self.samples, self.nodata) is not None

    def declare(self, nodata: float | None) -> None:
        """Makes it the nodata value, in place of the file's own."""
        if repr(nodata) != repr(self.nodata):
            if self.holds_nodata():
                warn(f"its samples of {self.nodata}, which it declares as nodata, are taken as data", stacklevel=1)
            for metadata in self.all_metadata:
                metadata.drop(NODATA)
                metadata.tags |= {} if nodata is None else {NODATA: Tag.of_text(repr(nodata).encode())}
        self.nodata = nodata

    def turn(self, orientation: int) -> None:
        transposes, row_step, column_step = TURNS[orientation]
        pages = self.pages[..., ::row_step, ::column_step, :]
        self.pages = pages.swapaxes(-3, -2) if transposes else pages
        if self.mask is not None:
            self.mask = self.mask[::row_step, ::column_step].transpose((1, 0) if transposes else (0, 1))


def check_size(height: int, width: int) -> None:
    # Pillow refuses to open what is larger.
    if Image.MAX_IMAGE_PIXELS and width * height > 2 * Image.MAX_IMAGE_PIXELS:
        raise InvalidArgument(f"{width}x{height} is over the limit of {2 * Image.MAX_IMAGE_PIXELS} pixels")
