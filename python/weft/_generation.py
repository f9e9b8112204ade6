"""Generating tokens with a language model, or with the decoder of a speech model."""

import collections.abc
import contextlib
import operator
import os
import threading
from collections.abc import Iterable, Iterator, Sequence

from weft import _core
from weft._arrays import Array, Input, feed_of
from weft._descriptions import values_of
from weft._errors import InvalidError
from weft._executor import Cancellation, Executor, Priority, default_executor
from weft._model import Arithmetic, Source, native_arithmetic, native_source


class Decoder:
    """A model with the inputs `input_ids` and `past_key_values.*`. Generators share its weights."""

    def __init__(
        self,
        source: Source,
        *,
        capacity: int = 4096,
        data_folder: str | os.PathLike[str] = "",
        disabled: Sequence[str] = (),
        arithmetic: Arithmetic = "f32",
    ) -> None:
        """`capacity` is the most tokens of a conversation. The others are as for `Model`."""
        self._native = _core.Decoder(
            native_source(source), data_folder, capacity, disabled, native_arithmetic(arithmetic)
        )
        self.capacity = self._native.capacity()
        self.vocabulary_size = self._native.vocabulary_size()
        self.context_inputs = values_of(self._native.context_inputs())
        # Empty if the cache stays in place, which is the fast way.
        self.why_cache_is_copied = self._native.why_cache_is_copied()


class Generator:
    """One conversation: its tokens and their cache. It does one thing at a time."""

    def __init__(
        self, decoder: Decoder, *, priority: Priority = "medium", executor: Executor | None = None
    ) -> None:
        self._capacity = decoder.capacity
        self._native = _core.Generator(
            (executor or default_executor())._native, decoder._native, priority
        )
        self._busy = threading.Lock()

    def generate(
        self,
        prompt: Iterable[int] = (),
        *,
        max_tokens: int | None = None,
        stop_tokens: Iterable[int] = (),
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> collections.abc.Generator[int, None, None]:
        """Adds the prompt, and yields the tokens that follow it.

        The workers run ahead of the loop. If that is left early, they stop, and the conversation
        keeps only the tokens that it has had.

        Args:
            max_tokens: By default, until the conversation is full.
            stop_tokens: The first of these to be chosen is the last to be yielded.
            temperature: With 0, it is always the likeliest token.
            top_k: Only so many of the likeliest tokens can be chosen. 0 means all.
            top_p: Only the fewest likeliest tokens that have this much probability.
        """
        tokens = list(map(operator.index, prompt))
        stops = list(map(operator.index, stop_tokens))
        stop = cancellation._native if cancellation else None
        with self._exclusive():
            count = (
                max(self._capacity - len(self) - len(tokens), 1)
                if max_tokens is None
                else max_tokens
            )
            answer = self._native.start(
                tokens, count, stops, temperature, top_k, top_p, seed, timeout, stop
            )
            try:
                yield from iter(answer.next, None)
            finally:
                if unseen := answer.stop():
                    self._native.rewind(len(self) - unseen)

    def feed(
        self,
        prompt: Iterable[int],
        *,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> Array:
        """Adds the tokens, and returns the logits of the next one."""
        list(self.generate(prompt, max_tokens=0, timeout=timeout, cancellation=cancellation))
        with self._exclusive():
            return self._native.logits()

    def __len__(self) -> int:
        return self._native.length()

    @property
    def tokens(self) -> list[int]:
        """Those of the prompts, and those that were chosen."""
        with self._exclusive():
            return self._native.tokens()

    def rewind(self, count: int = 0) -> None:
        """Keeps only the first `count` tokens."""
        with self._exclusive():
            self._native.rewind(count)

    def set_context(self, *inputs: Input) -> None:
        """Starts a new conversation with the decoder's `context_inputs`, such as encoded speech."""
        with self._exclusive():
            self._native.set_context(feed_of(inputs))

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise InvalidError("the generator is busy: finish or close its last answer first")
        try:
            yield
        finally:
            self._busy.release()
