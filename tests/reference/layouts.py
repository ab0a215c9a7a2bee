"""Logical `(N, C, *spatial)` arrays to and from each memory layout."""

import numpy as np

LAYOUTS = ("ncsp", "nspc", "blocked8", "blocked16")
BLOCKS = {"blocked8": 8, "blocked16": 16}


def to_layout(logical, layout, padding=0):
    """A dense copy in `layout`. Channels that only fill the last block hold `padding`."""
    if layout == "ncsp":
        return logical.copy(order="C")
    if layout == "nspc":
        return np.moveaxis(logical, 1, -1).copy(order="C")
    block = BLOCKS[layout]
    batch, channels, *spatial = logical.shape
    blocks = -(-channels // block)
    padded = np.full((batch, blocks * block, *spatial), padding, logical.dtype)
    padded[:, :channels] = logical
    return np.moveaxis(padded.reshape(batch, blocks, block, *spatial), 2, -1).copy(order="C")


def from_layout(array, layout, channels=None):
    """The logical array. Without `channels`, a blocked array keeps its padding channels."""
    if layout == "ncsp":
        return array
    if layout == "nspc":
        return np.moveaxis(array, -1, 1)
    batch, blocks, *spatial, _ = array.shape
    return np.moveaxis(array, -1, 2).reshape(batch, blocks * BLOCKS[layout], *spatial)[:, :channels]
