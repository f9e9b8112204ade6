# weft_add_operators(<target> [FAMILIES <family>...])
#
# Adds a static library that defines weft::linked_operators() (see weft/linked_operators.hpp). A
# family is a header in weft/operators/, and the default is all of them. They make one source file,
# because they share most of their kernels.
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

  set(includes "")
  set(calls "")
  foreach(family IN LISTS arg_FAMILIES)
    if(NOT family IN_LIST known)
      message(FATAL_ERROR "Weft has no operator family \"${family}\". It has: ${known}")
    endif()
    string(APPEND includes "#include \"weft/operators/${family}.hpp\"\n")
    string(APPEND calls "    add_${family}_operators(registry);\n")
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "weft/linked_operators.hpp"
${includes}
const weft::OperatorRegistry& weft::linked_operators() {
  static const OperatorRegistry operators = [] {
    OperatorRegistry registry;
${calls}    return registry;
  }();
  return operators;
}
]])

  add_library(${target} STATIC ${source})
  target_link_libraries(${target} PUBLIC weft::weft)
endfunction()
