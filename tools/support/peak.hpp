// The most arithmetic that one core can do.
#pragma once

namespace tools {

/// A loop of multiply-adds on registers alone, on Weft's vector type. Returns its operations.
double run_peak_loop();

}  // namespace tools
