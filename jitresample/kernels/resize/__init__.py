"""The kernels of separable work."""
