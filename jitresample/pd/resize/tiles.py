"""Cuts the rows of a resize into tiles, whose scratch stays in the cache."""

import numpy as np

from ...model.dtypes import Array, DType
from ...specs.resize.arguments import Tile
from ...specs.resize.family import Extents
from ...specs.resize.fetches import Fetch
from ...specs.resize.formulas import tile_of
from .route import Route
from .taps import AxisTaps


def plan_tiles(
    route: Route, fetch: Fetch, row_dtype: DType, width: AxisTaps, is_banded: bool
) -> tuple[Array, Extents[int]]:
    """A row of words for each tile. The last tile takes the remainder, so that none is short."""
    machine, channels = route.machine, route.runs.group
    pixel_bytes = max(channels, abs(route.pitch) * width.size_in / width.size_out) * row_dtype.size
    budget = machine.tile_bytes if is_banded else machine.unbanded_tile_bytes
    budget //= max(fetch.band_rows // machine.band_rows, 1)
    pixels = max(int(budget / pixel_bytes), machine.min_tile_pixels)
    pixels += -pixels % fetch.unit(channels)
    begins = np.arange(max(width.size_out // pixels, 1)) * pixels
    ends = np.append(begins[1:], width.size_out)
    lows, highs = begins, ends
    if not width.is_identity:
        lows = np.minimum.reduceat(width.starts, begins)
        highs = np.maximum.reduceat(width.starts, begins) + fetch.padded(width.taps)
    tiles: Tile[Array] = tile_of(np, route.source_row, width.size_in, begins, ends, lows, highs)
    fewest, shortest = (min(int(each.min()), machine.max_step_lanes) for each in (tiles.dst_pixels, tiles.src_length))
    return np.column_stack(tiles), Extents(int(tiles.dst_pixels.max()), fewest, int(tiles.src_pixels.max()), shortest)
