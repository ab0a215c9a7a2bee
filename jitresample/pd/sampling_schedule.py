"""The tuned sizes of sampling and of its gradients."""

#: Up to this many adjacent channels, a vector is across pixels; more fill a vector by themselves.
MAX_PIXEL_RUN = 4
#: Up to this many planes are sampled before the next row of the first has left the cache.
FEW_PLANES = 4

#: A stretch's tables should stay in the L1 cache. With many planes, long runs in each matter more.
TILE_COLUMNS, TILE_COLUMNS_OF_MANY_PLANES = 512, 1024
#: Tiles are multiples of this wide, which is whole vectors on every ISA. The last takes in a shorter rest.
TILE_COLUMN_STEP = 32
#: The samples of a stretch share the L1 cache with its tables.
SAMPLE_BYTES = 16 * 1024
#: The top rows of a tile find nothing in the cache. In one this high, they are few.
TILE_ROWS = 64
#: Small outputs get lower tiles, so that threads have this many to share.
ENOUGH_TILES = 128
#: Setting up a tile takes as long as about fifty outputs, so none is cut down to fewer than this many.
MIN_TILE_OUTPUTS = 4096

#: How far below a window the source is prefetched. It has to clear the rows that a turned vector crosses.
ROWS_AHEAD = 5
#: Mapping by a matrix is all arithmetic, and fetching one channel nearly all loads, so one loop overlaps them.
#: Locating is this many vectors ahead, which hides its latency. Wider pixels leave it too few registers.
LOCATING_LEAD = 3

#: Each share of the source's gradient costs a pass over all positions, which this many planes make up for.
SLAB_PLANES = 8
#: Slabs are thinner where there would be fewer than this.
MIN_SLABS = 4
#: Until there are enough shares, a slab is cut once for each this many channels or part of them.
CHANNELS_PER_BAND, ENOUGH_SHARES = 4, 16

#: Rough times, which decide how many threads a call is worth: for a position, and for a tap of one channel.
LOCATING_NANOSECONDS = 0.4
ACROSS_PIXELS_NANOSECONDS, ACROSS_CHANNELS_NANOSECONDS = 0.15, 0.04
SLOPE_NANOSECONDS = 0.1
#: This one is for all the channels that a vector holds.
SCATTER_NANOSECONDS = 0.4
