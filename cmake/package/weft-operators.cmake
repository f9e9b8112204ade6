# weft_add_operators(<target> [FAMILIES <family>...])
#
# Adds a static library that defines weft::linked_operators() (see weft/linked_operators.hpp). A
# family is a header in weft/operators/, and the default is all of them. They make one source file,
# because they share most of their kernels.
function(weft_add_operators target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FAMILIES)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  add_library(${target} STATIC ${source})
  target_link_libraries(${target} PUBLIC weft::weft)
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    # With no build type, CMake does not optimize, and the kernels would be many times slower.
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  # Of an inline function's copies the linker keeps the first, which might come from a file that was
  # compiled with -O0 or -march=native. Link options precede the object files, so with these it
  # keeps this library's. The symbol is weft::linked_operators().
  target_link_options(${target} INTERFACE LINKER:--undefined=_ZN4weft16linked_operatorsEv
                      $<TARGET_FILE:${target}>)

  if(NOT arg_FAMILIES)
    file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "weft/linked_operators.hpp"
#include "weft/operators.hpp"

const weft::OperatorRegistry& weft::linked_operators() { return standard_operators(); }
]])
    return()
  endif()

  get_target_property(include_dirs weft::weft INTERFACE_INCLUDE_DIRECTORIES)
  list(GET include_dirs 0 include_dir)
  # In a source tree, and from Conan, the path lies within a generator expression.
  string(REGEX REPLACE "^\\$<(BUILD_INTERFACE|\\$<CONFIG:[^>]*>):(.*)>$" "\\2" include_dir "${include_dir}")
  set(folder ${include_dir}/weft/operators)
  file(GLOB known RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.hpp)
  list(TRANSFORM known REPLACE "\\.hpp$" "")

  set(includes "")
  set(calls "")
  foreach(family IN LISTS arg_FAMILIES)
    if(NOT family IN_LIST known)
      message(FATAL_ERROR "Weft has no operator family \"${family}\". It has: ${known}")
    endif()
    string(APPEND includes "#include \"weft/operators/${family}.hpp\"\n")
    string(APPEND calls "    add_${family}_operators(registry);\n")
  endforeach()
  _weft_write_linked_operators(${source} "${includes}" "${calls}")
endfunction()

# Internal. Writes a definition of weft::linked_operators() in which `calls` fill the registry.
function(_weft_write_linked_operators source declarations calls)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "weft/linked_operators.hpp"
${declarations}
const weft::OperatorRegistry& weft::linked_operators() {
  static const OperatorRegistry operators = [] {
    OperatorRegistry registry;
${calls}    return registry;
  }();
  return operators;
}
]])
endfunction()
