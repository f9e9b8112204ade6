// The `main` of every test program, unless Catch2's prebuilt library supplies it.
#ifndef WEFT_PREBUILT_MAIN
#define CATCH_CONFIG_MAIN
#include "support/catch.hpp"
#endif
