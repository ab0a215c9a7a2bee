"""The named options of resizing. Each member equals its lower-case name."""

from enum import StrEnum, auto


class Algorithm(StrEnum):
    NEAREST = auto()
    LINEAR = auto()
    CUBIC = auto()
    LANCZOS = auto()
    AREA = auto()


class Coordinates(StrEnum):
    HALF_PIXEL = auto()
    ALIGN_CORNERS = auto()
    ASYMMETRIC = auto()


class Rounding(StrEnum):
    HALF_UP = auto()
    HALF_DOWN = auto()
    FLOOR = auto()
    CEIL = auto()


class Edge(StrEnum):
    """What becomes of a tap outside the source: it reads the edge sample, or it is dropped."""

    CLAMP = auto()
    RENORMALIZE = auto()


class Fit(StrEnum):
    STRETCH = auto()
    CROP = auto()
    LETTERBOX = auto()
