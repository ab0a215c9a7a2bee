"""The native code that runs kernels."""
