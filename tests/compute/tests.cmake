# Two shared libraries with hidden symbols, each with its own copy of Weft's static variables.
foreach(name first second)
  add_library(test_compute.${name} SHARED compute/plugin/multiply.cpp)
  set_target_properties(test_compute.${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(test_compute.${name} PRIVATE WEFT_TEST_ENTRY=multiply_in_${name})
  target_compile_options(test_compute.${name} PRIVATE -O0)
  target_link_libraries(test_compute.${name} PRIVATE weft_components)
  target_link_libraries(test_compute.settings INTERFACE test_compute.${name})
endforeach()
