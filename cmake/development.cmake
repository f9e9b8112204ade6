# Weft's own tool, tests, examples and benchmarks. None of these settings reaches a consumer.
#
# The build has two forms, which docs/contributing.md compares. With WEFT_UNITY it compiles a few
# large files, which costs the least from cold, because the headers and the inline functions that
# the files share are compiled only a few times. Without it, each test file, example and operator
# family is compiled alone, which costs the least after an edit.
option(WEFT_UNITY "Compile a few large files instead of many small ones" ON)
set(WEFT_FAMILIES "" CACHE STRING "Operator families to build, such as linear;unary. Empty: all")
set(WEFT_TEST_FOLDERS "" CACHE STRING "Folders of tests/ to build, such as sched;sync. Empty: all")
option(WEFT_ASSERTIONS "Check Weft's internal assertions" OFF)

# An installed tool must not be unoptimized merely because no build type was named.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion)

# By default the headers turn assertions on in unoptimized files. The programs here mix optimization
# levels, and all their copies of an inline function must agree.
add_compile_definitions(WEFT_ASSERTIONS=$<OR:$<BOOL:${WEFT_ASSERTIONS}>,$<CONFIG:Debug>>)

# The system's own comes first, because its packages of NumPy and ONNX are installed for that one.
find_program(WEFT_PYTHON python3 HINTS /usr/bin)

# weft::weft and every component whose dependency is installed.
add_library(weft_components INTERFACE)
target_link_libraries(weft_components INTERFACE weft::weft $<TARGET_NAME_IF_EXISTS:weft::onnx>
                      $<TARGET_NAME_IF_EXISTS:weft::tflite> $<TARGET_NAME_IF_EXISTS:weft::asio>
                      $<TARGET_NAME_IF_EXISTS:weft::eigen>)

# Like weft_add_operators, but with a source file for each family, so that an edit recompiles only
# the families that include the edited header.
function(weft_add_separate_operators target)
  set(families ${ARGN})
  if(NOT families)
    file(GLOB families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/operators/*.hpp)
    list(TRANSFORM families REPLACE "^.*/(.*)\\.hpp$" "\\1")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_library(${target} STATIC ${folder}/linked.cpp)
  target_link_libraries(${target} PUBLIC weft::weft)
  foreach(family IN LISTS families)
    file(CONFIGURE OUTPUT ${folder}/${family}.cpp CONTENT [[
#include "weft/operators/${family}.hpp"
void add_${family}(weft::OperatorRegistry& registry) { weft::add_${family}_operators(registry); }
]])
    target_sources(${target} PRIVATE ${folder}/${family}.cpp)
    string(APPEND declarations "void add_${family}(weft::OperatorRegistry& registry);\n")
    string(APPEND calls "    add_${family}(registry);\n")
  endforeach()
  _weft_write_linked_operators(${folder}/linked.cpp
                               "#include \"weft/plan/registry.hpp\"\n${declarations}" "${calls}")
endfunction()

if(WEFT_UNITY)
  weft_add_operators(weft_operators FAMILIES ${WEFT_FAMILIES})
else()
  weft_add_separate_operators(weft_operators ${WEFT_FAMILIES})
endif()

# Adds a program from one source file, into which tools/batch.py joins the given files. `kind` is
# "tests" or "programs".
function(weft_add_batch target kind)
  set(script ${PROJECT_SOURCE_DIR}/tools/batch.py)
  add_custom_command(OUTPUT ${target}.cpp DEPENDS ${script} ${ARGN} VERBATIM
                     COMMAND ${WEFT_PYTHON} -B ${script} ${kind} ${target}.cpp ${ARGN})
  # With a target of its own, the source is written before the program's libraries are built.
  add_custom_target(${target}.source DEPENDS ${target}.cpp)
  add_executable(${target} ${target}.cpp)
  add_dependencies(${target} ${target}.source)
  # g++ takes the joined files for headers, in which a member's type must not be local to the file.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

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
