"""Primitive descriptors: a request in, a plan out. Decides everything and never imports LLVM."""
