"""Weft's exceptions. Each has the library's own message, which names the cause."""


class Error(Exception):
    """The base of all that Weft raises, and the error of a request that has failed."""


class InvalidError(Error, ValueError):
    """A file, an input or an argument is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """A model is right, but needs something that Weft lacks."""


class LimitError(Error):
    """A file or a call exceeds one of the limits that the manual states."""


class CancelledError(Error):
    """The request was cancelled."""


class TimedOutError(Error, TimeoutError):
    """The request's timeout has passed."""


class RejectedError(Error):
    """The request was never queued, since its queue was full or its executor closed."""


class _SystemError(Error, OSError):
    """The operating system has refused, to open a file for example."""


class _MemoryError(Error, MemoryError):
    """There was no memory for the request. The next one may well work."""


# By the names of the C++ library's kinds of error and status codes.
BY_KIND: dict[str, type[Error]] = {
    "invalid": InvalidError,
    "unsupported": UnsupportedError,
    "limit": LimitError,
    "system": _SystemError,
    "cancelled": CancelledError,
    "timed out": TimedOutError,
    "rejected": RejectedError,
    "dropped": RejectedError,
    "out of memory": _MemoryError,
    "failed": Error,
}
