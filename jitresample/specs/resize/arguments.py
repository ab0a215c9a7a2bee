"""The run-time arguments of the resize kernel."""

from typing import Generic, NamedTuple

from ..arguments import OutputArguments, ScratchRows, TensorArguments, W


class AxisArguments(NamedTuple, Generic[W]):
    outputs: W
    #: The table of each output's first tap.
    starts: W
    taps: W
    #: The table of weights, the multiply-adds of one sum, and the weights' fraction bits if these vary.
    weights: W
    terms: W
    weight_bits: W


class RowArguments(NamedTuple, Generic[W]):
    width: AxisArguments[W]
    #: For a window fetch, the tables of where each piece lies and of its shuffle.
    offsets: W
    picks: W


class Tile(NamedTuple, Generic[W]):
    """A row of the table that cuts the rows of a resize into parts."""

    dst_x: W
    dst_pixels: W
    #: The part of a source row that the tile reads: where it starts in memory, and its length in elements.
    src_offset: W
    src_length: W
    src_pixels: W
    #: Where that part starts in the row that the fetch's tables count in.
    fetch_offset: W


class Sizes(NamedTuple, Generic[W]):
    """All that differs between two shapes that share a kernel and the layout of its scratch."""

    src: TensorArguments[W]
    dst: TensorArguments[W]
    depth: AxisArguments[W]
    height: AxisArguments[W]
    row: RowArguments[W]
    tiles: W
    tile_count: W
    #: The rows of the ring, less one.
    ring_mask: W
    #: The first so many source rows have enough others after them in memory for a fetch to overrun into.
    followed_rows: W
    #: The bytes of the source that one step of the pass along a band uses up.
    step_bytes: W


class ResizeScratch(NamedTuple, Generic[W]):
    band: ScratchRows[W]
    #: Where each row of the band lies, for a fetch that reads through.
    band_addresses: ScratchRows[W]
    #: The fetch's own.
    spare: ScratchRows[W]
    #: The rows that a relayout of the source reads, and those that one of the destination reads.
    src_runs: ScratchRows[W]
    filtered: ScratchRows[W]
    #: For a source with holes, each output's share of valid samples.
    shares: ScratchRows[W]
    ring: ScratchRows[W]
    #: From one run of channels in a row of the ring to the next.
    run_pitch: W


class ResizeArguments(NamedTuple, Generic[W]):
    sizes: Sizes[W]
    groups: W
    group_channels: W
    #: From one pixel to the next in the row that the fetch reads.
    pitch: W
    #: For an indexed source, the table of where each element of a row lies.
    src_offsets: W
    scratch: ResizeScratch[W]
    output: OutputArguments[W]
