"""The run-time arguments of the sampling kernels."""

from typing import Generic, NamedTuple

from ..arguments import OutputArguments, ScratchRows, TensorArguments, W


class Sizes(NamedTuple, Generic[W]):
    """All that differs between the calls of a family. The arguments of each kernel start with it."""

    #: The tensor that the taps lie in, the positions, and a tensor of the outputs' sizes.
    src: TensorArguments[W]
    positions: TensorArguments[W]
    dst: TensorArguments[W]
    #: Depth, height and width.
    src_sizes: tuple[W, W, W]
    dst_sizes: tuple[W, W, W]


class FootprintArguments(NamedTuple, Generic[W]):
    sizes: Sizes[W]
    tile_rows: W
    tile_columns: W
    #: An entry of `borders.REPEATS`.
    repeat: tuple[W, W, W]
    #: 1 if a grid spans the centres of the corner pixels, and 0 if their outer edges.
    align_corners: W
    #: How many pixels past a footprint the fetch may load.
    overread: W
    #: How far from a footprint the source is prefetched.
    planes_ahead: W
    slices_ahead: W
    rows_ahead: W
    #: Their region of scratch.
    tables: W


class StagingRows(NamedTuple, Generic[W]):
    samples: ScratchRows[W]
    src_runs: ScratchRows[W]
    dst_runs: ScratchRows[W]


class SampleScratch(NamedTuple, Generic[W]):
    #: For each row of a tile: the first output that may be more than fill, and how many there are.
    near: ScratchRows[W]
    values: StagingRows[W]
    marks: StagingRows[W]
    #: For a filter that is widened along the axes: a vector of weights for each tap of a row.
    row_weights: W


class HoleArguments(NamedTuple, Generic[W]):
    #: The table of what a hole holds, and that of the share of its weight which an output has to exceed.
    nodata: W
    least_share: W
    #: The slots of the masks.
    src_mask: W
    dst_mask: W


class SampleArguments(NamedTuple, Generic[W]):
    footprints: FootprintArguments[W]
    #: 1 to prefetch the next plane of the output, and 0 for the next stretch.
    prefetches_plane: W
    group_channels: W
    fill: W
    holes: HoleArguments[W]
    scratch: SampleScratch[W]
    output: OutputArguments[W]


class PositionGradientArguments(NamedTuple, Generic[W]):
    footprints: FootprintArguments[W]
    diff_grid: TensorArguments[W]
    #: The images that share a grid, their channels, and those that are fetched together.
    images: W
    channels: W
    run: W
    fill: W
    sums: ScratchRows[W]
    result: ScratchRows[W]
    output: OutputArguments[W]


class SourceGradientArguments(NamedTuple, Generic[W]):
    footprints: FootprintArguments[W]
    diff_src: TensorArguments[W]
    #: The channels that are scattered together, and those that lie side by side in `diff_src`.
    run: W
    dst_run: W
    #: The channels of a slab, the slabs of an image, and the shares of a slab.
    slab: W
    slabs: W
    shares: W
    #: Where the sums are, if in scratch.
    sums: W
    #: For interleaved planes: a stretch of `diff_dst` as pixels, and a row of the sums as planes.
    pixels: W
    planes: ScratchRows[W]
    output: OutputArguments[W]
