// The body of decoded.hpp.

/// Multiplies by a B whose panels are `Columns` wide and at most `Deepest` deep. `decode` turns one
/// of them into float32 panels, which lie `Deepest` rows apart.
template <Index Columns, Index Deepest>
[[gnu::noinline]] void multiply_decoded_panels(const GemmCall& call,
                                               void (*decode)(const GemmCall& call,
                                                              const std::byte* panel,
                                                              float* to) noexcept) noexcept {
  WEFT_ASSERT(call.depth <= Deepest);
  alignas(cache_line) float decoded[to_size(Deepest * Columns)];
  const auto later = [](const void* floats, Index count) {
    return floats != nullptr ? static_cast<const float*>(floats) + count : nullptr;
  };
  GemmCall part = call;
  // With `RightOperand::packed`, g++ at -O0 would warn that `decoded` is not written yet.
  part.b = {.data = decoded, .panel_bytes = Deepest * f32_nr * Index{sizeof(float)}};
  const auto* panel = static_cast<const std::byte*>(call.b.data);
  for (Index column = 0; column < call.columns; column += Columns) {
    decode(call, panel, decoded);
    panel += call.b.panel_bytes;
    part.upcoming = {address_number(panel), call.b.panel_bytes};
    part.columns = std::min(Columns, call.columns - column);
    part.c = static_cast<float*>(call.c) + column;
    part.epilogue.bias = later(call.epilogue.bias, column);
    part.epilogue.residual = later(call.epilogue.residual, column);
    GemmF32::multiply(part);
  }
}
