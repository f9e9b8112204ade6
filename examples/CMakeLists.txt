# Each <name>.cpp is a program, example_<name>, and a test that passes if it exits with 0.
# A folder with a CMakeLists.txt is a larger program.

# An example that needs a model has its arguments here, as paths below WEFT_SHARED:
#   set(arguments_<name> models/mnist/model.onnx)
set(arguments_two_models models/superres/model.onnx models/wake_livekit/model.onnx)

file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program IN LISTS programs)
  cmake_path(GET program PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(NOT BUILD_TESTING)
  return()
endif()

add_custom_target(test_examples)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  add_dependencies(test_examples example_${name})
  target_compile_options(example_${name} PRIVATE -O0)  # They show; the benchmarks measure.
  target_link_libraries(example_${name} PRIVATE weft_components)
  file(STRINGS ${source} links_operators REGEX "weft/linked_operators.hpp")
  if(links_operators)
    target_link_libraries(example_${name} PRIVATE weft_operators)
  endif()

  if(DEFINED arguments_${name})
    weft_add_shared_test(examples/${name} example_${name} ${arguments_${name}})
  else()
    add_test(NAME examples/${name} COMMAND example_${name})
  endif()
  set_tests_properties(examples/${name} PROPERTIES LABELS examples)
endforeach()
