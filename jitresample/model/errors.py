"""The errors of the package. All are raised before a destination is written."""


class InvalidArgument(ValueError):
    """The request makes no sense."""

    __module__ = "jitresample"


class Unsupported(NotImplementedError):
    """The request is valid, but jitresample does not offer it."""

    __module__ = "jitresample"


class TooLarge(InvalidArgument, Unsupported):
    """The request is past a stated limit: a mistake as a rule, yet not senseless."""
