"""The specs of the kernels that sample at given positions. Axes are listed x first, as in a grid."""
