// Weft for Boost.Asio 1.81 or later: executors, and its calls with completion tokens.
#pragma once

#include "weft/async/asio_executor.hpp"  // IWYU pragma: export
#include "weft/async/async_submit.hpp"   // IWYU pragma: export
#include "weft/interop/asio_model.hpp"   // IWYU pragma: export
#include "weft/interop/asio_stream.hpp"  // IWYU pragma: export
