"""The worker threads that all models share, and what becomes of them at a fork and at exit."""

import atexit
import os
import threading
import weakref
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from weft import _core

Priority: TypeAlias = Literal["high", "medium", "low"]


def checked(priority: Priority) -> Priority:
    if priority not in get_args(Priority):
        raise ValueError(f'the priority must be "high", "medium" or "low", not {priority!r}')
    return priority


class Times(NamedTuple):
    """In seconds, of the requests that have succeeded."""

    p50: float
    p99: float
    max: float


@dataclass(frozen=True)
class Stats:
    """What has happened at one priority."""

    completed: int
    cancelled: int
    timed_out: int
    rejected: int
    failed: int
    preemptions: int
    queue_wait: Times
    latency: Times


class Cancellation:
    """Cancels the calls that it is given to, from any thread. They raise `CancelledError`."""

    def __init__(self) -> None:
        self._native = _core.Stop()

    def cancel(self) -> None:
        """Stops those that are running within microseconds, and all later ones at once."""
        self._native.request()

    @property
    def cancelled(self) -> bool:
        return self._native.is_requested()


class Executor:
    """A few worker threads that urgent and heavy work share.

    Priorities count only within one executor, so most programs need only the default one. A forked
    child gets new workers when it first needs them.
    """

    def __init__(self, threads: int = 0, *, trace_capacity: int = 0) -> None:
        """0 threads means one for each CPU. For `trace`, each keeps so many slices of work."""
        if threads < 0:
            raise ValueError(f"threads is {threads}, but cannot be negative")
        self._native = _core.Executor(threads, trace_capacity)
        _all.add(self)

    @property
    def threads(self) -> int:
        return self._native.threads()

    def stats(self, priority: Priority) -> Stats:
        """What has happened since the start, or since `reset_stats`."""
        fields = self._native.stats(priority)
        for name in ("queue_wait", "latency"):
            fields[name] = Times(*fields[name])
        return Stats(**fields)

    def reset_stats(self) -> None:
        self._native.reset_stats()

    def trace(self) -> str:
        """The latest slices of work, as JSON for https://ui.perfetto.dev."""
        return self._native.trace()

    def close(self, *, cancel: bool = False) -> None:
        """Finishes or cancels its requests, and rejects all later ones."""
        self._native.shut_down(cancel)

    def __enter__(self) -> "Executor":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(cancel=kind is not None)


_all: "weakref.WeakSet[Executor]" = weakref.WeakSet()
_default: Executor | None = None
_default_lock = threading.Lock()


def default_executor() -> Executor:
    """The one that models use unless they are given another. It is made on first use."""
    global _default
    if _default is None:
        with _default_lock:
            _default = _default or Executor()
    return _default


def set_default_executor(executor: Executor) -> None:
    """For the calls from now on. Streams and generators keep the one that they were made with."""
    global _default
    _default = executor


def _after_fork() -> None:
    global _default_lock
    _default_lock = threading.Lock()
    _core.set_main_thread(threading.get_ident())


def _at_exit() -> None:
    """Stops the workers before the interpreter frees the arrays that they read."""
    global _default
    _core.begin_exit()
    for executor in list(_all):
        executor.close(cancel=True)
    _default = None  # A later exit handler may still run a model.


_core.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=_after_fork)
atexit.register(_at_exit)
