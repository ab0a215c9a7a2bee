"""The two errors of the package. Both are raised before a destination is written."""


class InvalidArgument(ValueError):
    """The request makes no sense."""

    __module__ = "jitresample"


class Unsupported(NotImplementedError):
    """The request is valid, but jitresample does not offer it."""

    __module__ = "jitresample"
