"""Futures for requests. One thread completes them all, so that no worker needs the GIL."""

import asyncio
import concurrent.futures
import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any

from weft import _core
from weft._arrays import Array
from weft._errors import RejectedError


class Future(concurrent.futures.Future[list[Array]]):
    """The outputs of a request. It can also be awaited.

    `cancel` works until the request has ended, and stops it within microseconds. Callbacks run on a
    thread that all futures share, so they should not wait for another future.
    """

    def __await__(self) -> Generator[Any, None, list[Array]]:
        return asyncio.wrap_future(self).__await__()


class _Completer:
    def __init__(self) -> None:
        self.queue = _core.Completions()
        self.lock = threading.Lock()
        self.tags = itertools.count()
        # An entry keeps the inputs alive until the workers have left them.
        self.open: dict[int, tuple[Future, _core.Pending, Sequence[str] | None]] = {}
        self.thread: threading.Thread | None = None

    def complete_for_ever(self) -> None:
        while True:
            self.complete(self.queue.next_tag())

    def complete(self, tag: int) -> None:
        with self.lock:
            entry = self.open.pop(tag, None)
        if entry is None:  # Its `submit` was interrupted.
            return
        future, request, names = entry
        # It may have been cancelled, and this also tells those who wait for it with others.
        if future.set_running_or_notify_cancel():
            try:
                outputs = request.outputs(names)
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(outputs)


_completer = _Completer()


def future_of(
    submit: Callable[[_core.Completions, int], _core.Pending], names: Sequence[str] | None
) -> Future:
    """`submit` starts a request that ends in that queue, with that tag."""
    future = Future()
    completer = _completer
    with completer.lock:
        if completer.thread is None:
            completer.thread = threading.Thread(
                target=completer.complete_for_ever, name="weft futures", daemon=True
            )
            completer.thread.start()
        tag = next(completer.tags)
        completer.open[tag] = (future, submit(completer.queue, tag), names)

    def cancel_request(_: object) -> None:
        if entry := completer.open.get(tag):
            entry[1].cancel()

    future.add_done_callback(cancel_request)
    return future


def _after_fork() -> None:
    global _completer
    inherited, _completer = _completer, _Completer()
    for future, _, _ in list(inherited.open.values()):
        # A thread of the parent may have held its lock, and its callbacks are the parent's.
        future._condition = threading.Condition()
        vars(future)["_done_callbacks"] = []
        vars(future)["_waiters"] = []
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            future.set_exception(RejectedError("the request belongs to the parent of this process"))


os.register_at_fork(after_in_child=_after_fork)
