// The burst client, which runs models in a server process. It needs Boost.Asio, and no kernel.
#pragma once

#include "weft/burst/async.hpp"
#include "weft/burst/client.hpp"
