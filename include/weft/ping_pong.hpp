// The ping-pong buffer manager, for any producer and consumer pipeline.
#pragma once

#include "weft/sync/ping_pong.hpp"  // IWYU pragma: export
