# weft_add_operators(<target> [FAMILIES <family>...])
#
# Adds a static library that defines weft::linked_operators() (see weft/linked_operators.hpp). Each
# family, a header in weft/operators/, is a source file of its own. The default is all of them.
function(weft_add_operators target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FAMILIES)

  get_target_property(include_dirs weft::weft INTERFACE_INCLUDE_DIRECTORIES)
  list(GET include_dirs 0 include_dir)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" include_dir "${include_dir}")
  set(folder ${include_dir}/weft/operators)
  file(GLOB known RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.hpp)
  list(TRANSFORM known REPLACE "\\.hpp$" "")
  if(NOT arg_FAMILIES)
    set(arg_FAMILIES ${known})
  endif()

  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}_sources)
  set(sources ${generated}/all_families.cpp)
  set(declarations "")
  set(calls "")
  foreach(family IN LISTS arg_FAMILIES)
    if(NOT family IN_LIST known)
      message(FATAL_ERROR "Weft has no operator family \"${family}\". It has: ${known}")
    endif()
    file(CONFIGURE OUTPUT ${generated}/${family}.cpp CONTENT [[
#include "weft/operators/${family}.hpp"

namespace weft::detail {
void link_${family}(OperatorRegistry& registry) { add_${family}_operators(registry); }
}
]])
    list(APPEND sources ${generated}/${family}.cpp)
    string(APPEND declarations "void link_${family}(OperatorRegistry& registry);\n")
    string(APPEND calls "    detail::link_${family}(registry);\n")
  endforeach()

  file(CONFIGURE OUTPUT ${generated}/all_families.cpp CONTENT [[
#include "weft/linked_operators.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {
${declarations}}

const weft::OperatorRegistry& weft::linked_operators() {
  static const OperatorRegistry operators = [] {
    OperatorRegistry registry;
${calls}    return registry;
  }();
  return operators;
}
]])

  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC weft::weft)
endfunction()
