// The operators as a library that the build compiles once:
//
//     weft_add_operators(my_operators)                # or: ... FAMILIES linear activation
//     target_link_libraries(my_program PRIVATE my_operators)
//
// Without CMake, include weft/operators.hpp in one source file instead.
#pragma once

namespace weft {

class OperatorRegistry;

/// The families that were given to `weft_add_operators`; by default those of `standard_operators`.
/// Made on the first call, from any thread.
const OperatorRegistry& linked_operators();

}  // namespace weft
