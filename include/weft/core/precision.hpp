// The number type in which a model's products are computed.
#pragma once

#include <cstdint>

namespace weft {

/// See `ModelOptions::arithmetic`. Tensors stay float32 whichever is chosen.
enum class Arithmetic : std::uint8_t { f32, f16, bf16 };

}  // namespace weft
