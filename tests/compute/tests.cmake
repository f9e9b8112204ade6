# Two shared libraries with hidden symbols, each with its own copy of Weft's static variables. They
# are linked from one object file, and the second gives its function another name. The first
# must come first in the link, so that its `multiply_in_first` is the one that the tests call.
add_library(test_compute.plugin OBJECT compute/plugin/multiply.cpp)
set_target_properties(test_compute.plugin PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(test_compute.plugin PRIVATE -O0)
target_link_libraries(test_compute.plugin PUBLIC weft_components)
foreach(name first second)
  add_library(test_compute.${name} SHARED)
  target_link_libraries(test_compute.${name} PRIVATE test_compute.plugin)
  target_link_libraries(test_compute.settings INTERFACE test_compute.${name})
endforeach()
target_link_options(test_compute.second PRIVATE
                    LINKER:--defsym=multiply_in_second=multiply_in_first)
