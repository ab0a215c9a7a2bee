"""The run-time arguments of the sampling kernels."""

from typing import Generic, NamedTuple

from ..arguments import OutputArguments, R, ScratchRows, TensorArguments, W


class SourceAxis(NamedTuple, Generic[W, R]):
    size: W
    stride: W
    #: Those of `period_and_mirror`, for a border that repeats.
    period: W
    mirror: W
    #: In pixels. The span is from a grid's -1 to its 1.
    half_span: R
    twice_span: R
    last: R


class FootprintArguments(NamedTuple, Generic[W, R]):
    positions: TensorArguments[W]
    axes: tuple[SourceAxis[W, R], SourceAxis[W, R], SourceAxis[W, R]]
    #: Where a grid's -1 is, in pixels.
    grid_low: R
    #: How many pixels past a footprint the fetch may load.
    overread: W
    #: From what a stretch reads to what is prefetched meanwhile.
    positions_ahead: W
    plane_ahead: W
    #: The regions of scratch that hold the tables.
    offsets: W
    weights: W


class Walk(NamedTuple, Generic[W]):
    """The outputs of one image, and the tiles that they are cut into."""

    depth: W
    height: W
    width: W
    tile_rows: W
    tile_columns: W
    tiles_down: W
    tiles_across: W


class SampleScratch(NamedTuple, Generic[W]):
    #: For each row of a tile: the first output that may be more than fill, and how many there are.
    near: ScratchRows[W]
    samples: ScratchRows[W]
    src_runs: ScratchRows[W]
    dst_runs: ScratchRows[W]


class SampleArguments(NamedTuple, Generic[W, R]):
    footprints: FootprintArguments[W, R]
    walk: Walk[W]
    src: TensorArguments[W]
    dst: TensorArguments[W]
    dst_ahead: W
    group_channels: W
    fill: W
    scratch: SampleScratch[W]
    output: OutputArguments[W]


class PositionGradientArguments(NamedTuple, Generic[W, R]):
    footprints: FootprintArguments[W, R]
    walk: Walk[W]
    src: TensorArguments[W]
    diff_dst: TensorArguments[W]
    diff_grid: TensorArguments[W]
    #: The images that share a grid, their channels, and those that are fetched together.
    images: W
    channels: W
    run: W
    fill: W
    sums: ScratchRows[W]
    result: ScratchRows[W]
    output: OutputArguments[W]


class SourceGradientArguments(NamedTuple, Generic[W, R]):
    footprints: FootprintArguments[W, R]
    walk: Walk[W]
    diff_dst: TensorArguments[W]
    diff_src: TensorArguments[W]
    #: The channels that are scattered together, and those that lie side by side in `diff_src`.
    run: W
    dst_run: W
    #: The channels of a slab, the slabs of an image, and the shares of a slab.
    slab: W
    slabs: W
    shares: W
    #: The strides and the region of sums that are kept in scratch.
    sums: TensorArguments[W]
    sums_region: W
    output: OutputArguments[W]
