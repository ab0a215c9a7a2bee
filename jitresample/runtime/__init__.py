"""Compiles, caches and launches kernels, and knows nothing about resampling."""
