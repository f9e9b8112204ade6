// The burst server, which runs models for other processes. It needs Boost.Asio.
#pragma once

#include "weft/serve/server.hpp"
