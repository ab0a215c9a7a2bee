"""Lazy resampling of chunked arrays.

Each task reads just the source that its taps reach, and computes what the call on the whole array would, so there are
no seams.
"""

from .pyramids import pyramid
from .resizing import resize
from .warping import warp

__all__ = ["pyramid", "resize", "warp"]
