"""ONNX Runtime's exceptions. Here each is also a `weft.Error`."""

import weft

_NAMES = """EngineError EPFail Fail InvalidArgument InvalidGraph InvalidProtobuf NoModel NoSuchFile
    NotImplemented RuntimeException"""
BY_NAME: dict[str, type[weft.Error]] = {
    name: type(name, (weft.Error,), {}) for name in _NAMES.split()
}


def refusal(what: str) -> weft.Error:
    return BY_NAME["NotImplemented"](f"weft.onnxruntime does not support {what}")


def translated(error: BaseException, invalid: str = "InvalidArgument") -> weft.Error:
    """What ONNX Runtime raises in place of one of Weft's errors."""
    if isinstance(error, weft.CancelledError):
        return BY_NAME["Fail"]("the run has ended because terminate was set")
    kinds = {
        weft.InvalidError: invalid,
        weft.UnsupportedError: "NotImplemented",
        OSError: "NoSuchFile",
    }
    name = next((name for kind, name in kinds.items() if isinstance(error, kind)), "Fail")
    return BY_NAME[name](str(error))
