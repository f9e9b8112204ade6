# Weft's own tool, tests, examples and benchmarks. None of these settings reaches a consumer.
set(WEFT_FAMILIES "" CACHE STRING "Operator families to build, such as linear;unary. Empty: all")
option(WEFT_UNITY "Compile the tool in a few large files, which is quicker from cold" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion)

# weft::weft and every component whose dependency is installed.
add_library(weft_components INTERFACE)
target_link_libraries(weft_components INTERFACE weft::weft $<TARGET_NAME_IF_EXISTS:weft::onnx>
                      $<TARGET_NAME_IF_EXISTS:weft::asio> $<TARGET_NAME_IF_EXISTS:weft::eigen>)

weft_add_operators(weft_operators FAMILIES ${WEFT_FAMILIES})

# Adds a test that runs a program, with the arguments after it, in the folder that the variable
# WEFT_SHARED names when the test runs. It is skipped if there is none.
function(weft_add_shared_test name program)
  add_test(NAME ${name} COMMAND sh ${PROJECT_SOURCE_DIR}/tests/support/in_shared.sh
           ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(BUILD_TESTING)
  enable_testing()
endif()
add_subdirectory(tools/support)
add_subdirectory(tools/weft)
add_subdirectory(examples)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
if(WEFT_BENCHMARKS)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()
