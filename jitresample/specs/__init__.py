"""All that planners and kernel generators share.

A spec is a generator's only input, so it is also the key of the kernel cache. It holds no spatial size, stride between
rows or constant: those are run-time arguments, which a `Task` carries. The exception is `ResampleSpec.known`.
"""
