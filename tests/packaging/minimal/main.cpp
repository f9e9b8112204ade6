// Succeeds if the reader refuses a file that is not there.
#include <weft/onnx.hpp>

int main() {
  try {
    static_cast<void>(weft::load_onnx("absent.onnx", weft::OperatorRegistry()));
  } catch (const weft::Error&) {
    return 0;
  }
  return 1;
}
