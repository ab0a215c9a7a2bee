"""Sampling at given positions. All three kernels take a stretch of an output row at a time:

    walk -> positions -> locate -> footprints (offsets and weights) -> for each channel: fetch -> blend -> output

`forward` is that pipeline. `gradients` and `scatter` end it in two other ways. `reducing` has a window and a
reducer in place of the blend, for holes, labels and antialiasing.
"""
