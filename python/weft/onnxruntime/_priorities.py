"""Gives a priority to the sessions that a package makes inside itself."""

import contextlib
import fnmatch
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from weft._executor import Priority, checked

current: ContextVar[Priority | None] = ContextVar("priority", default=None)
_patterns: dict[str, Priority] = {}


@contextlib.contextmanager
def priority(level: Priority) -> Iterator[None]:
    """Sessions that this thread makes in the block keep that priority, and its runs have it."""
    token = current.set(checked(level))
    try:
        yield
    finally:
        current.reset(token)


def set_patterns(patterns: Mapping[str, Priority]) -> None:
    global _patterns
    _patterns = {pattern: checked(level) for pattern, level in patterns.items()}


def for_new_session(path: str | None) -> Priority:
    matches = (
        level for pattern, level in _patterns.items() if path and fnmatch.fnmatchcase(path, pattern)
    )
    return current.get() or next(matches, "medium")
