"""The named options of resizing. Each member equals its lower-case name."""

from enum import StrEnum, auto


class Option(StrEnum):
    """Base of the public enums. A member prints as the string that may stand for it."""

    def __init_subclass__(cls) -> None:
        # Pickles name this module.
        cls.__module__ = "jitresample"

    def __repr__(self) -> str:
        return repr(self.value)


class Algorithm(Option):
    NEAREST = auto()
    LINEAR = auto()
    CUBIC = auto()
    LANCZOS = auto()
    AREA = auto()
    BSPLINE = auto()
    MODE = auto()
    MIN = auto()
    MAX = auto()
    # Other libraries' names.
    BILINEAR = TRILINEAR = "linear"
    BICUBIC = "cubic"


#: Those that are one weighted sum of the source's own samples.
FILTERS = (Algorithm.NEAREST, Algorithm.LINEAR, Algorithm.CUBIC, Algorithm.LANCZOS, Algorithm.AREA)


class Coordinates(Option):
    HALF_PIXEL = auto()
    ALIGN_CORNERS = auto()
    ASYMMETRIC = auto()


class Rounding(Option):
    HALF_UP = auto()
    HALF_DOWN = auto()
    FLOOR = auto()
    CEIL = auto()


class Edge(Option):
    """What becomes of a tap outside the source: it reads the edge sample, or it is dropped."""

    CLAMP = auto()
    RENORMALIZE = auto()


class Fit(Option):
    STRETCH = auto()
    CROP = auto()
    LETTERBOX = auto()


class Match(Option):
    """The library whose resize `preprocess` follows."""

    PILLOW = auto()
    OPENCV = auto()
