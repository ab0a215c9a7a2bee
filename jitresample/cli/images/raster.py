"""An image's samples and what they mean, whatever the file's format."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from PIL import Image

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .geometry import TURNS
from .metadata import Metadata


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


@dataclass
class Raster:
    #: (height, width, bands), in native byte order.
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
    planar: bool = False
    compressed: bool = False
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def colours(self) -> int:
        return int(self.samples.shape[2]) - len(self.extras)

    @property
    def top(self) -> int:
        """The greatest unsigned sample."""
        return (1 << self.bits) - 1

    def band(self, extra: Extra) -> int | None:
        return self.colours + self.extras.index(extra) if extra in self.extras else None

    def is_nodata(self, samples: Array) -> Array:
        assert self.nodata is not None
        found: Array = np.isnan(samples) if self.nodata != self.nodata else samples == self.nodata
        return found

    def holds_nodata(self) -> bool:
        return self.nodata is not None and bool(self.is_nodata(self.samples).any())

    def turn(self, orientation: int) -> None:
        transposes, row_step, column_step = TURNS[orientation]
        samples = self.samples[::row_step, ::column_step]
        self.samples = np.ascontiguousarray(samples.swapaxes(0, 1) if transposes else samples)


def check_size(height: int, width: int) -> None:
    # Pillow refuses to open what is larger.
    if Image.MAX_IMAGE_PIXELS and width * height > 2 * Image.MAX_IMAGE_PIXELS:
        raise InvalidArgument(f"{width}x{height} is over the limit of {2 * Image.MAX_IMAGE_PIXELS} pixels")
