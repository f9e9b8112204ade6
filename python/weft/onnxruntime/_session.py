"""InferenceSession."""

import concurrent.futures
import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import weft
from weft._arrays import Array
from weft._model import Source
from weft.onnxruntime import _priorities
from weft.onnxruntime._binding import IOBinding, OrtValue, type_name
from weft.onnxruntime._errors import refusal, translated
from weft.onnxruntime._options import RunOptions, SessionOptions

PROVIDER = "CPUExecutionProvider"
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]

_seed: int | None = None


def set_seed(seed: int) -> None:
    """The random operators of sessions that are made from now on repeat their series of values."""
    global _seed
    _seed = seed % 2**32


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _arguments(values: Sequence[weft.ValueInfo]) -> list[NodeArg]:
    return [
        NodeArg(value.name, type_name(value.dtype), list(value.shape or ())) for value in values
    ]


class InferenceSession:
    """A model on Weft's default executor. Set `priority` at any time."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **_others: object,
    ) -> None:
        self._options = sess_options or SessionOptions()
        if self._options.optimized_model_filepath:
            raise refusal("writing an optimized model; leave optimized_model_filepath empty")
        self.set_providers(providers, provider_options)
        path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else None
        self.priority: weft.Priority = self._options.priority or _priorities.for_new_session(path)
        self._seeds: Iterator[int | None] = (
            itertools.repeat(None) if _seed is None else itertools.count(_seed << 32)
        )
        try:
            self._model = weft.Model(
                path_or_bytes,
                priority=self.priority,
                data_folder=self._options._entries.get(_DATA_FOLDER, ""),
            )
        except (weft.Error, OSError) as error:
            raise translated(error, invalid="InvalidGraph") from None
        self._native = self._model._native

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Returns the outputs of those names, or all if there are none."""
        # This skips `Model.run`, whose own call would be a tenth of a small model's time.
        level, stop = _priorities.current.get() or self.priority, None
        if run_options is not None:
            level, stop = run_options.priority or level, run_options._cancellation._native
        feed = input_feed if type(input_feed) is dict else dict(input_feed)
        try:
            return self._native.run(
                weft.default_executor()._native,
                feed,
                output_names,
                level,
                None,
                stop,
                next(self._seeds),
            )
        except weft.Error as error:
            self._require_all_inputs(feed)
            raise translated(error) from None

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any = None,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback(outputs, user_data, error)`, where "" is no error."""

        def report(future: concurrent.futures.Future[list[Array]]) -> None:
            error = future.exception()
            callback(
                [] if error else future.result(), user_data, str(translated(error)) if error else ""
            )

        self._require_all_inputs(input_feed)
        options = run_options or RunOptions()
        level = options.priority or _priorities.current.get() or self.priority
        self._model.submit(
            input_feed,
            outputs=output_names,
            priority=level,
            cancellation=options._cancellation,
            seed=next(self._seeds),
        ).add_done_callback(report)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return [OrtValue(output) for output in self.run(output_names, feed, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding()

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise ValueError("no output is bound")
        iobinding._take(self.run(list(iobinding._outputs), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return _arguments(self._model.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return _arguments(self._model.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """There are none, since Weft treats an input with an initializer as a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        about = self._model.description
        return ModelMetadata(
            about.producer,
            about.name,
            "",
            about.domain,
            about.doc,
            about.version,
            dict(about.metadata),
        )

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """As in ONNX Runtime, one that is absent gets a warning, and the CPU runs the model."""
        for provider in [providers] if isinstance(providers, str) else providers or ():
            name = provider if isinstance(provider, str) else provider[0]
            if name != PROVIDER:
                warnings.warn(f"{name} is not available; Weft has only {PROVIDER}", stacklevel=2)

    def disable_fallback(self) -> None:
        """There is only one provider."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """There is no profile to name. `weft.Executor.trace` has a timeline."""
        return ""

    def _require_all_inputs(self, feed: Mapping[str, Any]) -> None:
        if missing := [value.name for value in self._model.inputs if value.name not in feed]:
            raise ValueError(
                f"the inputs {missing} are missing from the feed {list(feed)}"
            ) from None
